"""The shortest story for each case in which the service and the model have disagreed."""

from tests.support.company import ok, refusal
from tests.support.lifecycle import (
    asks,
    blocked,
    corrects,
    delegates,
    in_bulk,
    on_investigation,
    operator,
    overrides,
    revokes,
)
from tests.support.policies import invoice_of, money, role, step, template


def test_whoever_corrects_the_amount_counts_as_a_coder(company):
    fields, separation = ["grossAmount"], {"denyPriorCoder": True}
    company.publishes(template(step("one", role("finance-approver"), correctableFields=fields, separation=separation)))
    invoice = company.sam.submits(invoice_of("400.00 SEK"))

    ok(corrects(company.fia, invoice, grossAmount="40000.00"), 201)

    assert invoice.waiting_for == ["filip"]


def test_an_answered_question_is_not_left_waiting_for_a_former_delegate(acme):
    invoice = acme.erp.submits(invoice_of("400.00 SEK"))
    delegation = ok(delegates(acme.anna, acme.carl), 201)
    ok(asks(acme.carl, invoice, acme.olle), 201)
    ok(on_investigation(acme.olle, invoice, "response", response="Yes"))

    ok(revokes(acme.anna, delegation), 204)

    seen = [person.get(f"/workflows/{invoice.workflow_id}").json() for person in (acme.carl, acme.anna)]
    assert any("RESUME" in run.get("allowedActions", ()) for run in seen) or invoice.workflow_id in blocked(acme.wanda)


def test_a_bulk_preview_foretells_two_tasks_of_one_run(company):
    company.publishes(template(step("one", "anna", "carl"), bulk={"maximumAmount": money("1000.00 SEK")}))
    company.erp.submits(invoice_of("400.00 SEK"))
    ok(delegates(company.carl, company.anna), 201)
    own_and_lent = company.anna.inbox()

    preview = ok(in_bulk(company.anna, own_and_lent, query="?dryRun=true"))
    done = ok(in_bulk(company.anna, own_and_lent))

    assert [each["status"] for each in done["outcomes"]] == [200, 409]
    assert (preview["outcomes"], preview["totals"]) == (done["outcomes"], [money("400.00 SEK")])


def test_an_operator_who_awaits_a_second_one_is_not_offered_the_override(acme):
    acme.syncs(settings={"secondOperatorAbove": money("100.00 SEK")})
    invoice, otto = acme.erp.submits(invoice_of("400.00 SEK")), operator(acme)
    ok(overrides(otto, invoice), 202)

    assert refusal(overrides(otto, invoice)) == (409, "second-operator-required")
    assert "OVERRIDE" not in ok(otto.get(invoice.path))["workflow"]["allowedActions"]
