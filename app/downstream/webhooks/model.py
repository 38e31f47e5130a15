from dataclasses import dataclass
from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import Field, StrictBool

from app.directory.model.entries import SetOf
from app.kernel.etag import Tag
from app.kernel.model import Code, Model, Name, patterned
from app.outbox.egress.guard import Url

_PREFIX = "webhook:"

EventPattern = Annotated[
    str,
    *patterned(
        r"attestation(\.[a-z][a-z-]{0,60}){0,3}\.([a-z][a-z-]{0,60}|\*)",
        "invalid-event-type",
        "Name a type, such as attestation.workflow.approved, or a family, such as attestation.workflow.*.",
    ),
]


class Definition(Model):
    url: Url
    description: Name | None = None
    event_types: Annotated[SetOf[EventPattern], Field(min_length=1, max_length=100)] | None = None
    """Left out, every type is sent."""
    document_types: Annotated[SetOf[Code], Field(min_length=1, max_length=100)] | None = None
    """Left out, events about every type of document are sent."""
    paused: StrictBool = False
    """While paused, events wait. None is lost."""


@dataclass(frozen=True, slots=True)
class Webhook:
    id: UUID
    sealed_url: bytes
    description: str | None
    event_types: list[str] | None
    document_types: list[str] | None
    sealed_secret: bytes
    created_by_membership_id: UUID
    created_at: datetime
    # After a rotation it signs as well, for a while.
    sealed_previous_secret: bytes | None = None
    previous_secret_expires_at: datetime | None = None
    version: int = 0

    @property
    def tag(self) -> Tag:
        return Tag("webhook", self.version)

    @property
    def destination(self) -> str:
        return f"{_PREFIX}{self.id}"


def id_behind(destination: str) -> UUID:
    return UUID(destination.removeprefix(_PREFIX))


@dataclass(frozen=True, slots=True)
class Attempt:
    """An entry of the delivery log. An answer's body is never kept: it could hold anything."""

    id: UUID
    webhook_id: UUID
    document_id: UUID
    event_id: UUID
    event_type: str
    event_sequence: int
    attempt_no: int
    attempted_at: datetime
    duration_ms: int
    response_status: int | None
    error_code: str | None
