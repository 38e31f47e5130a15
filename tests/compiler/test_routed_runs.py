"""What a template says, as the people in a run meet it."""

import hashlib
from datetime import datetime

import rfc8785

from tests.support.company import ok, pointers, refusal
from tests.support.compiling import grant, line, rate, when
from tests.support.policies import above, invoice_of, member, money, owner, role, step, template
from tests.support.published import specified_template

FINANCE = role("finance-approver")


def test_scenario_2_a_repeated_approver_is_skipped_only_in_the_very_next_step(company):
    steps = [step(f"s{n}", ref) for n, ref in enumerate(["anna", "anna", "bo", "anna"], 1)]
    company.publishes(template(*steps, skipRepeatedApprover=True))
    invoice = company.erp.submits(invoice_of("100 SEK"))

    company.anna.approves(invoice)

    assert [task["state"] for task in invoice.workflow["tasks"]] == ["APPROVED", "SKIPPED", "ACTIONABLE", "PENDING"]
    told = [event["type"] for event in invoice.history]
    assert (told.count("TASK_APPROVED"), told.count("TASK_SKIPPED")) == (1, 1)
    assert len(company.rows("workflow_decisions")) == 1
    company.bo.approves(invoice)
    assert (invoice.state, invoice.waiting_for) == ("IN_REVIEW", ["anna"])


def test_a_repeated_approver_is_asked_again_by_default(company):
    company.publishes(template(step("one", "anna"), step("two", "anna")))
    invoice = company.erp.submits(invoice_of("100 SEK"))
    company.anna.approves(invoice)
    assert invoice.waiting_for == ["anna"]


def test_scenario_19_a_foreign_amount_is_converted_at_a_frozen_rate_or_refused(acme, clock):
    today = clock.freeze("2027-01-13T10:00Z").date().isoformat()
    assert refusal(acme.erp.tries_to_submit(invoice_of("4000.00 EUR"))) == (422, "no-exchange-rate")

    acme.syncs(exchangeRates=[rate("EUR/SEK", "11.00", today)])
    invoice = acme.erp.submits(invoice_of("4000.00 EUR"))
    snapshot = invoice.workflow["snapshot"]
    assert "budget" in invoice.plan
    assert [(each["rate"], each["date"], each["result"]) for each in snapshot["conversions"]] == [
        ("11.00", today, "44000.00")
    ]

    # At this rate the invoice would be above finance's limit of 50,000 SEK.
    acme.syncs(exchangeRates=[rate("EUR/SEK", "20.00", today)])
    for person in (acme.anna, acme.bo, acme.fia):
        person.approves(invoice)
    assert (invoice.state, invoice.workflow["snapshot"]) == ("APPROVED", snapshot)
    assert refusal(acme.erp.tries_to_submit(invoice_of("4000.00 EUR"))) == (422, "no-eligible-approver")


def test_scenario_20_one_working_day_spans_a_weekend_a_holiday_and_a_clock_change(company, clock):
    deadline = {"basis": "ACTIVATED_AT", "after": "P1D", "workingDays": True}
    company.publishes(template(step("one", "anna", deadline=deadline), step("two", "bo", deadline=deadline)))
    # Germany's clocks go forward on Sunday 28 March, and the day after is Easter Monday.
    clock.freeze("2027-03-26T10:00+01:00")
    invoice = company.erp.submits(invoice_of("100 EUR", legalEntityRef="entity-de"))
    assert datetime.fromisoformat(company.anna.task_for(invoice)["dueAt"]) == datetime.fromisoformat(
        "2027-03-30T10:00+02:00"
    )

    clock.advance(hours=5)
    company.anna.approves(invoice)
    assert datetime.fromisoformat(company.bo.task_for(invoice)["dueAt"]) == datetime.fromisoformat(
        "2027-03-30T15:00+02:00"
    )


