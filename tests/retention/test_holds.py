from psycopg import sql

from tests.support.company import ok, pointers, refusal
from tests.support.policies import invoice_of, payslip_of
from tests.support.races import race, table_lock
from tests.support.retention import eraser_of, fates, holds, purges, releases, starts, tries_to_hold, years_pass


def test_a_hold_covers_what_meets_all_its_criteria_also_if_it_comes_later(shop):
    on_supplier = holds(shop.rita, supplierRef="in-dispute")
    documents = {
        "plain": shop.erp.drafts(invoice_of("1.00 SEK")),
        "german": shop.erp.drafts(invoice_of("1.00 EUR", legalEntityRef="entity-de")),
        "disputed": shop.erp.drafts(invoice_of("1.00 SEK", supplierRef="in-dispute")),
        "agency": shop.pia.drafts(payslip_of("1.00 SEK", employee="carl", supplierRef="in-dispute")),
        "sams": shop.pia.submits(payslip_of("1.00 SEK")),
    }
    shop.hanna.approves(documents["sams"])
    years_pass(shop)

    def held_by(hold):
        found, shown = fates(shop.rita), ok(shop.rita.get(f"/legal-holds/{hold['legalHoldId']}"))
        held = {name for name, each in documents.items() if found[each.id] == "LEGAL_HOLD"}
        assert shown["coveredDocuments"] == len(held)
        ok(releases(shop.rita, hold))
        return held

    assert held_by(on_supplier) == {"disputed", "agency"}
    assert held_by(holds(shop.rita)) == set(documents)
    assert held_by(holds(shop.rita, documentId=documents["plain"].id)) == {"plain"}
    assert held_by(holds(shop.rita, legalEntityRef="entity-de")) == {"german"}
    assert held_by(holds(shop.rita, memberRef="sam")) == {"sams"}
    assert held_by(holds(shop.rita, supplierRef="in-dispute", documentType="PAYSLIP")) == {"agency"}
    assert set(fates(shop.rita).values()) == {"DUE"}
    assert refusal(releases(shop.rita, on_supplier)) == (409, "legal-hold-released")
    assert len(ok(shop.audrey.get("/legal-holds", endedToo="true"))["items"]) == 6


def test_a_hold_is_refused_a_misspelt_name_and_is_not_shown_to_participants(shop):
    document = shop.erp.submits(invoice_of("1.00 SEK"))
    before = (document.read(), ok(shop.erp.get(f"{document.path}/history")))

    assert pointers(tries_to_hold(shop.rita, memberRef="ana", documentType="X")) == {"/memberRef", "/documentType"}
    assert pointers(tries_to_hold(shop.rita, documentId=document.id, memberRef="bo")) == {"/memberRef"}
    hold = holds(shop.rita, documentId=document.id)

    assert (document.read(), ok(shop.erp.get(f"{document.path}/history"))) == before
    assert shop.erp.get(f"/legal-holds/{hold['legalHoldId']}").status_code == 404


def test_a_hold_placed_during_a_purge_wins(shop):
    done, in_hand, later = (shop.erp.drafts(invoice_of("1.00 SEK")) for _ in range(3))
    years_pass(shop)
    path = starts(shop.rita)

    with eraser_of(shop, size=1) as runner:
        runner.run_due()
        # The second slice has begun and waits for its document. The hold, which waits for a gate, comes after it.
        gate = sql.SQL("select from documents where id = {} for no key update; {}")
        gate = gate.format(in_hand.id, table_lock("legal_holds"))
        _, hold = race(shop.deployment, gate, runner.run_due, lambda: tries_to_hold(shop.rita), in_order=True)
    purges(shop)

    ok(hold, 201)
    assert [each.read()["content"] is not None for each in (done, in_hand, later)] == [False, True, True]
    assert ok(shop.rita.get(f"{path}/certificate"))["documentsKept"] == {"LEGAL_HOLD": 2}


def test_a_hold_that_comes_too_late_is_told_so(shop):
    document = shop.erp.drafts(invoice_of("1.00 SEK"))
    years_pass(shop)
    starts(shop.rita)

    with eraser_of(shop) as runner:
        # The slice has judged the document, and waits in the middle of erasing it.
        racing = (runner.run_due, lambda: tries_to_hold(shop.rita, documentId=document.id))
        _, hold = race(shop.deployment, table_lock("document_drafts"), *racing, in_order=True)

    assert (refusal(hold), shop.rows("legal_holds")) == ((410, "erased"), [])


def test_a_document_that_is_submitted_during_a_purge_is_kept(shop):
    document = shop.erp.drafts(invoice_of("1.00 SEK"))
    years_pass(shop)
    starts(shop.rita)

    with eraser_of(shop) as runner:
        gate = sql.SQL("select from documents where id = {} for no key update").format(document.id)
        submitted, _ = race(shop.deployment, gate, document.tries_to_submit, runner.run_due, in_order=True)

    ok(submitted, 201)
    assert shop.anna.approves(document)["workflowState"] == "APPROVED"
