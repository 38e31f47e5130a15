import uuid
from types import SimpleNamespace

from tests.support.company import ok, pointers, refusal
from tests.support.lifecycle import adds, blocked, delegates, grants, in_bulk, on_run, reassigns
from tests.support.policies import above, claim_of, invoice_of, money, payslip_of, role, step, template


def test_reassignment_supersedes_the_task_and_replaces_the_relationship(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    old = acme.anna.task_for(invoice)

    ok(reassigns(acme.anna, old, acme.carl))

    assert (invoice.task_of("anna")["state"], invoice.waiting_for) == ("SUPERSEDED", ["carl"])
    assert refusal(acme.anna.tries_to_approve(old)) == (409, "task-not-actionable")
    assert acme.carl.approves(invoice)["nextStep"]["key"] == "finance-final"


def test_the_target_must_pass_the_limits_and_not_be_in_the_step(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    pending = invoice.task_of("fia")

    assert refusal(reassigns(acme.fia, pending, acme.filip)) == (409, "already-in-step")
    assert refusal(reassigns(acme.fia, pending, acme.carl)) == (403, "target-not-eligible")
    assert refusal(reassigns(acme.anna, pending, acme.carl)) == (403, "not-your-task")
    grants(acme, "carl", "4000.00 SEK")
    assert ok(reassigns(acme.wanda, pending, acme.carl))["taskState"] == "PENDING"

    grants(acme, "carl", "3000.00 SEK")
    acme.anna.approves(invoice)
    assert refusal(acme.carl.tries_to_approve(invoice.task_of("carl"))) == (403, "limit-exceeded")


def test_an_added_approver_is_needed_besides_and_never_instead(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    acme.anna.approves(invoice)
    ok(adds(acme.fia, invoice, acme.carl), 201)
    ok(adds(acme.anna, invoice, acme.cecilia), 201)

    assert acme.carl.approves(invoice)["workflowState"] == "IN_REVIEW"
    assert acme.fia.approves(invoice)["workflowState"] == "IN_REVIEW"
    assert invoice.waiting_for == ["cecilia"]
    assert acme.cecilia.approves(invoice)["workflowState"] == "APPROVED"


def test_starting_over_does_not_shed_an_added_approver(acme):
    invoice = acme.sam.submits(invoice_of("4000.00 SEK"))
    ok(adds(acme.anna, invoice, acme.carl), 201)

    ok(on_run(acme.sam, invoice, "withdraw", reason="Changed my mind."))
    invoice.resubmit()

    assert invoice.waiting_for == ["anna", "carl"]


def test_scenario_6_a_step_that_loses_its_only_approver_blocks_and_is_never_dropped(company):
    company.hires("sixten", roles=["reviewer", "senior"])
    company.publishes(template(step("first", "anna"), step("senior", role("senior"), includeWhen=above("1000.00 SEK"))))
    invoice = company.erp.submits(invoice_of("5000.00 SEK"))

    company.changes("sixten", status="SUSPENDED")

    listed = blocked(company.wanda)[invoice.workflow_id]
    assert (listed["reason"], listed["obstacles"][0]["stepKey"]) == ("INACTIVE", "senior")
    assert refusal(company.erp.tries_to_submit(invoice_of("5000.00 SEK"))) == (422, "no-eligible-approver")
    assert company.anna.approves(invoice)["workflowState"] == "IN_REVIEW"

    remedy = listed["remedies"][0]
    ok(
        company.wanda.post(
            remedy["path"], {"toMembershipId": company.bo.id, "reason": "Stand-in."}, etag=invoice.workflow["etag"]
        )
    )
    assert blocked(company.wanda) == {}
    assert company.bo.approves(invoice)["workflowState"] == "APPROVED"


def test_a_run_that_has_used_up_the_person_a_later_step_needs_is_blocked(company):
    later = step("second", "anna", separation={"denyPriorApprover": True})
    company.publishes(template(step("first", "anna", "carl"), later))
    invoice = company.erp.submits(invoice_of("100.00 SEK"))
    assert blocked(company.wanda) == {}

    company.changes("carl", roles=[])

    assert blocked(company.wanda)[invoice.workflow_id]["reason"] == "TOO_FEW_DISTINCT_PEOPLE"


def test_an_admin_without_clearance_sees_only_a_blocked_payslips_id_and_reason(company):
    company.publishes(template(step("payroll", "hanna"), types=["PAYSLIP"]))
    payslip = company.pia.submits(payslip_of("31000.00 SEK"))
    assert ok(company.wanda.get("/workflows"))["items"] == []

    company.changes("hanna", status="ENDED")

    shown = {name: value for name, value in blocked(company.wanda)[payslip.workflow_id].items() if value}
    assert shown == {"workflowId": payslip.workflow_id, "blocked": True, "reason": "INACTIVE"}
    assert blocked(company.audrey) == {}


def test_scenario_16_an_admin_cannot_reach_their_own_claim_by_any_way(company):
    company.changes("wanda", roles=["workflow-admin", "reviewer", "submitter", "finance-approver"])
    finance = step("finance", role("finance-approver"))
    company.publishes(template(finance, types=["EXPENSE_CLAIM"], bulk={"maximumAmount": money("9000.00 SEK")}))
    wanda = company.wanda
    claim = wanda.submits(claim_of("900.00 SEK", employee="wanda"))
    task = claim.task_of("fia")

    assert [each["code"] for each in ok(in_bulk(wanda, [task]))["outcomes"]] == ["not-your-task"]
    assert (
        refusal(reassigns(wanda, task, wanda)) == refusal(reassigns(wanda, task, company.carl)) == (403, "own-document")
    )
    assert refusal(reassigns(company.fia, task, wanda)) == (403, "target-not-eligible")
    assert refusal(adds(wanda, claim, wanda)) == (403, "not-to-yourself")
    assert refusal(adds(company.fia, claim, wanda)) == (403, "target-not-eligible")
    assert refusal(delegates(company.fia, wanda, by=wanda)) == (403, "not-to-yourself")
    ok(delegates(company.fia, wanda), 201)
    assert refusal(wanda.tries_to_approve(task)) == (403, "own-document")
    assert [each["code"] for each in ok(in_bulk(wanda, [task]))["outcomes"]] == ["own-document"]
    assert refusal(reassigns(wanda, task, company.carl)) == (403, "own-document")
    assert (claim.state, claim.workflow["version"]) == ("IN_REVIEW", 0)


def test_an_admin_cannot_give_a_task_to_someone_they_stand_in_for(acme):
    acme.changes("wanda", roles=["workflow-admin", "reviewer"])
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    ok(delegates(acme.carl, acme.wanda), 201)

    assert refusal(reassigns(acme.wanda, invoice.task_of("anna"), acme.carl)) == (403, "not-to-yourself")
    ok(reassigns(acme.anna, invoice.task_of("anna"), acme.carl))


def test_a_stale_tag_is_reported_before_an_unknown_member_or_step(acme):
    invoice, nobody = acme.erp.submits(invoice_of("4000.00 SEK")), SimpleNamespace(id=str(uuid.uuid4()))
    task, stale = invoice.task_of("anna"), {"etag": '"workflow:9"'}

    assert reassigns(acme.anna, task | stale, nobody).status_code == 412
    assert adds(acme.anna, invoice, nobody, **stale).status_code == 412
    assert adds(acme.anna, invoice, acme.carl, stepKey="none", **stale).status_code == 412
    assert pointers(reassigns(acme.anna, task, nobody)) == {"/toMembershipId"}
    assert pointers(adds(acme.anna, invoice, nobody, stepKey="none")) == {"/membershipId", "/stepKey"}


def test_allowed_actions_are_the_persons_whatever_scopes_the_reading_token_has(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))

    for person in (acme.anna, acme.wanda):
        with_all, read_only = (ok(each.get(invoice.path))["workflow"] for each in (person, person.with_token("read")))
        assert "REASSIGN" in with_all["allowedActions"]
        assert read_only == with_all
    assert acme.anna.with_token("read").task_for(invoice)["canReassign"] is True
