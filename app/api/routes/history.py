from typing import Annotated
from uuid import UUID

from fastapi import Header, Query, Response

from app.api.call import Call, CurrentCall
from app.api.paging import Paging
from app.api.routing import DocumentId, Routes, WorkflowId
from app.authz.model import Sight
from app.db.tx import Tx
from app.execution.service import runs, sight
from app.intake.model import Seen
from app.kernel.actor import Actor, Scope
from app.kernel.canonical import Json, labelled
from app.kernel.model import Instant, Model
from app.queries import sentences
from app.queries.history import history

routes = Routes("History")

AcceptLanguage = Annotated[str, Header(alias="Accept-Language", description="English or Swedish, for each `message`.")]


class HistoryActor(Model):
    display_name: str
    membership_id: UUID | None


class HistoryEvent(Model):
    sequence: int
    """Rises within the document. What is not shown leaves gaps."""
    type: str
    occurred_at: Instant
    workflow_id: UUID | None
    actor: HistoryActor
    message: str
    facts: Json


class History(Model):
    document_id: UUID
    language: sentences.Language
    events: list[HistoryEvent]
    next_cursor: str | None


class WorkflowHistory(History):
    workflow_id: UUID
    document_version_no: int
    snapshot_hash: str


def _history(
    call: Call, tx: Tx, actor: Actor, seen: Seen, workflow_id: UUID | None, paging: Paging, accepted: str
) -> History:
    pager, language = call.pager(tx, actor, paging), sentences.preferred(accepted)
    found, last = history(tx, actor, seen, workflow_id, pager.after, pager.limit)
    events = [
        HistoryEvent(
            sequence=each.sequence,
            type=each.type,
            occurred_at=each.occurred_at,
            workflow_id=each.workflow_id,
            actor=HistoryActor(display_name=each.actor_name or sentences.THE_PRODUCT, membership_id=each.actor_id),
            message=sentences.sentence(each, language),
            facts=each.facts,
        )
        for each in found
    ]
    return History(document_id=seen.document.id, language=language, events=events, next_cursor=pager.cursor(last))


@routes.query("/workflows/{workflowId}/history", Scope.READ, response=WorkflowHistory)
def get_workflow_history(
    call: CurrentCall, workflow_id: WorkflowId, paging: Annotated[Paging, Query()], accepted: AcceptLanguage = ""
) -> Response:
    """What has happened in a run, oldest first, without what only auditors may see."""

    def query(tx: Tx, actor: Actor) -> WorkflowHistory:
        run, seen = sight.read_run(tx, actor, workflow_id, "HISTORY")
        return WorkflowHistory(
            **dict(_history(call, tx, actor, Seen(run.document, seen), workflow_id, paging, accepted)),
            workflow_id=workflow_id,
            document_version_no=run.snapshot.document.version_no,
            snapshot_hash=labelled(run.workflow.snapshot_sha256),
        )

    return call.read(query)


@routes.query("/documents/{documentId}/history", Scope.READ, response=History)
def get_document_history(
    call: CurrentCall, document_id: DocumentId, paging: Annotated[Paging, Query()], accepted: AcceptLanguage = ""
) -> Response:
    """What has happened to a document across all its drafts and runs, oldest first."""

    def query(tx: Tx, actor: Actor) -> History:
        seen = sight.read_document(tx, actor, document_id, "HISTORY")
        # An employee sees the run that approved their payslip, and nothing before it.
        only = None if seen.sight is Sight.FULL else runs.latest(tx, seen.document)
        return _history(call, tx, actor, seen, only.workflow.id if only else None, paging, accepted)

    return call.read(query)
