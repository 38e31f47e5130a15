from typing import Annotated
from uuid import UUID

from fastapi import Response

from app.api.call import CurrentCall, shaped_like
from app.api.routes.documents import ROUTING_REFUSALS
from app.api.routing import Reasoned, Routes, TaskId, WorkflowId
from app.api.views.common import WorkflowMoved, moved, run_reply
from app.api.views.documents import ContentJson
from app.api.views.workflows import StepRef, step_ref
from app.authz.errors import ELIGIBILITY_REFUSALS, HumansOnly, OwnDocument
from app.compiler.errors import CannotRoute
from app.compiler.model import Plan
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution import errors
from app.execution.model import Run, TaskState
from app.execution.service import restart, sight
from app.intake.rules.differences import Difference
from app.kernel.actor import Actor, Scope
from app.kernel.canonical import Json
from app.kernel.model import Model

routes = Routes("Corrections and migration")

PlanJson = Annotated[Json, shaped_like(Plan)]
_MIGRATING = (errors.WorkflowEnded, OwnDocument, HumansOnly)


class Correct(Reasoned):
    content: ContentJson
    """The document's whole content, with the corrections made."""


class Restarted(WorkflowMoved):
    """The workflow is the one that is live afterwards."""

    superseded_workflow_id: UUID | None
    document_version_no: int
    active_step: StepRef | None


class Corrected(Restarted):
    material: bool
    changes: list[Difference]


class Refused(Model):
    code: str
    detail: str


class MigrationPreview(Model):
    etag: str
    current: PlanJson
    proposed: PlanJson | None
    refusal: Refused | None
    """Why today's policy cannot route the document. Migrating would then be refused."""
    approvals_to_repeat: list[UUID]
    """The tasks whose approvals would no longer count."""


def _restarted(old: Run, new: Run) -> Restarted:
    return Restarted(
        **moved(new),
        superseded_workflow_id=None if new is old else old.workflow.id,
        document_version_no=new.snapshot.document.version_no,
        active_step=step_ref(new.active_step),
    )


def _plan(plan: Plan) -> Json:
    return plan.model_dump(mode="json", exclude_none=True, include=set(Plan.model_fields))


@routes.command(
    "POST",
    "/tasks/{taskId}/corrections",
    Scope.DECIDE,
    status=201,
    if_match=("workflow", "task"),
    response=Corrected,
    refusals=[
        errors.NotYourTask,
        errors.TaskNotActionable,
        errors.WorkflowPaused,
        errors.FieldNotCorrectable,
        *ELIGIBILITY_REFUSALS,
        *ROUTING_REFUSALS,
    ],
)
def correct_document(call: CurrentCall, task_id: TaskId, body: Correct) -> Response:
    """Correct the fields that your step may. A material correction seals a new version, and approvals restart."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        done = restart.correct(tx, actor, run, task_id, call.tag, body.content, body.reason)
        view = Corrected(**dict(_restarted(run, done.run)), material=done.run is not run, changes=done.changes)
        return run_reply(done.run, view, 201, call.link(f"/workflows/{done.run.workflow.id}"))

    return call.write_on_task(task_id, act)


@routes.query("/workflows/{workflowId}/migration", Scope.ADMIN, response=MigrationPreview, refusals=_MIGRATING)
def preview_migration(call: CurrentCall, workflow_id: WorkflowId) -> Response:
    """The plan this run has, and the one today's policy and people would give it. Nothing is stored."""

    def query(tx: Tx, actor: Actor) -> MigrationPreview:
        run, _ = sight.read_run(tx, actor, workflow_id, "MIGRATION")
        try:
            proposed, refusal = _plan(restart.preview_migration(tx, actor, run)), None
        except CannotRoute as cause:
            proposed, refusal = None, Refused(code=cause.code, detail=cause.detail)
        approved = [task.id for task in run.tasks.values() if task.state == TaskState.APPROVED]
        return MigrationPreview(
            etag=str(run.workflow.tag),
            current=_plan(run.snapshot),
            proposed=proposed,
            refusal=refusal,
            approvals_to_repeat=approved,
        )

    return call.read(query)


@routes.command(
    "POST",
    "/workflows/{workflowId}/migrate",
    Scope.ADMIN,
    status=201,
    if_match=("workflow",),
    response=Restarted,
    refusals=[*_MIGRATING, *ROUTING_REFUSALS],
)
def migrate_workflow(call: CurrentCall, workflow_id: WorkflowId, body: Reasoned) -> Response:
    """Supersede a live run with one compiled from today's policy and people, for the same sealed version."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        new = restart.migrate(tx, actor, run, call.tag, body.reason)
        return run_reply(new, _restarted(run, new), 201, call.link(f"/workflows/{new.workflow.id}"))

    return call.write_on(lambda tx, actor: sight.lock_run(tx, actor, workflow_id), act)
