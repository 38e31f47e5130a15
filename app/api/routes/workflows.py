from typing import Annotated
from uuid import UUID

from fastapi import Query, Response

from app.api.call import CurrentCall, reply
from app.api.paging import Paging
from app.api.routing import Routes, WorkflowId
from app.api.views.workflows import WorkflowView, workflow_view
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.service import runs
from app.kernel.actor import Actor, Scope
from app.kernel.canonical import Json, labelled
from app.kernel.model import Instant, Model
from app.queries import history

routes = Routes("Workflows")


class HistoryActor(Model):
    display_name: str
    membership_id: UUID | None


class HistoryEvent(Model):
    sequence: int
    """Rises within the document. Entries about its drafts and other runs leave gaps."""
    type: str
    occurred_at: Instant
    actor: HistoryActor
    facts: Json


class History(Model):
    workflow_id: UUID
    document_version_no: int
    snapshot_hash: str
    events: list[HistoryEvent]
    next_cursor: str | None


@routes.query("/workflows/{workflowId}", Scope.READ, response=WorkflowView)
def get_workflow(call: CurrentCall, workflow_id: WorkflowId) -> Response:
    """A run with its steps, its tasks and the snapshot that explains them."""

    def query(tx: Tx, actor: Actor) -> Reply:
        run, _ = runs.read(tx, actor, workflow_id, "WORKFLOW")
        return reply(workflow_view(run, actor, runs.world(tx)), tag=run.workflow.tag)

    return call.read(query)


@routes.query("/workflows/{workflowId}/history", Scope.READ, response=History)
def get_workflow_history(call: CurrentCall, workflow_id: WorkflowId, paging: Annotated[Paging, Query()]) -> Response:
    """What has happened in a run, oldest first, without what only auditors may see."""

    def query(tx: Tx, actor: Actor) -> History:
        run, sight = runs.read(tx, actor, workflow_id, "HISTORY")
        pager = call.pager(tx, actor, paging)
        found, cursor = pager.cut(
            history.of_run(tx, run, sight, pager.after or 0, pager.limit + 1), lambda each: each.sequence
        )
        events = [
            HistoryEvent(
                sequence=each.sequence,
                type=each.type,
                occurred_at=each.occurred_at,
                actor=HistoryActor(display_name=each.actor_name or "Attestary", membership_id=each.actor_id),
                facts=each.facts,
            )
            for each in found
        ]
        return History(
            workflow_id=workflow_id,
            document_version_no=run.snapshot.document.version_no,
            snapshot_hash=labelled(run.workflow.snapshot_sha256),
            events=events,
            next_cursor=cursor,
        )

    return call.read(query)
