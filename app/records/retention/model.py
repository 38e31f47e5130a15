import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, StringConstraints, WithJsonSchema

from app.kernel.model import Code, Model, Name, Ref, fault


class DocumentOutcome(StrEnum):
    # Also if it has been amended, cancelled or rejected since: it holds an approval that others have acted on.
    APPROVED = "APPROVED"
    REJECTED = "REJECTED"
    CANCELLED = "CANCELLED"
    WITHDRAWN = "WITHDRAWN"
    DRAFT = "DRAFT"
    DELETED = "DELETED"


class Obstacle(StrEnum):
    """Why a document stays although its time is up. The first that applies is given."""

    LEGAL_HOLD = "LEGAL_HOLD"
    LIVE_RUN = "LIVE_RUN"
    PAYMENT_HOLD = "PAYMENT_HOLD"
    OPEN_CASE = "OPEN_CASE"
    UNPAID_LINES = "UNPAID_LINES"
    UNDELIVERED_EVENTS = "UNDELIVERED_EVENTS"
    # The rest arise only between the request and the document's turn.
    NO_LONGER_DUE = "NO_LONGER_DUE"
    AUTHORITY_LOST = "AUTHORITY_LOST"
    STOPPED = "STOPPED"


_LONGEST = {"Y": 100, "M": 1200, "D": 36_500}


def _period(given: str) -> str:
    found = re.fullmatch(r"P(0|[1-9][0-9]{0,4})([YMD])", given)
    if not found or int(found[1]) > _LONGEST[found[2]]:
        raise fault("invalid-period", 'Send years, months or days, such as "P7Y", "P18M" or "P90D", up to 100 years.')
    return given


Period = Annotated[
    str, AfterValidator(_period), WithJsonSchema({"type": "string", "format": "duration", "examples": ["P7Y"]})
]
CountedFrom = Literal["LAST_CHANGE", "END_OF_YEAR"]
Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=3, max_length=10_000)]


class NewPolicy(Model):
    document_type: Code
    legal_entity_ref: Ref | None = None
    """Every entity, if left out."""
    outcome: DocumentOutcome | None = None
    """Every outcome, if left out."""
    keep_for: Period
    counted_from: CountedFrom = "END_OF_YEAR"
    """The day of the document's last change, or the end of that year, in its legal entity's time zone."""
    basis: Name
    """The law or decision that sets the period. It is printed on certificates."""
    automatic: bool = False
    """Erase what is due once a day, with no confirmation. The first time is a day after the policy is set."""


@dataclass(frozen=True, slots=True)
class Policy:
    id: UUID
    document_type: str
    legal_entity_ref: str | None
    outcome: str | None
    keep_for: str
    counted_from: str
    basis: str
    automatic: bool
    created_by_membership_id: UUID
    created_at: datetime
    retired_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Cutoff:
    """A document of this type, entity and outcome is due if it was last changed before `before`."""

    document_type: str
    legal_entity_ref: str
    # None for a document that is still on its way to one.
    outcome: DocumentOutcome | None
    policy_id: UUID
    before: datetime


class NewHold(Model):
    """It covers the documents that meet every criterion, also future ones. With none, it covers the whole tenant."""

    name: Name
    reason: Reason
    document_id: UUID | None = None
    document_type: Code | None = None
    legal_entity_ref: Ref | None = None
    supplier_ref: Ref | None = None
    member_ref: Ref | None = None
    """Documents in which this member has had any part."""


@dataclass(frozen=True, slots=True)
class Hold:
    id: UUID
    document_id: UUID | None
    document_type: str | None
    legal_entity_ref: str | None
    supplier_ref: str | None
    concerning_membership_id: UUID | None
    placed_by_membership_id: UUID
    placed_at: datetime
    released_by_membership_id: UUID | None = None
    released_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class HoldWords:
    """None once the one document that the hold was about has been erased."""

    name: str | None
    reason: str | None
    release_reason: str | None = None


class Selection(Model):
    """Narrows an erasure. Nothing is erased that no policy makes due."""

    document_type: Code | None = None
    legal_entity_ref: Ref | None = None
    outcome: DocumentOutcome | None = None
    document_id: UUID | None = None


class NewErasure(Selection):
    fingerprint: Annotated[str, StringConstraints(min_length=1, max_length=64)]
    """The preview's, so that only what was previewed is erased."""
    reason: Reason


@dataclass(frozen=True, slots=True)
class Candidate:
    """A document whose time is up."""

    document_id: UUID
    policy_id: UUID
    outcome: str | None
    obstacle: str | None


@dataclass(frozen=True, slots=True)
class Erasure:
    """It has the id of its operation."""

    id: UUID
    requested_by_membership_id: UUID
    requested_at: datetime
    # Those that its documents need, and so its readers.
    clearances: list[str]
    legal_entity_ref: str | None
    exports_removed: int = 0
    certified_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Item:
    document_id: UUID
    policy_id: UUID
    outcome: str
    erased_at: datetime | None
    kept_because: str | None
    files: int


@dataclass(frozen=True, slots=True)
class Tally:
    policy_id: UUID
    # An obstacle, or ERASED, or None for those that are due and still there.
    fate: str | None
    documents: int
    files: int = 0


ERASED = "ERASED"
