from typing import Annotated, Any
from uuid import UUID

from fastapi import Response
from pydantic import StringConstraints

from app.api.call import CurrentCall
from app.api.routing import Routes, TaskId
from app.api.views.common import WorkflowMoved, moved, run_reply
from app.api.views.workflows import StepRef, step_ref
from app.authz.errors import ELIGIBILITY_REFUSALS
from app.compiler.errors import PreconditionUnmet
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution import errors
from app.execution.model import Decision, Run, TaskState
from app.execution.rules.decide import Disposition, Verdict
from app.execution.service import decide
from app.kernel.actor import Actor, Scope
from app.kernel.model import Code, Model
from app.kernel.refusal import Refusal

routes = Routes("Tasks")

TAGS = ("workflow", "task")
Comment = Annotated[str, StringConstraints(max_length=10_000)]
_REFUSALS: tuple[type[Refusal], ...] = (
    errors.NotYourTask,
    errors.NoSuchDelegation,
    errors.TaskNotActionable,
    errors.WorkflowPaused,
    *ELIGIBILITY_REFUSALS,
)


class Approve(Model):
    comment: Comment | None = None
    acting_under_delegation_id: UUID | None = None


class Reject(Model):
    comment: Comment
    """At least 3 characters."""
    reason_code: Code | None = None
    disposition: Disposition = "RETURN"
    """After FINAL the document takes no further version."""
    acting_under_delegation_id: UUID | None = None


class Decided(WorkflowMoved):
    decision_id: UUID
    task_state: TaskState
    task_version: int


class Approved(Decided):
    next_step: StepRef | None
    """The step that is active now; none once the workflow has ended."""


class Resubmission(Model):
    allowed: bool
    requires_new_document_version: bool


class Rejected(Decided):
    resubmission: Resubmission | None
    """None if the task was optional, so that the workflow goes on."""


def _decided(run: Run, task_id: UUID, decision: Decision) -> dict[str, Any]:
    task = run.tasks[task_id]
    return moved(run) | {"decision_id": decision.id, "task_state": task.state, "task_version": task.version}


@routes.command(
    "POST",
    "/tasks/{taskId}/approve",
    Scope.DECIDE,
    if_match=TAGS,
    response=Approved,
    refusals=[*_REFUSALS, PreconditionUnmet, errors.ProposalOutdated],
)
def approve_task(call: CurrentCall, task_id: TaskId, body: Approve) -> Response:
    """Approve. The workflow's tag is strict; the task's does not move when a colleague approves."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        decision = decide.approve(
            tx, actor, run, Verdict(task_id, call.tag, body.comment, body.acting_under_delegation_id)
        )
        view = Approved(**_decided(run, task_id, decision), next_step=step_ref(run.active_step))
        return run_reply(run, view)

    return call.write_on_task(task_id, act)


@routes.command("POST", "/tasks/{taskId}/reject", Scope.DECIDE, if_match=TAGS, response=Rejected, refusals=_REFUSALS)
def reject_task(call: CurrentCall, task_id: TaskId, body: Reject) -> Response:
    """Reject. A required approver's rejection ends the workflow and cancels its other tasks."""
    verdict = Verdict(
        task_id, call.tag, body.comment, body.acting_under_delegation_id, body.reason_code, body.disposition
    )

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        decision = decide.reject(tx, actor, run, verdict)
        again = not run.document.finally_rejected
        resubmission = (
            None if run.workflow.is_live else Resubmission(allowed=again, requires_new_document_version=again)
        )
        view = Rejected(**_decided(run, task_id, decision), resubmission=resubmission)
        return run_reply(run, view)

    return call.write_on_task(task_id, act)