def test_scenario_25_a_split_invoice_needs_each_owner_or_is_refused(acme):
    lines = [line("100", "cc-410"), line("200", "cc-420"), line("300")]
    invoice = acme.erp.submits(invoice_of("600 SEK", lines=lines))
    tasks = invoice.workflow["snapshot"]["steps"][0]["tasks"]
    assert [(task["memberRef"], task["required"], task["shares"][0]["amounts"]) for task in tasks] == [
        ("anna", True, [money("400 SEK")]),
        ("carl", True, [money("200 SEK")]),
    ]
    acme.anna.approves(invoice)
    assert invoice.waiting_for == ["carl"]
    acme.carl.approves(invoice)
    assert invoice.waiting_for == ["fia", "filip"]

    refused = acme.erp.tries_to_submit(invoice_of("601 SEK", lines=[*lines, line("1", "cc-490")]))
    assert refusal(refused) == (422, "no-eligible-approver")
    assert "cc-490" in refused.json()["detail"]


def test_owners_of_a_split_invoice_are_needed_beside_the_quorum(company):
    company.publishes(template(step("s", owner(), FINANCE, "bo", mode="QUORUM", quorum=2)))
    invoice = company.erp.submits(invoice_of("2 SEK", lines=[line("1"), line("1", "cc-420")]))
    company.anna.approves(invoice)
    company.fia.approves(invoice)
    assert invoice.waiting_for == ["bo", "carl", "filip"]
    company.bo.approves(invoice)
    assert invoice.waiting_for == ["carl"]
    company.carl.approves(invoice)
    assert invoice.state == "APPROVED"


def test_optional_tasks_advise_and_lapse(company):
    company.publishes(template(step("s", "anna", FINANCE | {"required": False}, member("bo", required=False))))
    invoice = company.erp.submits(invoice_of("1 SEK"))
    company.fia.approves(invoice)
    company.filip.rejects(invoice)
    assert invoice.waiting_for == ["anna", "bo"]
    company.anna.approves(invoice)
    assert (invoice.state, invoice.task_of("bo")["state"]) == ("APPROVED", "CANCELLED")


def test_one_person_cannot_approve_two_steps_that_must_be_distinct(company):
    company.publishes(template(step("one", FINANCE), step("two", FINANCE, separation={"denyPriorApprover": True})))
    invoice = company.erp.submits(invoice_of("1 SEK"))
    company.fia.approves(invoice)
    assert company.fia.tries_to_approve(invoice.task_of("fia", "two")).status_code == 403
    company.filip.approves(invoice)
    assert invoice.state == "APPROVED"


def test_the_owner_and_whoever_it_was_submitted_for_are_not_asked(company):
    company.publishes(template(step("s", role("reviewer"))))
    invoice = company.erp.submits(invoice_of("1 SEK") | {"ownerRef": "carl", "onBehalfOfRef": "anna"})
    assert invoice.plan == {"s": ["bo", "cecilia", "fia", "filip", "hanna"]}


def test_a_grant_that_runs_out_during_the_run_no_longer_covers(company, clock):
    clock.freeze("2027-01-13T10:00Z")
    company.syncs(authority=[grant("anna", "100 SEK", validUntil="2027-01-14T00:00:00Z")])
    company.publishes(template(step("s", {"selector": "MANAGER_CHAIN"})))
    early, late = (company.sam.submits(invoice_of("100 SEK")) for _ in range(2))
    company.anna.approves(early)
    clock.advance(days=1)
    assert company.anna.tries_to_approve(late.task_of("anna")).status_code == 403


def test_preconditions_refuse_with_their_own_code(company):
    def needs(field):
        return [{"code": f"needs-{field.lower()}", "message": f"Give {field}.", "require": when(field, "EXISTS")}]

    company.publishes(template(step("s", "anna", preconditions=needs("projectRef")), preconditions=needs("dueDate")))
    assert refusal(company.erp.tries_to_submit(invoice_of("1 SEK"))) == (422, "needs-duedate")

    invoice = company.erp.submits(invoice_of("1 SEK", dueDate="2027-01-29"))
    assert refusal(company.anna.tries_to_approve(company.anna.task_for(invoice))) == (422, "needs-projectref")
    company.anna.rejects(invoice)
    invoice.resubmit(projectRef="webshop")
    company.anna.approves(invoice)
    assert invoice.state == "APPROVED"


