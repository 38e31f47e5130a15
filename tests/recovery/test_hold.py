"""During the hold after a restore, nothing acts on rows that may lack what has happened since."""

from app.client import Client
from tests.recovery.operating import WHY, back_up, restore_over, run, verify, work_off
from tests.support import lifecycle, paying
from tests.support.company import ok, refusal
from tests.support.payments import pain001, payment
from tests.support.policies import invoice_of, step, template

HELD = (409, "payments-held")


def recovery(company, command):
    run(company.deployment, "worker", "recovery", command, "--tenant", company.slug, *WHY).ok()


def test_a_release_that_a_restore_forgot_is_recorded_and_never_given_twice(site, tmp_path):
    acme, neighbour = paying.paying_company(site), paying.paying_company(site)
    kept, lost, unpaid, in_batch, in_file = (paying.approved(acme) for _ in range(5))
    batch, filed = (paying.approved_proposal(acme, paying.line(each)) for each in (in_batch, in_file))
    file = pain001([payment("1000.00")])
    ok(paying.releases(acme.payer, kept, ref="before"), 201)
    work_off(site)
    backup = back_up(site, tmp_path, "--tenant", acme.slug)
    ok(paying.releases(acme.payer, lost, ref="after", key="after"), 201)
    ok(paying.releases_all(acme.payer, batch, "batch"), 201)
    ok(paying.releases_file(acme.payer, filed, file, "file"), 201)

    restore_over(acme, backup)

    assert refusal(paying.releases(acme.payer, lost, ref="after", key="after")) == HELD
    assert refusal(paying.releases(acme.payer, unpaid)) == HELD
    assert refusal(paying.releases_all(acme.payer, batch)) == HELD
    assert refusal(paying.releases_file(acme.payer, filed, file)) == HELD
    ok(paying.releases(neighbour.payer, paying.approved(neighbour)), 201)
    assert refusal(paying.releases(acme.payer, kept, ref="before", forgotten=True)) == (409, "payment-ref-taken")
    assert refusal(paying.releases(acme.payer, lost, account="5050-1055", forgotten=True)) == (409, "payee-mismatch")
    with Client(str(site.http.base_url), acme.slug, site.token("payer")) as payer:
        payer.release(lost.id, "1000.00", "SEK", payee_account=paying.IBAN, payment_ref="after", forgotten=True)
        payer.release_lines(batch.id, "batch", forgotten=True)
    again = {"paymentRef": "file", "forgotten": "true"}
    ok(acme.payer.post(f"{filed.path}/releases/file", content=file, params=again), 201)

    recovery(acme, "resume")

    for each in (kept, lost, in_batch, in_file):
        assert refusal(paying.releases(acme.payer, each)) == (409, "amount-exceeds-approval")
    assert refusal(paying.releases(acme.payer, unpaid, forgotten=True)) == (409, "payments-not-held")
    ok(paying.releases(acme.payer, unpaid), 201)
    work_off(site)
    entries = ok(acme.audrey.get("/audit/entries", action="PAYMENT_RELEASED"))["items"]
    marked = {each["documentId"] for each in entries if each["facts"].get("forgotten")}
    assert marked == {each.id for each in (lost, batch, in_batch, filed, in_file)}
    verify(acme).ok()


def test_no_timer_fires_until_the_hold_ends(company, clock):
    company.publishes(template(step("only", "anna", escalation=[{"after": "PT1H", "action": "RETURN_TO_OWNER"}])))
    company.erp.submits(invoice_of("100.00 SEK"))
    recovery(company, "mark")

    clock.advance(hours=2)
    lifecycle.run_timers(company.deployment)
    assert [row.state for row in company.rows("workflow_instances")] == ["IN_REVIEW"]

    recovery(company, "resume")
    clock.advance(minutes=1)
    lifecycle.run_timers(company.deployment)
    assert [row.state for row in company.rows("workflow_instances")] == ["WITHDRAWN"]
