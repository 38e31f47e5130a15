"""Every kind of run gives a pack that verifies and tells it truly, and leaves a ledger without a fault."""

from datetime import timedelta

import pytest

from tests.attachments.files import comments_on, uploads
from tests.evidence.firm import routed
from tests.support import lifecycle as life
from tests.support.company import ok
from tests.support.evidence import inspect, members_of, pack_of, story_of
from tests.support.policies import document, invoice_of, money, payslip_of, step, template


@pytest.fixture(autouse=True)
def leaves_a_sound_ledger(firm, deployment):
    yield
    faults, tally = inspect(firm)
    assert faults == []
    assert tally.runs_replayed == tally.plans_compiled == len(firm.rows("workflow_instances"))
    assert tally.decisions == len(firm.rows("workflow_decisions"))


def tells(document, *parts):
    story = story_of(document)
    assert [part for part in parts if part not in story] == [], story
    return story


def test_an_approval_names_who_under_which_policy_and_with_what_authority(firm):
    invoice = firm.sam.drafts(invoice_of("1000.00 EUR", projectRef="plain", displayRef="F-1", payeeAccounts=["SE45"]))
    uploads(firm.sam, invoice, filename="original.txt")
    ok(invoice.tries_to_submit(), 201)
    tells(invoice, "The supplier invoice F-1 of 1000.00 EUR is still in review, and is not approved.")
    firm.anna.approves(invoice, comment="Delivered.")
    firm.fia.approves(invoice)

    tells(
        invoice,
        "The supplier invoice F-1 of 1000.00 EUR was approved at ",
        "Payee accounts: SE45",
        "File: original.txt (10 bytes",
        "Policy: plain, version 1, published by Petra",
        "Rate: 1 EUR is 11.00 SEK",
        "The plan was compiled again",
        "Anna approved step substance. Authority: named in the policy.",
        "Comment: “Delivered.”",
        "Fia approved step final. Authority: in the role finance-approver, up to 50000.00 SEK, "
        "with the grant fia-limit of 30000.00 SEK.",
    )


def test_a_draft_has_a_pack(firm):
    tells(firm.sam.drafts(invoice_of("1.00 SEK")), "has not been submitted", "Sam created the document.")


def test_a_delegate_under_limits_in_another_currency(firm):
    invoice = firm.invoice("plain")
    delegation = ok(life.delegates(firm.anna, firm.carl, maximumAmount=money("100.00 EUR")), 201)
    firm.carl.approves(invoice)
    ok(life.revokes(firm.anna, delegation), 204)
    firm.filip.approves(invoice)

    tells(invoice, "Carl approved step substance for Anna. Authority: a delegation, made by Anna", "of 3000.00 EUR")


def test_a_delegations_limit_in_a_currency_that_the_plan_froze_no_rate_for(firm):
    yesterday = (firm.deployment.clock() - timedelta(days=1)).date().isoformat()
    firm.syncs(exchangeRates=[{"date": yesterday, "from": "USD", "to": "SEK", "rate": "10.00"}])
    invoice = firm.invoice("plain")
    ok(life.delegates(firm.anna, firm.carl, maximumAmount=money("200.00 USD")), 201)
    firm.carl.approves(invoice)

    tells(invoice, "Carl approved step substance for Anna. Authority: a delegation, made by Anna")


def test_a_reassigned_task_and_an_added_approver(firm):
    invoice = firm.invoice("plain")
    ok(life.reassigns(firm.wanda, invoice.task_of("anna"), firm.carl))
    ok(life.adds(firm.sam, invoice, firm.cecilia), 201)
    ok(life.reassigns(firm.cecilia, firm.cecilia.task_for(invoice), firm.bo))
    for person in (firm.carl, firm.bo, firm.fia):
        person.approves(invoice)

    tells(
        invoice,
        "was approved at",
        "Carl approved step substance. Authority: reassigned the task of someone named in the policy.",
        "Bo approved step substance. Authority: reassigned the task of someone added as an approver.",
    )


def test_a_quorum_with_advice_against(firm):
    invoice = firm.invoice("quorum")
    firm.cecilia.rejects(invoice)
    firm.anna.approves(invoice)
    firm.carl.approves(invoice)

    tells(invoice, "was approved at", "cecilia (optional), and needs 2 of them", "since a colleague decided")


def test_a_skip_is_told_as_a_skip(firm):
    invoice = firm.invoice("skips")
    firm.anna.approves(invoice)
    firm.bo.approves(invoice)

    assert "approved step two" not in tells(invoice, "was approved at", "Anna was not asked again in step two.")


def test_escalations(firm):
    moved, widened, returned, lapsed = map(firm.invoice, ("moves", "widens", "returns", "lapses"))
    firm.deployment.clock.advance(hours=5)
    life.run_timers(firm.deployment)
    firm.bo.approves(moved)
    firm.bo.approves(widened)
    firm.anna.approves(widened)

    tells(moved, "was approved at", "from Anna to Bo by escalation")
    tells(widened, "was approved at", "Bo was added to step one by escalation")
    tells(returned, "was withdrawn at")
    tells(lapsed, "was approved automatically at", "passed without a decision")


def test_an_automatic_approval(firm):
    tells(firm.invoice("small"), "was approved automatically at", "approves automatically up to 100.00 EUR")


