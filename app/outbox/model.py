from dataclasses import dataclass, field
from uuid import UUID

from app.kernel.canonical import Json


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
