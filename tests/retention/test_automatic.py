"""Policies that erase without a confirmation."""

from tests.support.company import ok
from tests.support.evidence import ledger_faults
from tests.support.policies import invoice_of
from tests.support.retention import holds, keeps, manager, purges, years_pass


def a_day_passes(company):
    """Gives the ids of the documents that are erased by then."""
    company.deployment.sql("update jobs set due_at = due_at - interval '1 day' where tenant_id = %s", company.id)
    purges(company)
    return erased(company)


def erased(company):
    return {str(row.id) for row in company.rows("documents", "erased_at is not null")}


def test_an_automatic_policy_erases_daily_what_it_alone_governs_and_nothing_keeps(shop):
    due, held, young = (shop.erp.drafts(invoice_of(f"{amount}.00 SEK")) for amount in (1, 2, 3))
    approved = shop.erp.submits(invoice_of("4.00 SEK"))
    shop.anna.approves(approved)
    holds(shop.rita, documentId=held.id)
    years_pass(shop, due, held, approved)
    keeps(shop.rita, outcome="APPROVED")
    policy = keeps(shop.rita, automatic=True)

    purges(shop)
    assert (policy["automatic"], erased(shop)) == (True, set())
    assert a_day_passes(shop) == a_day_passes(shop) == {due.id}

    (erasure,) = ok(shop.rita.get("/erasures"))["items"]
    certificate = ok(shop.rita.get(f"/erasures/{erasure['erasureId']}/certificate"))
    assert certificate["reason"] == "Due under an automatic retention policy: Bookkeeping Act"
    assert [row.actor_membership_id for row in shop.rows("audit_events", "action = 'ERASURE_REQUESTED'")] == [None]
    years_pass(shop, young)
    assert a_day_passes(shop) == {due.id, young.id}
    assert ledger_faults(shop) == []


def test_it_waits_while_the_tenant_is_held_after_a_restore(shop):
    draft = shop.erp.drafts(invoice_of("1.00 SEK"))
    shop.erp.submits(invoice_of("2.00 SEK"))
    years_pass(shop, draft)
    keeps(shop.rita, automatic=True)

    for held, expected in ((True, set()), (False, {draft.id})):
        shop.deployment.sql("update outbox_feeds set held = %s where tenant_id = %s", held, shop.id)
        assert a_day_passes(shop) == expected


def test_it_waits_while_the_tenant_is_at_home_in_another_region(shop):
    draft = shop.erp.drafts(invoice_of("1.00 SEK"))
    years_pass(shop, draft)
    keeps(shop.rita, automatic=True)

    for region, expected in (("us-east", set()), ("default", {draft.id})):
        move = "update tenants set home_region = %s, configuration_stamp = gen_random_uuid() where id = %s"
        shop.deployment.sql(move, region, shop.id)
        assert a_day_passes(shop) == expected


def test_it_stops_when_it_is_replaced_or_its_author_loses_the_role(shop):
    draft = shop.erp.drafts(invoice_of("1.00 SEK"))
    years_pass(shop, draft)
    keeps(shop.rita, automatic=True)
    keeps(shop.rita)
    assert a_day_passes(shop) == set()

    keeps(manager(shop, "rolf"), automatic=True)
    manager(shop, "rolf", roles=())

    assert a_day_passes(shop) == set()
    assert len(shop.rows("audit_events", "action = 'AUTOMATIC_ERASURE_SKIPPED'")) == 1
