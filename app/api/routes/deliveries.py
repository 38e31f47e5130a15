from typing import Annotated
from uuid import UUID

from fastapi import Query, Response

from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Routes
from app.commands import deliveries
from app.db.tx import Tx
from app.kernel.actor import Actor, Scope
from app.kernel.model import Instant, Model, Ref
from app.outbox.model import Trouble
from app.outbox.service import repairs

routes = Routes("Events")


class FailedDeliveryParameters(Paging):
    destination: Ref | None = None
    """`kafka`, `notifications` or `webhook:<id>`."""
    state: Trouble | None = None


class FailedDelivery(Model):
    """One document's stream to one destination, and the event at which it stands."""

    destination: str
    document_id: UUID
    state: Trouble
    event_id: UUID
    event_type: str
    event_sequence: int
    occurred_at: Instant
    waiting_events: int
    """That event and those behind it."""
    attempt_count: int
    last_error_code: str | None
    parked_at: Instant | None
    due_at: Instant | None
    """The next attempt comes no sooner."""


class Replay(Model):
    destination: Ref | None = None
    """Left out, every destination."""
    document_id: UUID | None = None
    """Left out, every document."""


class Replayed(Model):
    streams: int


@routes.query("/failed-deliveries", Scope.INTEGRATE, Scope.ADMIN, response=Page[FailedDelivery])
def list_failed_deliveries(call: CurrentCall, parameters: Annotated[FailedDeliveryParameters, Query()]) -> Response:
    """Streams that are parked or being tried again. Needs `integration` or `workflow-admin` tenant-wide."""

    def query(tx: Tx, actor: Actor) -> Page[FailedDelivery]:
        pager = call.pager(tx, actor, parameters)
        after = pager.after and (pager.after[0], UUID(pager.after[1]))
        found = repairs.stuck(tx, actor, parameters.destination, parameters.state, after, pager.limit + 1)
        items, cursor = pager.cut(found, lambda each: (each.destination, each.document_id))
        views = [FailedDelivery.model_validate(each, from_attributes=True) for each in items]
        return Page[FailedDelivery](items=views, next_cursor=cursor)

    return call.read(query)


@routes.command("POST", "/failed-deliveries/replay", Scope.INTEGRATE, Scope.ADMIN, response=Replayed)
def replay_failed_deliveries(call: CurrentCall, body: Replay) -> Response:
    """Try failed streams again now, each from the event that failed. No event is ever skipped."""
    return call.write(
        lambda tx, actor: reply(Replayed(streams=deliveries.replay(tx, actor, body.destination, body.document_id))),
        configures=True,
    )
