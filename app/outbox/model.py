from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from app.kernel.canonical import Json

KAFKA = "kafka"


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
    events: tuple[Outgoing, ...]


@dataclass(slots=True)
class Delivery:
    """How far a claim has got. An error is about the event after the acknowledged ones, which may still arrive."""

    claim: Claim
    acknowledged: int = 0
    error_code: str | None = None
    # The destination will never take that event as things stand, so trying again is pointless.
    refused: bool = False

    @property
    def remaining(self) -> tuple[Outgoing, ...]:
        return self.claim.events[self.acknowledged :]
