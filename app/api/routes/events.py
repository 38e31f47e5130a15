from typing import Annotated
from uuid import UUID

from fastapi import Query, Response
from pydantic import ConfigDict, Field
from pydantic_core import to_json

from app.api.call import CurrentCall
from app.api.paging import Parameters
from app.api.routing import DocumentId, Routes
from app.db.idempotency import Reply
from app.kernel.actor import Scope
from app.kernel.model import Instant, Model
from app.outbox.errors import EpochChanged
from app.outbox.model import Page
from app.outbox.service import feed
from app.queries import document_events

routes = Routes("Events")


class FeedParameters(Parameters):
    after: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The `next` of the page before, or 0 for the start."""
    limit: Annotated[int, Field(ge=1, le=200)] = 100
    epoch: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """The `streamEpoch` that `after` was read in. Send it, or a restore from backup goes unnoticed."""


class SequenceParameters(Parameters):
    after: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The last `document.eventSequence` that you have."""
    limit: Annotated[int, Field(ge=1, le=200)] = 100


class EventAggregate(Model):
    type: str
    id: UUID
    version: int
    event_sequence: int
    """Counts from 1 within the aggregate."""


class EventDocument(Model):
    id: UUID
    version_id: UUID
    type: str
    external_system: str
    external_ref: str
    event_sequence: int
    """Counts from 1 across all the document's workflows."""


class FeedEvent(Model):
    """The envelope that Kafka carries, with its position. Each type of event adds members of its own."""

    model_config = ConfigDict(extra="allow")

    position: int
    event_id: UUID
    event_type: str
    event_version: int
    occurred_at: Instant
    tenant_id: UUID
    aggregate: EventAggregate
    document: EventDocument
    correlation_id: str
    """The X-Request-ID of the request that caused the event."""
    stream_epoch: int


class FeedPage(Model):
    items: list[FeedEvent]
    next: int
    """What to send as `after`. It stays the same when there is nothing new."""
    stream_epoch: int


def _as_stored(page: Page) -> Reply:
    # Through the model, an envelope written by a newer release could fail or lose members.
    return Reply(200, to_json({"items": page.items, "next": page.next, "streamEpoch": page.stream_epoch}))


@routes.query("/events", Scope.INTEGRATE, response=FeedPage, refusals=[EpochChanged])
def list_events(call: CurrentCall, parameters: Annotated[FeedParameters, Query()]) -> Response:
    """The tenant's events by position. Reading on from `next` never skips one. Needs `integration` tenant-wide."""
    after, limit = parameters.after, parameters.limit
    return call.read(lambda tx, actor: _as_stored(feed.read(tx, actor, after, limit, parameters.epoch)))


@routes.query("/documents/{documentId}/events", Scope.INTEGRATE, response=FeedPage)
def list_document_events(
    call: CurrentCall, document_id: DocumentId, parameters: Annotated[SequenceParameters, Query()]
) -> Response:
    """One document's events by `document.eventSequence`, for filling a gap. Needs `integration` tenant-wide."""
    after, limit = parameters.after, parameters.limit
    return call.read(lambda tx, actor: _as_stored(document_events.after_sequence(tx, actor, document_id, after, limit)))
