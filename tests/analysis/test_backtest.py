"""What a back-test finds."""

from datetime import timedelta

import pytest

from app.analysis.backtest_model import Route, RouteStep
from app.analysis.rules.backtest import changes
from app.kernel.clock import rfc3339
from app.kernel.ids import new_id
from tests.support.company import ok, refusal
from tests.support.life import LEAVE, Backtest, all_pages, command, faults, tries_to_edit
from tests.support.policies import above, claim_of, document, invoice_of, money, role, step, template

ANNA = step("review", "anna")


def with_budget_step(threshold, **more):
    return template(ANNA, step("budget", "bo", includeWhen=above(threshold)), **more)


def people(route):
    return {each["key"]: each["approverRefs"] for each in route["steps"]}


def test_a_lower_threshold_finds_the_documents_between_the_two(company):
    company.publishes(with_budget_step("10000.00 SEK"))
    _, between, _ = (company.erp.submits(invoice_of(f"{amount}.00 SEK")) for amount in (5000, 5001, 10001))
    company.erp.drafts(invoice_of("7000.00 SEK"))
    draft = company.drafts_template(with_budget_step("5000.00 SEK"))

    test = Backtest(company.paula, draft)
    assert test.response.headers["location"] == f"/v1/tenants/{company.slug}{test.path}"
    assert (test.operation["state"], test.totals) == ("QUEUED", None)
    test.run()

    assert test.operation["progress"] == {"done": 3, "total": 3}
    assert test.totals == {
        "compared": 3,
        "unchanged": 2,
        "changed": 1,
        "refusedByBoth": 0,
        "byChange": {"STEPS_ADDED": 1},
    }
    (change,) = test.changes.values()
    assert (change["documentId"], change["stepsAdded"], change["stepsRemoved"]) == (between.id, ["budget"], [])
    assert (people(change["live"]), people(change["draft"])) == (
        {"review": ["anna"]},
        {"review": ["anna"], "budget": ["bo"]},
    )

    ok(company.tries_to_publish(draft))
    assert company.erp.submits(invoice_of("5001.00 SEK")).plan == people(change["draft"])


def test_it_finds_another_template_a_new_refusal_and_a_refusal_that_ends(company):
    receipts = company.publishes(template(ANNA, key="claims", types=["EXPENSE_CLAIM"]))
    company.publishes(template(ANNA))
    small, large = (company.erp.submits(invoice_of(amount)) for amount in ("100.00 SEK", "90000.00 SEK"))
    claim = company.erp.submits(claim_of("100.00 SEK"))
    ok(command(company.petra, receipts, "retire", reason="Done."))
    finance = step("review", role("finance-approver", maximumAmount=money("50000.00 SEK")))
    takeover = company.drafts_template(template(finance, key="finance", priority=200))

    assert Backtest(company.paula, takeover).run().totals["refusedByBoth"] == 1
    found = Backtest(company.paula, takeover, receipts).run().changes

    assert {key: each["changes"] for key, each in found.items()} == {
        small.id: ["TEMPLATE_CHANGED", "APPROVERS_CHANGED"],
        large.id: ["NEWLY_REFUSED"],
        claim.id: ["NEWLY_ROUTABLE"],
    }
    refused = found[large.id]["draft"]
    assert (refused["refusal"], refused["refusedStepKey"]) == ("no-eligible-approver", "review")


def test_both_sides_use_todays_people_so_a_reorganisation_is_no_difference(company, clock):
    start = clock()
    company.changes("fia", validUntil=rfc3339(start + timedelta(days=1)))
    company.hires("nora", roles=["reviewer", "finance-approver"], validFrom=rfc3339(start + timedelta(days=1)))
    finance = step("finance", role("finance-approver"))
    company.publishes(template(finance))
    invoice = company.erp.submits(invoice_of("100.00 SEK"))
    assert invoice.waiting_for == ["fia", "filip"]
    clock.advance(days=2)

    assert Backtest(company.paula, company.drafts_template(template(finance))).run().totals["changed"] == 0
    change = Backtest(company.paula, company.drafts_template(template(finance, ANNA))).run().changes[invoice.id]
    assert people(change["live"]) == {"finance": ["filip", "nora"]}


def test_a_submission_keeps_its_own_clock_and_rates(company, clock):
    day = clock.freeze("2027-01-12T10:00:00Z").date().isoformat()
    rates = [{"date": day, "from": "EUR", "to": target, "rate": rate} for target, rate in (("SEK", "11"), ("USD", "2"))]
    company.syncs(exchangeRates=rates)
    until_february = {"priority": 1, "effectiveUntil": "2027-02-01T00:00:00Z"}
    company.publishes(with_budget_step("1150.00 SEK", matching=until_february))
    invoice = company.erp.submits(invoice_of("100.00 EUR"))
    company.syncs(exchangeRates=[rates[0] | {"rate": "12"}])
    clock.advance(days=90)

    draft = company.drafts_template(with_budget_step("199.00 USD", matching=until_february))

    assert Backtest(company.paula, draft).run().changes[invoice.id]["stepsAdded"] == ["budget"]


