from collections import Counter
from functools import partial

import pytest

from app.commands.jobs import document_jobs
from app.db import jobs
from app.db.tx import PLATFORM
from app.execution.service.runs import STEP_TIMER
from tests.support.company import Company, ok, refusal
from tests.support.lifecycle import (
    asks,
    delegates,
    happenings,
    on_investigation,
    operator,
    override_request,
    revokes,
    run_timers,
)
from tests.support.policies import invoice_of, role, step, template
from tests.support.races import document_lock, race, table_lock
from tests.support.stored import event_types

STARTED = ["submitted", "step-activated"]


def under_review(company, *steps):
    company.publishes(template(*steps))
    return company.sam.submits(invoice_of("100.00 SEK"))


def in_order(document, *requests):
    return race(document.reader.company.deployment, document_lock(document), *requests, in_order=True)


def approving(person, document):
    return partial(person.tries_to_approve, person.task_for(document))


def decisions(company):
    refs = {member_id: ref for ref, member_id in company.membership_ids().items()}
    rows = company.rows("workflow_decisions", "true order by id")
    return [(refs[str(row.actor_membership_id)], row.decision_type) for row in rows]


def runs(company):
    return [(row.state, row.version) for row in company.rows("workflow_instances", "true order by run_no")]


def tasks(document):
    return [(task["memberRef"], task["state"]) for task in document.workflow["tasks"]]


@pytest.fixture
def answered(company):
    """An invoice whose question is answered, a request to resume it, and one to cancel it."""
    invoice = under_review(company, step("only", "anna", deadline={"basis": "ACTIVATED_AT", "after": "P2D"}))
    case = ok(asks(company.anna, invoice, company.olle), 201)["investigationId"]
    tag = ok(on_investigation(company.olle, invoice, "response", response="Yes."))["etag"]
    run = f"/workflows/{invoice.workflow_id}"
    return (
        invoice,
        partial(company.anna.post, f"{run}/resume", {"investigationId": case}, etag=tag),
        partial(company.sam.post, f"{run}/cancel", {"reason": "Sent by mistake."}, etag=tag),
    )


def test_a_cancellation_that_waited_for_a_resume_is_stale(company, answered):
    invoice, resume, cancel = answered

    resumed, late = in_order(invoice, resume, cancel)

    assert (ok(resumed)["workflowState"], refusal(late)) == ("IN_REVIEW", (412, "stale-version"))
    assert resumed.headers["etag"] == late.headers["etag"] == '"workflow:3"'
    assert (runs(company), invoice.state, tasks(invoice)) == ([("IN_REVIEW", 3)], "IN_REVIEW", [("anna", "ACTIONABLE")])
    assert [row.state for table in ("workflow_investigations", "jobs") for row in company.rows(table)] == [
        "RESUMED",
        "WAITING",
    ]
    assert decisions(company) == [("anna", "PAUSE_FOR_INVESTIGATION"), ("anna", "RESUME")]
    assert event_types(company, invoice) == [*STARTED, "paused", "investigation-answered", "resumed"]


def test_a_resume_that_waited_for_a_cancellation_revives_nothing(company, answered):
    invoice, resume, cancel = answered

    cancelled, late = in_order(invoice, cancel, resume)

    assert (ok(cancelled)["workflowVersion"], refusal(late)) == (3, (409, "investigation-not-open"))
    assert (runs(company), invoice.state, tasks(invoice)) == ([("CANCELLED", 3)], "CANCELLED", [("anna", "CANCELLED")])
    assert [row.state for table in ("workflow_investigations", "jobs") for row in company.rows(table)] == [
        "CANCELLED",
        "CANCELLED",
    ]
    assert decisions(company) == [("anna", "PAUSE_FOR_INVESTIGATION"), ("sam", "CANCEL")]
    assert event_types(company, invoice) == [*STARTED, "paused", "investigation-answered", "cancelled"]


