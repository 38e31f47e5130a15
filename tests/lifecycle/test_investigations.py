from datetime import datetime, timedelta

from tests.support.company import ok, pointers, refusal
from tests.support.lifecycle import asks, blocked, delegates, on_investigation, on_run, resumes, revokes
from tests.support.policies import invoice_of
from tests.support.stored import event_types


def test_a_question_pauses_the_run_until_it_is_answered_and_resumed(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    page_left_open = acme.anna.task_for(invoice)
    assert acme.olle.get(invoice.path).status_code == 404

    ok(asks(acme.anna, invoice, acme.olle), 201)

    assert invoice.state == "PAUSED"
    assert refusal(acme.anna.tries_to_approve(page_left_open)) == (409, "workflow-paused")
    assert acme.anna.inbox() == []
    assert [item["allowedActions"] for item in acme.anna.inbox(state="paused")] == [[]]
    assert [item["question"] for item in ok(acme.olle.get("/investigations"))["items"]] == ["Is line 3 for P-18?"]
    assert refusal(resumes(acme.anna, invoice)) == (409, "investigation-not-answered")
    assert refusal(on_investigation(acme.anna, invoice, "response", response="Yes")) == (403, "not-the-investigator")

    ok(on_investigation(acme.olle, invoice, "response", response="Yes"))
    assert refusal(on_investigation(acme.olle, invoice, "response", response="No")) == (409, "investigation-not-open")
    assert refusal(resumes(acme.olle, invoice)) == (403, "not-your-investigation")
    ok(resumes(acme.anna, invoice))

    assert refusal(acme.anna.tries_to_approve(page_left_open)) == (412, "stale-version")
    acme.anna.approves(invoice)
    assert event_types(acme, invoice)[2:5] == ["paused", "investigation-answered", "resumed"]


def test_an_investigator_gains_sight_and_no_vote(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    task = acme.anna.task_for(invoice)
    ok(asks(acme.anna, invoice, acme.carl), 201)

    assert ok(acme.carl.get(invoice.path))["workflow"]["allowedActions"] == ["RESPOND", "REASSIGN_INVESTIGATION"]
    assert refusal(acme.carl.tries_to_approve(task)) == (403, "not-your-task")


def test_an_absent_investigator_freezes_nothing(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    ok(asks(acme.anna, invoice, acme.olle), 201)
    acme.changes("olle", status="SUSPENDED")

    listed = blocked(acme.wanda)[invoice.workflow_id]
    assert listed["reason"] == "INVESTIGATOR_INACTIVE"
    assert [remedy["action"] for remedy in listed["remedies"]][:2] == [
        "REASSIGN_INVESTIGATION",
        "WITHDRAW_INVESTIGATION",
    ]

    ok(on_investigation(acme.wanda, invoice, "reassign", investigatorMembershipId=acme.sam.id, reason="Olle is away."))
    assert blocked(acme.wanda) == {}
    assert (
        ok(on_investigation(acme.anna, invoice, "withdraw", reason="Found it myself."))["investigationState"]
        == "CANCELLED"
    )
    assert invoice.state == "IN_REVIEW"


def test_only_an_active_other_person_can_be_asked(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))

    for nobody in (acme.anna, acme.erp):
        assert pointers(asks(acme.anna, invoice, nobody)) == {"/investigatorMembershipId"}
    assert refusal(asks(acme.fia, invoice, acme.sam)) == (409, "task-not-actionable")


def test_cancelling_the_run_closes_its_investigation_and_keeps_the_question(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    case = ok(asks(acme.anna, invoice, acme.olle), 201)["investigationId"]

    ok(on_run(acme.erp, invoice, "cancel", reason="Sent by mistake."))

    assert [row.state for row in acme.rows("workflow_investigations")] == ["CANCELLED"]
    assert refusal(on_run(acme.anna, invoice, "resume", investigationId=case)) == (409, "investigation-not-open")
    comments = ok(acme.anna.get(f"/workflows/{invoice.workflow_id}/comments"))["items"]
    assert [comment["body"] for comment in comments] == ["Is line 3 for P-18?", "Sent by mistake."]


def test_a_pause_stops_a_deadline_that_counts_from_activation(acme, clock):
    clock.freeze()
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    due = datetime.fromisoformat(acme.anna.task_for(invoice)["dueAt"])
    ok(asks(acme.anna, invoice, acme.olle), 201)
    clock.advance(hours=30)

    ok(on_investigation(acme.anna, invoice, "withdraw", reason="No need."))

    assert datetime.fromisoformat(acme.anna.task_for(invoice)["dueAt"]) == due + timedelta(hours=30)


def test_a_comment_moves_no_tag_and_a_restricted_one_stays_with_admins_and_auditors(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    path = f"/workflows/{invoice.workflow_id}"

    ok(acme.anna.post(f"{path}/comments", {"body": "Looks fine."}), 201)
    ok(acme.wanda.post(f"{path}/comments", {"body": "Check this supplier.", "visibility": "ADMIN_AND_AUDIT"}), 201)

    assert invoice.workflow["version"] == 0
    assert refusal(acme.anna.post(f"{path}/comments", {"body": "x", "visibility": "ADMIN_AND_AUDIT"}))[0] == 403
    for route in ("comments", "history"):
        assert "Looks fine." in acme.anna.get(f"{path}/{route}").text
        assert "Check this supplier." not in acme.anna.get(f"{path}/{route}").text
        assert "Check this supplier." in acme.audrey.get(f"{path}/{route}").text


def test_a_question_from_a_delegate_whose_delegation_has_ended_is_listed_once_it_is_answered(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    delegation = ok(delegates(acme.anna, acme.carl), 201)
    ok(asks(acme.carl, invoice, acme.olle), 201)
    ok(on_investigation(acme.olle, invoice, "response", response="Yes"))
    assert blocked(acme.wanda) == {}

    ok(revokes(acme.anna, delegation), 204)

    assert resumes(acme.carl, invoice).status_code == 404
    listed = blocked(acme.wanda)[invoice.workflow_id]
    assert (listed["reason"], listed["remedies"][0]["action"]) == ("OPENER_INACTIVE", "RESUME")
    ok(resumes(acme.wanda, invoice))