def test_a_step_can_require_a_comment_and_carries_its_labels(company):
    company.publishes(
        template(step("s", "anna", requireComment=True, labels={"sv": "Sakattest"}), labels={"sv": "Faktura"})
    )
    invoice = company.erp.submits(invoice_of("1 SEK"))
    snapshot = invoice.workflow["snapshot"]
    assert (snapshot["selection"]["labels"], snapshot["steps"][0]["labels"]) == ({"sv": "Faktura"}, {"sv": "Sakattest"})
    assert pointers(company.anna.tries_to_approve(company.anna.task_for(invoice))) == {"/comment"}
    company.anna.approves(invoice, comment="Delivered.")
    assert invoice.state == "APPROVED"


def test_automatic_approval_has_its_own_mode_and_sends_the_outcome_attributes(company):
    opt_ins = {"autoApprove": {"maximumAmount": money("500 SEK")}, "outcomeAttributes": {"ledger": {"value": "AP"}}}
    company.publishes(template(step("s", "anna", includeWhen=above("500 SEK")), **opt_ins))
    invoice = company.erp.submits(invoice_of("500 SEK"))
    (outcome,) = (event["outcome"] for event in company.events(invoice) if event["eventType"].endswith(".approved"))
    assert (invoice.state, outcome["mode"], outcome["attributes"]) == ("APPROVED", "AUTOMATIC", {"ledger": "AP"})
    assert company.rows("workflow_decisions") == []


def test_the_selection_policy_blocks_until_it_names_a_fallback(company):
    company.publishes(template(step("s", "bo"), key="spare", rules=[]))
    assert refusal(company.erp.tries_to_submit(invoice_of("1 SEK"))) == (422, "no-matching-rule")
    wanted = {"noMatchAction": "USE_FALLBACK_TEMPLATE", "fallbackTemplateKey": "spare"}
    ok(company.petra.put("/selection-policies/SUPPLIER_INVOICE", wanted))
    invoice = company.erp.submits(invoice_of("1 SEK"))
    assert invoice.workflow["snapshot"]["selection"]["selectionMode"] == "FALLBACK_TEMPLATE"


def test_anyone_can_recompute_a_snapshots_hash(acme):
    workflow = acme.erp.submits(invoice_of("18750.00 SEK", supplierName="Åke & Söner 😀")).workflow
    stated = workflow["snapshot"].pop("snapshotSha256")
    assert (
        stated
        == workflow["snapshotHash"]
        == "sha256:" + hashlib.sha256(rfc8785.dumps(workflow["snapshot"])).hexdigest()
    )


def test_a_bad_template_is_refused_with_every_fault_and_the_live_one_stays_live(acme):
    bad = template(
        step("a", {"selector": "ROLE"}, mode="SOME_OF"),
        step("a", "anna", includeWhen=when("grossAmount", "GT", "5")),
        key="supplier-invoice-standard",
    )
    assert pointers(acme.paula.post("/templates", {"definition": bad, "changeNote": "Broken."})) == {
        "/definition/steps/0/mode",
        "/definition/steps/0/assignees/0/roleKey",
        "/definition/steps/1/key",
        "/definition/steps/1/includeWhen/currency",
    }
    assert len(ok(acme.paula.get("/templates/supplier-invoice-standard/versions"))["items"]) == 1
    assert acme.erp.submits(invoice_of("1 SEK")).plan == {"substance": ["anna"], "finance-final": ["fia", "filip"]}


def test_the_specified_template_publishes_unchanged(company):
    company.publishes(specified_template())

    invoice = company.erp.submits(invoice_of("21875.50 SEK"))

    assert invoice.plan == {"substance": ["anna"], "budget": ["bo"], "finance-final": ["fia", "filip"]}
    assert "21875.50 SEK is greater than 10000.00 SEK" in invoice.workflow["snapshot"]["steps"][1]["includedBecause"]
    assert refusal(company.erp.tries_to_submit(invoice_of("50000.01 SEK"))) == (422, "no-eligible-approver")
    assert refusal(company.anna.tries_to_submit(invoice_of("1 SEK"))) == (422, "no-eligible-approver")