def test_an_override_by_one_operator_and_by_two(firm):
    otto, olga = life.operator(firm), life.operator(firm, "olga")
    ok(firm.admin.put("/settings", {"secondOperatorAbove": money("100.00 EUR")}))
    small, large = firm.invoice("plain"), firm.invoice("plain", "4000.00 SEK")
    ok(life.overrides(otto, small))
    ok(life.overrides(otto, large), 202)
    ok(life.overrides(olga, large))

    tells(small, "approved by emergency override", "the grant otto-limit of 1000000.00 SEK", "tasks bypassed: 3")
    tells(large, "Otto asked a second operator", "Olga overrode the remaining approvals for incident INC-71")


def test_a_rejection_a_resubmission_an_investigation_and_an_amendment(firm):
    invoice = firm.invoice("plain")
    firm.anna.rejects(invoice, reasonCode="WRONG_PROJECT")
    tells(invoice, "was rejected at", "Comment: “Wrong project.”")
    invoice.resubmit(grossAmount="300.00")
    ok(life.asks(firm.anna, invoice, firm.olle), 201)
    ok(life.on_investigation(firm.olle, invoice, "response", response="It is."))
    ok(life.resumes(firm.anna, invoice))
    firm.anna.approves(invoice)
    firm.fia.approves(invoice)
    tells(invoice, "of 300.00 SEK was approved at", "Run 1: rejected", "Run 2: approved", "Gross amount: 400.00 SEK")
    ok(life.on_document(firm.sam, invoice, "amend"))
    tells(invoice, "was reopened, and its approval no longer stands")
    ok(life.on_document(firm.sam, invoice, "cancel"))
    tells(invoice, "of 300.00 SEK was cancelled.")


def test_a_correction_and_a_migration_carry_an_added_approver_over(firm):
    firm.publishes(routed("changes", step("one", "anna", correctableFields=["costCenterRef"])))
    invoice = firm.invoice("changes")
    ok(life.adds(firm.anna, invoice, firm.bo), 201)
    assert life.corrects(firm.anna, invoice, costCenterRef="cc-420").is_success
    firm.publishes(routed("changes", step("one", "bo", "carl")))
    assert life.on_run(firm.wanda, invoice, "migrate", reason="New policy.").is_success
    firm.bo.approves(invoice)

    tells(invoice, "was approved at", "Run 2: superseded", "Policy: changes, version 2", "as in the round before")


def test_a_withdrawal_and_a_cancellation(firm):
    withdrawn, cancelled = firm.invoice("plain"), firm.invoice("plain")
    ok(life.on_run(firm.sam, withdrawn, "withdraw", reason="Too early."))
    ok(life.on_run(firm.sam, cancelled, "cancel", reason="Not ours."))

    tells(withdrawn, "was withdrawn at")
    tells(cancelled, "was cancelled at", "Comment: “Not ours.”")


def test_a_tenants_own_type_is_compiled_again_as_it_was_defined_then(firm):
    schema = {"type": "object", "properties": {"years": {"type": "integer"}}}
    defined = {"displayName": "Contract", "attributesSchema": schema, "routingFacts": ["years"]}
    assert firm.admin.put("/document-types/CONTRACT", defined).is_success
    long = {"field": "attributes.years", "operator": "GT", "value": 2}
    firm.publishes(template(step("a", "anna"), step("b", "bo", includeWhen=long), key="c", types=["CONTRACT"]))
    contract = firm.sam.submits(document("CONTRACT", attributes={"years": 3}))
    assert firm.admin.put("/document-types/CONTRACT", defined | {"displayName": "Agreement"}).is_success

    tells(contract, "Step b (REVIEW) asks bo", "The plan was compiled again")


def test_a_payslips_pack_needs_the_clearance_and_is_a_restricted_read(firm):
    payslip = firm.pia.submits(payslip_of("31000.00 SEK"))
    firm.hanna.approves(payslip)
    (cleared,) = firm.hires("clara", roles=["auditor"], clearances=["PAYROLL"])

    assert firm.audrey.get(f"{payslip.path}/evidence").status_code == 404
    assert firm.sam.get(f"{payslip.path}/evidence").status_code == 403
    assert "The payslip of 31000.00 SEK was approved" in story_of(payslip, cleared)
    entries = firm.rows("audit_events", "actor_membership_id = %s and document_id = %s", cleared.id, payslip.id)
    assert {entry.action for entry in entries} == {"RESTRICTED_READ", "EVIDENCE_EXPORTED"}


def test_an_auditor_who_is_a_party_gets_a_valid_pack_without_the_comments_kept_from_parties(firm):
    (party,) = firm.hires("ada", roles=["auditor", "submitter"])
    invoice = party.submits(invoice_of("400.00 SEK", projectRef="plain"))
    comment = comments_on(firm.wanda, invoice, body="Watch the quokka.", visibility="ADMIN_AND_AUDIT")
    uploads(firm.wanda, comment, b"Of a quokka.", "quokka.txt")

    assert b"quokka" not in b"".join(members_of(pack_of(invoice, party)).values())
    assert story_of(invoice, party).count("Left out: ") == 2
    assert b"Of a quokka." in members_of(pack_of(invoice)).values()
    assert "Left out" not in tells(invoice, "Watch the quokka.")