@pytest.fixture
def lent(company):
    """An invoice of Anna's, her delegate's request to approve it, and her request to revoke the delegation."""
    invoice = under_review(company, step("only", "anna"))
    delegation = ok(delegates(company.anna, company.carl), 201)
    return invoice, approving(company.carl, invoice), partial(revokes, company.anna, delegation)


def test_a_revocation_waits_for_the_approval_that_relies_on_the_delegation(company, lent):
    invoice, approve, revoke = lent

    approved, revoked = in_order(invoice, approve, revoke)

    assert (ok(approved)["workflowState"], revoked.status_code) == ("APPROVED", 204)
    (decision,), (delegation,) = company.rows("workflow_decisions"), company.rows("delegations")
    assert (decisions(company), str(decision.acting_for_membership_id)) == ([("carl", "APPROVE")], company.anna.id)
    assert decision.decided_at <= delegation.revoked_at
    assert (runs(company), delegation.version) == ([("APPROVED", 1)], 1)
    assert event_types(company, invoice) == [*STARTED, "task-decided", "approved"]


def test_an_approval_that_waited_for_a_revocation_finds_no_task(company, deployment, lent):
    invoice, approve, revoke = lent

    revoked, late = race(deployment, table_lock("delegations"), revoke, approve, in_order=True)

    assert (revoked.status_code, revoked.headers["etag"], refusal(late)) == (204, '"delegation:1"', (404, "not-found"))
    assert [(row.version, row.revoked_at is not None) for row in company.rows("delegations")] == [(1, True)]
    assert (runs(company), tasks(invoice), decisions(company)) == ([("IN_REVIEW", 0)], [("anna", "ACTIONABLE")], [])
    assert event_types(company, invoice) == STARTED


def overriding(company, document):
    otto = operator(company)
    path = f"/workflows/{document.workflow_id}/override-approval"
    return partial(otto.post, path, override_request(otto, document), etag='"workflow:0"')


def test_an_approval_that_waited_for_an_override_is_not_recorded(company):
    invoice = under_review(company, step("first", "anna"), step("second", "bo"))

    overridden, late = in_order(invoice, overriding(company, invoice), approving(company.anna, invoice))

    assert (ok(overridden)["bypassedTaskCount"], refusal(late)) == (2, (409, "task-not-actionable"))
    assert (runs(company), tasks(invoice)) == ([("APPROVED", 1)], [("anna", "CANCELLED"), ("bo", "CANCELLED")])
    assert decisions(company) == [("otto", "OVERRIDE_APPROVE")]
    assert [row.state for row in company.rows("workflow_overrides")] == ["AWAITING_REVIEW"]
    assert event_types(company, invoice) == [*STARTED, "overridden", "approved"]


@pytest.mark.parametrize(
    ("approvers", "refused", "state", "event"),
    [
        (["anna", "bo"], (409, "wrong-task-list"), "IN_REVIEW", "step-activated"),
        (["anna"], (404, "not-found"), "APPROVED", "approved"),
    ],
    ids=["of an early step", "of the last step"],
)
def test_an_override_that_waited_for_an_approval_keeps_its_proof(company, approvers, refused, state, event):
    invoice = under_review(company, *(step(ref, ref) for ref in approvers))

    approved, late = in_order(invoice, approving(company.anna, invoice), overriding(company, invoice))

    assert (ok(approved)["workflowState"], refusal(late)) == (state, refused)
    assert (runs(company), decisions(company)) == ([(state, 1)], [("anna", "APPROVE")])
    assert company.rows("workflow_overrides") == []
    assert [row.used_at for row in company.rows("step_up_proofs")] == [None]
    assert event_types(company, invoice) == [*STARTED, "task-decided", event]


