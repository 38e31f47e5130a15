from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from app.authz.model import Exposure, Participants, Relation, Sight
from app.kernel.canonical import Json
from app.kernel.etag import Tag
from app.policy.model.content import Content


class DocumentState(StrEnum):
    DRAFT = "DRAFT"
    IN_REVIEW = "IN_REVIEW"
    PAUSED = "PAUSED"
    REJECTED = "REJECTED"
    APPROVED = "APPROVED"
    CANCELLED = "CANCELLED"
    DELETED = "DELETED"


class PaymentState(StrEnum):
    """Kept by `downstream.payments`, for the rules below it."""

    NONE = "NONE"
    # At least one release stands.
    RELEASED = "RELEASED"
    # It has had releases, and all are voided.
    VOIDED = "VOIDED"
    PAID = "PAID"


@dataclass(frozen=True, slots=True)
class Document:
    id: UUID
    document_type: str
    external_system: str
    external_ref: str
    legal_entity_ref: str
    clearance: str | None
    owner_membership_id: UUID
    created_by_membership_id: UUID
    on_behalf_of_membership_id: UUID | None
    employee_membership_id: UUID | None
    created_at: datetime
    updated_at: datetime
    participants: Participants
    state: str = DocumentState.DRAFT
    current_version_no: int = 0
    current_version_id: UUID | None = None
    case_number: str | None = None
    finally_rejected: bool = False
    on_hold: bool = False
    # A file of the current version has failed a scan since it was sealed.
    has_unsafe_file: bool = False
    downstream_state: str = "NOT_STARTED"
    payment_state: str = PaymentState.NONE
    version: int = 0
    erased_at: datetime | None = None

    @property
    def tag(self) -> Tag:
        return Tag("document", self.version)

    @property
    def exposure(self) -> Exposure:
        return Exposure(self.legal_entity_ref, self.clearance, self.state, self.employee_membership_id)

    def relations(self, member_id: UUID) -> frozenset[Relation]:
        return self.participants.get(member_id, frozenset())


@dataclass(frozen=True, slots=True)
class Seen:
    """A document that the actor may see, and how much of it."""

    document: Document
    sight: Sight


@dataclass(frozen=True, slots=True)
class RoutingRefusal:
    code: str
    detail: str
    facts: Json
    refused_at: datetime
    submitter_id: UUID


@dataclass(frozen=True, slots=True)
class Draft:
    """The version that is still being written. Its id is given in advance, and it keeps it when sealed."""

    version_id: UUID
    content: Content
    refusal: RoutingRefusal | None = None


@dataclass(frozen=True, slots=True)
class Version:
    id: UUID
    version_no: int
    schema_version: str
    content_sha256: bytes
    sealed_at: datetime
    sealed_by_membership_id: UUID
    # Both None once erased. The hash is the SHA-256 of `sealed`.
    sealed: bytes | None
    content: Content | None


@dataclass(frozen=True, slots=True)
class NewDocument:
    document_type: str
    external_system: str
    external_ref: str
    content: Json
    owner_ref: str | None = None
    on_behalf_of_ref: str | None = None


@dataclass(frozen=True, slots=True)
class Claim:
    """A part of a document's amount that a release, or a line of an approved proposal, has spoken for."""

    id: UUID
    document_id: UUID
    document_version_id: UUID
    released: bool
    proposal_id: UUID | None = None
    proposal_version_id: UUID | None = None
    line_no: int | None = None
