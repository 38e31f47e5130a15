"""Approving and rejecting a task."""

from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from app.authz.model import Grounds
from app.execution.model import Decision, Run, StepState, Task, TaskState, WorkflowState, World
from app.execution.rules import progress
from app.execution.rules.bulk import Batch, against_bulk
from app.execution.rules.standing import against_approving, require, require_tag, standing
from app.intake.model import DocumentState
from app.kernel.actor import Actor
from app.kernel.canonical import Json, labelled
from app.kernel.clock import rfc3339
from app.kernel.etag import Tag
from app.kernel.ids import new_id
from app.kernel.refusal import FieldError, Invalid

Disposition = Literal["RETURN", "FINAL"]
SHORTEST_REASON = 3


@dataclass(frozen=True, slots=True)
class Verdict:
    """What an approver sends."""

    task_id: UUID
    tag: Tag
    comment: str | None = None
    delegation_id: UUID | None = None
    reason_code: str | None = None
    disposition: Disposition | None = None
    # Set when the task is one of several that are decided together.
    batch: Batch | None = None


def approve(run: Run, actor: Actor, verdict: Verdict, world: World) -> Decision:
    task = run.tasks[verdict.task_id]
    grounds = _require_standing(run, task, actor, verdict, world)
    if refusal := against_approving(run, task):
        raise refusal
    if run.plan_of(run.step_of(task)).require_comment:
        _require_comment(verdict, 1, "This step needs a comment with each approval.")
    decision = _decide(run, task, actor, verdict, grounds, TaskState.APPROVED, world)
    progress.advance(run, world)
    return decision


def reject(run: Run, actor: Actor, verdict: Verdict, world: World) -> Decision:
    """A required approver's rejection ends the run. An optional one's is advice, and the run goes on."""
    task = run.tasks[verdict.task_id]
    grounds = _require_standing(run, task, actor, verdict, world)
    _require_comment(verdict, SHORTEST_REASON, f"Say why you reject it, in {SHORTEST_REASON} characters or more.")
    decision = _decide(run, task, actor, verdict, grounds, TaskState.REJECTED, world)
    if task.required:
        run.change_step(run.step_of(task), state=StepState.REJECTED, completed_at=world.now)
        progress.end(run, WorkflowState.REJECTED, DocumentState.REJECTED, world)
        run.change_document(finally_rejected=verdict.disposition == "FINAL")
        run.note("WORKFLOW_REJECTED", disposition=verdict.disposition)
        outcome = {"disposition": verdict.disposition, "rejectedAt": rfc3339(world.now)}
        reason = {} if run.document.clearance or not verdict.reason_code else {"reasonCode": verdict.reason_code}
        run.announce("rejected", outcome=outcome, **reason)
    return decision


def _require_standing(run: Run, task: Task, actor: Actor, verdict: Verdict, world: World) -> Grounds:
    grounds = require(standing(run, task, actor, world, verdict.delegation_id))
    if verdict.batch:
        require(against_bulk(run, task, verdict.batch, world))
    require_tag(run, task, verdict.tag)
    return grounds


def _require_comment(verdict: Verdict, shortest: int, message: str) -> None:
    if len((verdict.comment or "").strip()) < shortest:
        raise Invalid(errors=[FieldError("/comment", "comment-required", message)])


def _decide(
    run: Run, task: Task, actor: Actor, verdict: Verdict, grounds: Grounds, state: TaskState, world: World
) -> Decision:
    approved = state is TaskState.APPROVED
    text, lent = verdict.comment or "", grounds.delegation
    comment_id = run.comment(actor, "APPROVAL" if approved else "REJECTION", text, task) if text.strip() else None
    decision = Decision(
        id=new_id(),
        task_snapshot_id=task.id,
        actor_membership_id=actor.membership_id,
        decision_type="APPROVE" if approved else "REJECT",
        decided_at=world.now,
        acting_for_membership_id=lent.delegator_membership_id if lent else None,
        reason_code=verdict.reason_code,
        disposition=verdict.disposition,
        comment_id=comment_id,
    )
    run.record(decision, evidence(run, actor) | grounds.to_json() | {"inBulk": verdict.batch is not None})
    run.change_task(task, state=state, decided_at=world.now)
    run.note(
        f"TASK_{state}",
        task,
        decisionId=decision.id,
        required=task.required,
        actingUnderDelegation=lent is not None,
        delegationId=lent.delegation_id if lent else None,
        actingFor=progress.name_of(task, world) if lent else None,
        reasonCode=verdict.reason_code,
        commentId=comment_id,
    )
    told = {"id": str(task.id), "stepKey": run.step_of(task).step_key, "state": state, "decisionId": str(decision.id)}
    run.announce("task-decided", task=told)
    return decision


def record_act(
    run: Run,
    actor: Actor,
    kind: str,
    comment_id: UUID | None,
    world: World,
    reason_code: str | None = None,
    **grounds: object,
) -> Decision:
    """A decision about the run as a whole, such as pausing, cancelling or overriding it."""
    decision = Decision(
        new_id(), None, actor.membership_id, kind, world.now, reason_code=reason_code, comment_id=comment_id
    )
    return run.record(decision, evidence(run, actor) | grounds)


def evidence(run: Run, actor: Actor) -> Json:
    """What every decision's grounds hold: what was decided on, by whom, and how they had signed in."""
    identity = actor.identity
    return {
        "schemaVersion": "decision-grounds/1",
        "contentSha256": run.snapshot.document.content_sha256,
        "snapshotSha256": labelled(run.workflow.snapshot_sha256),
        "routingAmount": [part.to_json() for part in run.snapshot.document.routing_amount],
        "actor": {"memberRef": actor.ref, "displayName": actor.display_name},
        "authentication": {
            "issuer": identity.issuer,
            "subject": identity.subject,
            "acr": identity.acr,
            "steppedUp": identity.stepped_up,
            "authenticatedAt": identity.authenticated_at and rfc3339(identity.authenticated_at),
        },
    }
