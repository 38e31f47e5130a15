from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from app.kernel.canonical import Json

KAFKA = "kafka"
NOTIFICATIONS = "notifications"

Trouble = Literal["PARKED", "RETRYING"]


@dataclass(frozen=True, slots=True)
class DocumentRef:
    id: UUID
    version_id: UUID
    type: str
    external_system: str
    external_ref: str


@dataclass(frozen=True, slots=True)
class Aggregate:
    type: str
    id: UUID
    version: int


@dataclass(frozen=True, slots=True)
class Event:
    """`members` join the envelope. They hold ids and codes, and never an amount, a name or a comment."""

    type: str
    members: Json = field(default_factory=dict)
    version: int = 1


@dataclass(frozen=True, slots=True)
class Page:
    """A stretch of a tenant's feed. Each item is an envelope with its `position` and `streamEpoch`."""

    items: list[Json]
    next: int
    stream_epoch: int


@dataclass(frozen=True, slots=True)
class Outgoing:
    """An event on its way to a destination. `body` is the envelope with `streamEpoch`, as JSON."""

    id: UUID
    type: str
    sequence: int
    occurred_at: datetime
    traceparent: str | None
    body: bytes


@dataclass(frozen=True, slots=True)
class Claim:
    """A lease on one document's stream, with the next events to send, in order."""

    id: UUID
    destination: str
    tenant_id: UUID
    document_id: UUID
    sent_sequence: int
    # Failures in a row on the first of `events`.
    attempt_count: int
    last_error_code: str | None
    events: tuple[Outgoing, ...]


@dataclass(slots=True)
class Delivery:
    """How far a claim has got. An error is about the event after the acknowledged ones, which may still arrive."""

    claim: Claim
    acknowledged: int = 0
    error_code: str | None = None
    # The destination will never take that event as things stand, so trying again is pointless.
    refused: bool = False
    # The error may be that event's own fault, which an outage is not.
    suspect: bool = False
    # How long to wait after the error, where the usual backoff does not suit the destination.
    retry_after: timedelta | None = None

    @property
    def remaining(self) -> tuple[Outgoing, ...]:
        return self.claim.events[self.acknowledged :]

    @property
    def failures(self) -> int:
        """In a row, on the first of the remaining events."""
        return (0 if self.acknowledged else self.claim.attempt_count) + (self.error_code is not None)


@dataclass(frozen=True, slots=True)
class Subscription:
    """A destination of one tenant's own, and how it is doing."""

    destination: str
    paused: bool
    # Sends in a row, over all its streams, that found it out of service.
    outage_count: int
    resting_until: datetime | None


@dataclass(frozen=True, slots=True)
class Demand:
    """A subscription that has streams due."""

    tenant_id: UUID
    destination: str
    streams: int
    outage_count: int


@dataclass(frozen=True, slots=True)
class Backlog:
    """A destination's documents with unsent events."""

    waiting: int
    parked: int


@dataclass(frozen=True, slots=True)
class Stuck:
    """A stream whose next event has failed."""

    destination: str
    document_id: UUID
    event_id: UUID
    event_type: str
    event_sequence: int
    occurred_at: datetime
    waiting_events: int
    attempt_count: int
    last_error_code: str | None
    parked_at: datetime | None
    due_at: datetime | None

    @property
    def state(self) -> Trouble:
        return "PARKED" if self.parked_at else "RETRYING"
