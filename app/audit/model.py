from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from app.kernel.canonical import Json

# On a document's own chain. It is what makes the absence of the document's earlier contents and files legitimate.
ERASED = "DOCUMENT_ERASED"


class SubjectType(StrEnum):
    DOCUMENT = "DOCUMENT"
    # The tenant's directory, settings and policy.
    CONFIGURATION = "CONFIGURATION"
    # One member's refused attempts and reads of restricted documents.
    ACCESS = "ACCESS"


@dataclass(frozen=True, slots=True)
class Subject:
    type: SubjectType
    id: UUID


@dataclass(frozen=True, slots=True)
class Fact:
    """Something that happened, before the ledger has given it a place."""

    action: str
    target_type: str
    target_id: UUID | None = None
    facts: Json = field(default_factory=dict)
    document_id: UUID | None = None
    workflow_id: UUID | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """The columns that an entry's hash covers."""

    id: UUID
    subject_type: str
    subject_id: UUID
    chain_no: int
    actor_membership_id: UUID | None
    action: str
    target_type: str
    target_id: UUID | None
    document_id: UUID | None
    workflow_instance_id: UUID | None
    request_id: str
    channel: str
    occurred_at: datetime
    facts_sha256: bytes
    previous_hash: bytes | None


@dataclass(frozen=True, slots=True)
class Head:
    """The end of a chain."""

    length: int = 0
    hash: bytes | None = None


@dataclass(frozen=True, slots=True)
class Recorded:
    """An entry as it is found, in the database or in an evidence pack."""

    # The JSON that its hash covers.
    covered: Json
    hash: bytes
    # In the tenant's ledger, from 1. None until it has been given one.
    position: int | None


@dataclass(frozen=True, slots=True)
class Sealed:
    """The tenant's newest checkpoint."""

    size: int
    root: bytes
    note: str
    signed_at: datetime


@dataclass(frozen=True, slots=True)
class StoredKey:
    key_no: int
    verifier_key: str
    # None once the key is retired.
    sealed_seed: bytes | None
    # A note that names the key before this one, and that both have signed.
    succession: str | None
    created_at: datetime