def approving_and_correcting(company, mode):
    invoice = under_review(company, step("finance", "fia", "filip", mode=mode, correctableFields=["projectRef"]))
    task, body = invoice.task_of("fia"), {"content": invoice.read()["content"] | {"projectRef": "P-18"}}
    correct = partial(
        company.fia.post, f"/tasks/{task['taskId']}/corrections", body | {"reason": "Miscoded."}, etag=task["etag"]
    )
    return invoice, approving(company.filip, invoice), correct


def test_an_approval_that_waited_for_a_correction_approves_neither_version(company):
    invoice, approve, correct = approving_and_correcting(company, "ANY_OF")

    corrected, late = in_order(invoice, correct, approve)

    assert (ok(corrected, 201)["documentVersionNo"], refusal(late)) == (2, (409, "task-not-actionable"))
    assert (runs(company), decisions(company)) == ([("SUPERSEDED", 1), ("IN_REVIEW", 0)], [])
    assert Counter(row.state for row in company.rows("workflow_task_snapshots")) == {"CANCELLED": 2, "ACTIONABLE": 2}
    assert event_types(company, invoice) == [*STARTED, "superseded", *STARTED]


def test_a_correction_that_waited_for_the_last_approval_changes_nothing(company):
    invoice, approve, correct = approving_and_correcting(company, "ANY_OF")

    approved, late = in_order(invoice, approve, correct)

    assert (ok(approved)["workflowState"], refusal(late)) == ("APPROVED", (409, "task-not-actionable"))
    assert (runs(company), decisions(company)) == ([("APPROVED", 1)], [("filip", "APPROVE")])
    assert (len(company.rows("document_versions")), "projectRef" in invoice.read()["content"]) == (1, False)
    assert event_types(company, invoice) == [*STARTED, "task-decided", "approved"]


def test_an_approval_just_before_a_correction_does_not_count_for_the_new_version(company):
    invoice, approve, correct = approving_and_correcting(company, "ALL_OF")

    approved, corrected = in_order(invoice, approve, correct)

    assert (ok(approved)["workflowVersion"], ok(corrected, 201)["documentVersionNo"]) == (1, 2)
    assert (runs(company), decisions(company)) == ([("SUPERSEDED", 2), ("IN_REVIEW", 0)], [("filip", "APPROVE")])
    assert invoice.waiting_for == ["fia", "filip"]
    assert event_types(company, invoice) == [*STARTED, "task-decided", "superseded", *STARTED]


@pytest.mark.parametrize("first", ["stalled", "successor"])
def test_two_workers_on_one_escalation_carry_it_out_once(own_deployment, first):
    """A second worker gets the job only when the first has outlasted its lease, and then both are running it."""
    company = Company(own_deployment)
    escalation = [{"after": "PT4H", "action": "ADD_APPROVER", "to": role("finance-approver")}]
    invoice = under_review(company, step("only", "anna", escalation=escalation))

    with own_deployment.database("worker") as db:

        def claim():
            return db.run(PLATFORM, lambda tx: jobs.claim(tx, {STEP_TIMER: 10}))

        def work(job):
            try:
                document_jobs()[STEP_TIMER](db, job)
            except jobs.LeaseLost:
                return "lease lost"
            return "done"

        own_deployment.clock.advance(hours=4)
        (stalled,) = claim()
        assert claim() == []
        own_deployment.clock.advance(seconds=jobs.LEASE.total_seconds())
        (successor,) = claim()
        order = [stalled, successor] if first == "stalled" else [successor, stalled]

        results = in_order(invoice, *(partial(work, job) for job in order))

    assert [results[order.index(job)] for job in (stalled, successor)] == ["lease lost", "done"]
    run_timers(own_deployment)
    assert (runs(company), len(invoice.waiting_for)) == ([("IN_REVIEW", 1)], 2)
    assert [(row.state, row.attempt_count) for row in company.rows("jobs")] == [("DONE", 2)]
    assert len(happenings(invoice, "STEP_ESCALATED")) == 1
    assert event_types(company, invoice) == [*STARTED, "approver-added", "escalated"]
