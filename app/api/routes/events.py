from typing import Annotated
from uuid import UUID

from fastapi import Query, Response
from pydantic import ConfigDict, Field
from pydantic_core import to_json

from app.api.call import CurrentCall
from app.api.paging import Parameters
from app.api.routing import Routes
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.kernel.actor import Actor, Scope
from app.kernel.model import Instant, Model
from app.outbox.errors import EpochChanged
from app.outbox.service import feed

routes = Routes("Events")


class FeedParameters(Parameters):
    after: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The `next` of the page before, or 0 for the start."""
    limit: Annotated[int, Field(ge=1, le=200)] = 100
    epoch: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """The `streamEpoch` that `after` was read in. Send it, or a restore from backup goes unnoticed."""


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
    """The position to send as `after`. It stays the same when there is nothing new."""
    stream_epoch: int


@routes.query("/events", Scope.INTEGRATE, response=FeedPage, refusals=[EpochChanged])
def list_events(call: CurrentCall, parameters: Annotated[FeedParameters, Query()]) -> Response:
    """The tenant's events by position. Reading on from `next` never skips one. Needs `integration` tenant-wide."""

    def query(tx: Tx, actor: Actor) -> Reply:
        page = feed.read(tx, actor, parameters.after, parameters.limit, parameters.epoch)
        # Envelopes go out as stored. Through the model, one written by a newer release could fail or lose members.
        return Reply(200, to_json({"items": page.items, "next": page.next, "streamEpoch": page.stream_epoch}))

    return call.read(query)
