import pytest

from tests.support.company import ok, pointers, refusal
from tests.support.policies import invoice_of
from tests.support.stored import event_types, nothing_stored


@pytest.fixture
def invoice(acme):
    return acme.erp.submits(invoice_of("18750.00 SEK"))


def test_a_rejection_cancels_every_open_and_pending_task(acme, invoice):
    acme.anna.approves(invoice)

    acme.bo.rejects(invoice)

    run = invoice.workflow
    assert (invoice.state, run["state"], run["activeStep"]) == ("REJECTED", "REJECTED", None)
    assert {task["memberRef"]: task["state"] for task in run["tasks"]} == {
        "anna": "APPROVED",
        "bo": "REJECTED",
        "fia": "CANCELLED",
        "filip": "CANCELLED",
    }
    assert event_types(acme, invoice)[-1] == "rejected"
    assert acme.events(invoice)[-1]["outcome"]["disposition"] == "RETURN"


def test_a_rejection_needs_three_characters_of_comment(acme, invoice):
    task = acme.anna.task_for(invoice)

    with nothing_stored(acme):
        for comment in (None, "", "no", "  no \n"):
            assert pointers(acme.anna.tries_to_reject(task, comment=comment)) == {"/comment"}
        assert pointers(acme.anna.tries_to_reject(task, disposition="MAYBE")) == {"/disposition"}
    ok(acme.anna.tries_to_reject(task, comment="Why"))


def test_a_resubmission_is_a_linked_run_in_which_approvals_start_again(acme, invoice):
    acme.anna.approves(invoice)
    acme.bo.rejects(invoice)
    first = invoice.workflow
    sealed = ok(acme.erp.get(f"{invoice.path}/versions/1"))

    answer = invoice.resubmit(grossAmount="12000.00")

    second = invoice.workflow
    assert (answer["documentVersionNo"], answer["version"], invoice.state) == (2, 0, "IN_REVIEW")
    assert (second["priorWorkflowId"], invoice.waiting_for) == (first["workflowId"], ["anna"])
    assert second["documentVersionId"] != first["documentVersionId"]
    assert ok(acme.erp.get(f"{invoice.path}/versions/1")) == sealed
    earlier = ok(acme.erp.get(f"/workflows/{first['workflowId']}"))
    assert [earlier[name] for name in ("state", "version", "tasks")] == ["REJECTED", 2, first["tasks"]]
    numbers = [(each["document"]["eventSequence"], each["aggregate"]["eventSequence"]) for each in acme.events(invoice)]
    assert numbers == [(1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (7, 1), (8, 2)]


def test_a_rejected_version_cannot_be_submitted_again_as_it_is(acme, invoice):
    acme.anna.rejects(invoice)

    assert refusal(invoice.tries_to_submit()) == (409, "already-submitted")


def test_a_task_of_the_rejected_run_decides_nothing_in_the_next(acme, invoice):
    page_left_open = acme.anna.task_for(invoice)
    acme.anna.rejects(invoice)
    invoice.resubmit(projectRef="p-1")

    assert refusal(acme.anna.tries_to_approve(page_left_open)) == (409, "task-not-actionable")


def test_a_final_rejection_ends_drafts_and_submissions(acme):
    body = invoice_of("100.00 SEK")
    invoice = acme.erp.submits(body)

    answer = acme.anna.rejects(invoice, disposition="FINAL")

    assert answer["resubmission"]["allowed"] is False
    assert refusal(invoice.tries_to_edit(projectRef="p-1")) == (409, "finally-rejected")
    assert refusal(invoice.tries_to_submit()) == (409, "finally-rejected")
    assert invoice.read()["workflow"]["canEdit"] is False
    assert ok(acme.erp.tries_to_submit(body))["state"] == "REJECTED"
    assert len(acme.rows("workflow_instances")) == 1
