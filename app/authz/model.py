from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, StrictBool

from app.directory.model.rates import Conversion, Exchange
from app.kernel.etag import Tag
from app.kernel.model import Code, Model, Ref
from app.kernel.money import Limit, Total


class Relation(StrEnum):
    """A part someone has had in a document."""

    OWNER = "OWNER"
    CREATOR = "CREATOR"
    SUBMITTER = "SUBMITTER"
    ON_BEHALF_OF = "ON_BEHALF_OF"
    EMPLOYEE = "EMPLOYEE"
    CODER = "CODER"
    ASSIGNEE = "ASSIGNEE"
    INVESTIGATOR = "INVESTIGATOR"


INTERESTED = frozenset({Relation.OWNER, Relation.CREATOR, Relation.SUBMITTER, Relation.ON_BEHALF_OF, Relation.EMPLOYEE})

Participants = Mapping[UUID, frozenset[Relation]]


class Bar(StrEnum):
    """Why someone may not decide."""

    INACTIVE = "INACTIVE"
    NOT_HUMAN = "NOT_HUMAN"
    NOT_REVIEWER = "NOT_REVIEWER"
    NO_CLEARANCE = "NO_CLEARANCE"
    RELATIONSHIP_ENDED = "RELATIONSHIP_ENDED"
    INTERESTED_PARTY = "INTERESTED_PARTY"
    PRIOR_CODER = "PRIOR_CODER"
    PRIOR_APPROVER = "PRIOR_APPROVER"
    ALREADY_COUNTED = "ALREADY_COUNTED"
    OVER_LIMIT = "OVER_LIMIT"
    NO_AUTHORITY = "NO_AUTHORITY"
    NO_RATE = "NO_RATE"
    HOLDER_BARRED = "HOLDER_BARRED"


class Separation(Model):
    deny_submitter: StrictBool = True
    """Bars the submitter, creator, owner, the employee concerned and whoever an integration submitted for."""
    deny_prior_coder: StrictBool = False
    """Bars whoever wrote or changed the coding."""
    deny_prior_approver: StrictBool = False
    """Bars whoever approved an earlier step."""


class Basis(Model):
    """One reason a person was asked, and the limits that came with it."""

    selector: str
    member_ref: str | None = None
    role_key: str | None = None
    group_ref: str | None = None
    cost_center_ref: str | None = None
    manager_of: UUID | None = None
    lookup: str | None = None
    fallback_for: str | None = None
    """The selector that found nobody."""
    maximum_amount: Limit | None = None
    require_authority: bool = False
    required: bool = True
    essential: bool = False
    """The step needs this very approval, beside what its mode asks for."""
    reassigned: bool | None = None
    """The task was handed over. That takes the place of the relationship, and leaves the limits standing."""

    @property
    def counts_for_mode(self) -> bool:
        return self.required and not self.essential


@dataclass(frozen=True, slots=True)
class Parties:
    """Whom separation of duties may bar."""

    interested: frozenset[UUID] = frozenset()
    coders: frozenset[UUID] = frozenset()
    prior_approvers: frozenset[UUID] = frozenset()
    # Those who have already decided in the step at hand.
    counted: frozenset[UUID] = frozenset()

    @classmethod
    def of(cls, participants: Participants) -> "Parties":
        return cls(
            frozenset(member for member, relations in participants.items() if relations & INTERESTED),
            frozenset(member for member, relations in participants.items() if Relation.CODER in relations),
        )


@dataclass(frozen=True, slots=True)
class Case:
    """What authority depends on in one sealed version."""

    document_type: str
    legal_entity_ref: str
    clearance: str | None
    # A line without a cost centre, on a document without one, is None.
    cost_centers: tuple[str | None, ...]
    # The routing amount: the sum of these, which are never negative.
    amount: tuple[Total, ...]
    exchange: Exchange


class Authority(Model):
    """A grant that fits a case in all but perhaps its amount."""

    ref: str
    maximum_amount: Limit


class Cover(Model):
    """A basis that holds, and the grant that covers the amount where one is needed."""

    basis: Basis
    grant: Authority | None = None


class DelegationScope(Model):
    """A dimension that is left out covers everything."""

    document_types: Annotated[tuple[Code, ...], Field(min_length=1, max_length=100)] | None = None
    legal_entity_refs: Annotated[tuple[Ref, ...], Field(min_length=1, max_length=1000)] | None = None
    cost_center_refs: Annotated[tuple[Ref, ...], Field(min_length=1, max_length=1000)] | None = None
    maximum_amount: Limit | None = None


DelegationStatus = Literal["SCHEDULED", "ACTIVE", "EXPIRED", "REVOKED"]


@dataclass(frozen=True, slots=True)
class Delegation:
    id: UUID
    delegator_membership_id: UUID
    delegate_membership_id: UUID
    scope: DelegationScope
    valid_from: datetime
    valid_until: datetime
    created_by_membership_id: UUID
    created_at: datetime
    revoked_at: datetime | None = None
    revoked_by_membership_id: UUID | None = None
    version: int = 0

    @property
    def tag(self) -> Tag:
        return Tag("delegation", self.version)

    def status(self, now: datetime) -> DelegationStatus:
        # A revocation holds whatever this process's clock says.
        if self.revoked_at:
            return "REVOKED"
        return "SCHEDULED" if now < self.valid_from else "ACTIVE" if now < self.valid_until else "EXPIRED"


class Lent(Model):
    """The delegation a decision was made under, and why its delegator could have made it."""

    delegation_id: UUID
    delegator_membership_id: UUID
    scope: DelegationScope
    covers: tuple[Cover, ...]


class Grounds(Model):
    """Why a person may decide a task. Each decision stores its own."""

    covers: tuple[Cover, ...]
    separation: Separation
    """The rules that were checked. None of them barred the person."""
    conversions: tuple[Conversion, ...] = ()
    delegation: Lent | None = None


class Sight(StrEnum):
    FULL = "FULL"
    # An employee's view of their own approved payslip: no comments, no drafts, no other runs.
    OWN_RECORD = "OWN_RECORD"


@dataclass(frozen=True, slots=True)
class Exposure:
    """What visibility depends on in a document."""

    legal_entity_ref: str
    clearance: str | None
    state: str
    employee_membership_id: UUID | None
