from typing import Annotated, Literal
from uuid import UUID

from fastapi import Query, Response

from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Routes, WorkflowId
from app.api.views.blocked import Remedy, remedies
from app.api.views.inbox import DocumentBrief, document_brief
from app.api.views.workflows import StepRef, WorkflowView, step_ref, workflow_view
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.model import WorkflowState
from app.execution.service import sight
from app.kernel.actor import Actor, Scope
from app.kernel.model import Instant, Model
from app.queries.obstacles import ObstacleView, obstacle_views
from app.queries.workflows import Listed, live_runs

routes = Routes("Workflows")


class WorkflowParameters(Paging):
    blocked: Literal["true", "false"] | None = None
    """Runs that cannot be finished by the people they wait for."""
    outdated: Literal["true", "false"] | None = None
    """Runs whose template version is no longer live."""


class ListedWorkflow(Model):
    """An administrator without a restricted document's clearance gets only `workflowId`, `blocked` and `reason`."""

    workflow_id: UUID
    blocked: bool
    reason: str | None
    """The code of the first obstacle."""
    obstacles: list[ObstacleView] = []
    remedies: list[Remedy] = []
    document_id: UUID | None = None
    document: DocumentBrief | None = None
    state: WorkflowState | None = None
    active_step: StepRef | None = None
    outdated: bool | None = None
    submitted_at: Instant | None = None
    etag: str | None = None


def _listed(listed: Listed) -> ListedWorkflow:
    run, obstacles = listed.run, listed.obstacles
    bare = ListedWorkflow(
        workflow_id=run.workflow.id, blocked=bool(obstacles), reason=obstacles[0].code if obstacles else None
    )
    if not listed.seen:
        return bare
    return bare.model_copy(
        update={
            "obstacles": obstacle_views(obstacles),
            "remedies": remedies(run, obstacles),
            "document_id": run.document.id,
            "document": document_brief(run),
            "state": WorkflowState(run.workflow.state),
            "active_step": step_ref(run.active_step),
            "outdated": listed.outdated,
            "submitted_at": run.workflow.submitted_at,
            "etag": str(run.workflow.tag),
        }
    )


@routes.query("/workflows/{workflowId}", Scope.READ, response=WorkflowView)
def get_workflow(call: CurrentCall, workflow_id: WorkflowId) -> Response:
    """A run with its steps, its tasks and the snapshot that explains them."""

    def query(tx: Tx, actor: Actor) -> Reply:
        run, seen = sight.read_run(tx, actor, workflow_id, "WORKFLOW")
        return reply(workflow_view(tx, actor, run, seen), tag=run.workflow.tag)

    return call.read(query)


@routes.query("/workflows", Scope.READ, Scope.ADMIN, response=Page[ListedWorkflow])
def list_workflows(call: CurrentCall, parameters: Annotated[WorkflowParameters, Query()]) -> Response:
    """The live runs you can see, oldest first. A page can be short, or empty, and still have a next one."""
    blocked, outdated = (
        None if value is None else value == "true" for value in (parameters.blocked, parameters.outdated)
    )

    def query(tx: Tx, actor: Actor) -> Page[ListedWorkflow]:
        pager = call.pager(tx, actor, parameters)
        found, last = live_runs(tx, actor, pager.after_id, pager.limit, blocked=blocked, outdated=outdated)
        return Page[ListedWorkflow](items=list(map(_listed, found)), next_cursor=pager.cursor(last))

    return call.read(query)
