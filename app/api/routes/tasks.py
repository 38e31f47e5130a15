from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from fastapi import Query, Response
from pydantic import StringConstraints

from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Routes, TaskId
from app.api.views.inbox import InboxItem, inbox_item
from app.api.views.workflows import StepRef, step_ref
from app.authz.errors import ELIGIBILITY_REFUSALS
from app.compiler.errors import PreconditionUnmet
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.service import current as directory
from app.execution import errors
from app.execution.model import Decision, Run, TaskState, WorkflowState
from app.execution.rules.decide import Disposition, Verdict
from app.execution.service import decide, runs
from app.kernel.actor import Actor, Scope
from app.kernel.model import Code, Model
from app.kernel.refusal import Refusal
from app.queries import inbox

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


class InboxParameters(Paging):
    state: inbox.State = "actionable"
    """`blocked` tasks are yours, but you may no longer decide them."""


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


class Decided(Model):
    decision_id: UUID
    task_state: TaskState
    task_version: int
    workflow_state: WorkflowState
    workflow_version: int
    etag: str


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
    task, workflow = run.tasks[task_id], run.workflow
    return {
        "decision_id": decision.id,
        "task_state": task.state,
        "task_version": task.version,
        "workflow_state": workflow.state,
        "workflow_version": workflow.version,
        "etag": str(workflow.tag),
    }


@routes.command(
    "POST",
    "/tasks/{taskId}/approve",
    Scope.DECIDE,
    if_match=TAGS,
    response=Approved,
    refusals=[*_REFUSALS, PreconditionUnmet],
)
def approve_task(call: CurrentCall, task_id: TaskId, body: Approve) -> Response:
    """Approve. The workflow's tag is strict; the task's does not move when a colleague approves."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        decision = decide.approve(
            tx, actor, run, Verdict(task_id, call.tag, body.comment, body.acting_under_delegation_id)
        )
        view = Approved(**_decided(run, task_id, decision), next_step=step_ref(run.active_step))
        return reply(view, tag=run.workflow.tag, document_id=run.document.id)

    return call.write_on(lambda tx, actor: runs.lock_by_task(tx, actor, task_id), act)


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
        return reply(view, tag=run.workflow.tag, document_id=run.document.id)

    return call.write_on(lambda tx, actor: runs.lock_by_task(tx, actor, task_id), act)


@routes.query("/inbox", Scope.READ, response=Page[InboxItem])
def get_inbox(call: CurrentCall, parameters: Annotated[InboxParameters, Query()]) -> Response:
    """Your open tasks, earliest deadline first and those without one last."""

    def query(tx: Tx, actor: Actor) -> Page[InboxItem]:
        pager = call.pager(tx, actor, parameters)
        after = pager.after and (datetime.fromisoformat(pager.after[0]), UUID(pager.after[1]))
        items, last = inbox.inbox(tx, actor, parameters.state, after, pager.limit)
        return Page[InboxItem](
            items=[inbox_item(item, directory.roster(tx)) for item in items], next_cursor=pager.cursor(last)
        )

    return call.read(query)
