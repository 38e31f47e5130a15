from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from pydantic import StrictBool

from app.directory.model.rates import Conversion, Exchange
from app.kernel.model import Model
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


class Grounds(Model):
    """Why a person may decide a task. Each decision stores its own."""

    covers: tuple[Cover, ...]
    separation: Separation
    """The rules that were checked. None of them barred the person."""
    conversions: tuple[Conversion, ...] = ()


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