def test_a_document_counts_once_by_the_version_last_submitted_before_the_request(company):
    company.publishes(template(ANNA))
    invoice = company.erp.submits(invoice_of("100.00 SEK"))
    company.anna.rejects(invoice)
    invoice.resubmit(grossAmount="9000.00")
    company.anna.rejects(invoice)
    test = Backtest(company.paula, company.drafts_template(with_budget_step("5000.00 SEK")))

    invoice.resubmit(grossAmount="200.00")
    company.erp.submits(invoice_of("9000.00 SEK"))

    assert (test.run().totals["compared"], list(test.changes)) == (1, [invoice.id])


def test_the_policy_and_the_drafts_are_as_they_were_when_it_was_requested(company):
    company.publishes(template(ANNA))
    invoice = company.erp.submits(invoice_of("100.00 SEK"))
    draft = company.drafts_template(template(step("review", "bo")))
    test = Backtest(company.paula, draft)

    ok(company.tries_to_publish(ok(tries_to_edit(company.paula, draft, template(step("review", "carl"))))))

    change = test.run().changes[invoice.id]
    assert (people(change["live"]), people(change["draft"])) == ({"review": ["anna"]}, {"review": ["bo"]})


def test_filters_narrow_it_and_the_list_is_paged(company, clock):
    both = {"types": ["SUPPLIER_INVOICE", "EXPENSE_CLAIM"]}
    company.publishes(template(ANNA, **both))
    submitted = []
    for day, body in enumerate([invoice_of("1.00 SEK"), invoice_of("2.00 SEK"), claim_of("3.00 SEK")], start=11):
        clock.freeze(f"2027-01-{day}T00:00:00Z")
        submitted.append(company.erp.submits(body).id)
    draft = company.drafts_template(template(step("review", "bo"), **both))

    def found(**filters):
        test = Backtest(company.paula, draft, **filters).run()
        return [each["documentId"] for each in all_pages(company.paula, test.changes_path, limit=2)]

    assert found() == submitted
    assert found(documentType="EXPENSE_CLAIM") == submitted[2:]
    assert found(**{"from": "2027-01-12T00:00:00Z", "until": "2027-01-13T00:00:00Z"}) == submitted[1:2]
    assert found(documentType="RECEIPT") == []


def test_an_attribute_is_tested_as_todays_type_reads_it(company):
    ok(company.petra.put("/document-types/LEAVE", LEAVE))
    company.publishes(template(ANNA, types=["LEAVE"]))
    dated, worded = (
        company.sam.submits(document("LEAVE", employeeRef="E-sam", attributes={"days": 1, "kind": kind}))
        for kind in ("2027-07-01", "holiday")
    )
    schema = {"type": "object", "properties": {"kind": {"type": "string", "format": "date"}}}
    ok(company.petra.put("/document-types/LEAVE", LEAVE | {"attributesSchema": schema, "routingFacts": ["kind"]}))
    summer = step("summer", "bo", includeWhen={"field": "attributes.kind", "operator": "GT", "value": "2027-06-01"})

    found = Backtest(company.paula, company.drafts_template(template(ANNA, summer, types=["LEAVE"]))).run().changes

    assert (found[dated.id]["stepsAdded"], found[worded.id]["draft"]["refusal"]) == (["summer"], "missing-fact")


def test_a_bad_request_is_refused_with_every_fault(company):
    company.drafts_template(template(ANNA))
    one, unknown = ({"templateKey": key, "versionNo": 1} for key in ("policy", "other"))
    moment = "2027-01-01T00:00:00Z"
    body = {"drafts": [one, one, unknown], "documentType": "INVOICE", "from": moment, "until": moment}

    assert faults(company.paula.post("/policy/backtests", body)) == {
        ("/drafts/1", "duplicate"),
        ("/drafts/2", "unknown-reference"),
        ("/documentType", "unknown-document-type"),
        ("/until", "empty-window"),
    }
    assert refusal(company.wanda.post("/policy/backtests", {"drafts": [one]})) == (403, "missing-role")
    assert company.rows("operations") == []


PAIR = frozenset({new_id(), new_id()})


def route(*keys, needed=1, advisers=(), **more):
    steps = [RouteStep(key=key, approvers=PAIR, advisers=advisers, approvals_needed=needed) for key in keys]
    return Route(template_key="policy", steps=steps, **more)


@pytest.mark.parametrize(
    ("live", "draft", "expected"),
    [
        (route("a", version_no=1, rule_key="x"), route("a", version_no=2, rule_key="y"), []),
        (route("a", "b"), route("b", "a"), ["STEPS_REORDERED"]),
        (route("a", "b"), route("c", "a"), ["STEPS_ADDED", "STEPS_REMOVED"]),
        (route("a"), route("a", needed=2), ["APPROVALS_NEEDED_CHANGED"]),
        (route("a"), route("a", advisers=[new_id()]), ["APPROVERS_CHANGED"]),
        (route("a"), route(automatic=True), ["NEWLY_AUTOMATIC", "STEPS_REMOVED"]),
        (route(refusal="rule-tie"), route(refusal="rule-tie"), []),
        (route(refusal="rule-tie"), route(refusal="missing-fact"), ["REFUSAL_CHANGED"]),
    ],
)
def test_each_way_in_which_routes_differ_has_its_name(live, draft, expected):
    assert list(changes(live, draft)) == expected
