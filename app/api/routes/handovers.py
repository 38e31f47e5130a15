from uuid import UUID

from fastapi import Response

from app.api.call import CurrentCall
from app.api.routing import Reasoned, Routes, TaskId, WorkflowId
from app.api.views.common import WorkflowMoved, moved, run_reply
from app.authz.errors import HumansOnly, NotToYourself, OwnDocument
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution import errors
from app.execution.model import Run, Task, TaskState
from app.execution.rules import handover
from app.execution.service import runs, sight
from app.kernel.actor import Actor, Scope
from app.kernel.model import Key

routes = Routes("Tasks")

_REFUSALS = (errors.AlreadyInStep, errors.TargetNotEligible, NotToYourself, OwnDocument, HumansOnly)


class Reassign(Reasoned):
    to_membership_id: UUID


class AddApprover(Reasoned):
    membership_id: UUID
    step_key: Key | None = None
    """By default the active step."""


class TaskGiven(WorkflowMoved):
    task_id: UUID
    """The new task."""
    task_state: TaskState
    task_etag: str
    membership_id: UUID
    superseded_task_id: UUID | None


def _given(run: Run, task: Task, superseded: UUID | None = None) -> TaskGiven:
    return TaskGiven(
        **moved(run),
        task_id=task.id,
        task_state=TaskState(task.state),
        task_etag=str(task.tag),
        membership_id=task.assigned_membership_id,
        superseded_task_id=superseded,
    )


@routes.command(
    "POST",
    "/tasks/{taskId}/reassign",
    Scope.DECIDE,
    Scope.ADMIN,
    if_match=("workflow", "task"),
    response=TaskGiven,
    refusals=[*_REFUSALS, errors.NotYourTask, errors.TaskNotActionable],
)
def reassign_task(call: CurrentCall, task_id: TaskId, body: Reassign) -> Response:
    """Hand an open or pending task to someone who passes its limits, as its holder or as a `workflow-admin`."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        to = body.to_membership_id
        new = runs.apply(
            tx, actor, run, lambda world: handover.reassign(run, actor, task_id, call.tag, to, body.reason, world)
        )
        return run_reply(run, _given(run, new, task_id))

    return call.write_on_task(task_id, act)


@routes.command(
    "POST",
    "/workflows/{workflowId}/approvers",
    Scope.DECIDE,
    Scope.SUBMIT,
    Scope.ADMIN,
    status=201,
    if_match=("workflow",),
    response=TaskGiven,
    refusals=[*_REFUSALS, errors.NotAParticipant, errors.WorkflowEnded, errors.StepNotOpen],
)
def add_approver(call: CurrentCall, workflow_id: WorkflowId, body: AddApprover) -> Response:
    """Require one more approval in a step. It never stands in for those the policy asks for, and cannot be removed."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        new = runs.apply(
            tx,
            actor,
            run,
            lambda world: handover.add_approver(
                run, actor, call.tag, body.membership_id, body.step_key, body.reason, world
            ),
        )
        return run_reply(run, _given(run, new), 201)

    return call.write_on(lambda tx, actor: sight.lock_run(tx, actor, workflow_id), act)
