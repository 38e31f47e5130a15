"""What the compiler is given, and the snapshot it gives back (`workflow-snapshot/1`)."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import Field

from app.authz.model import Authority, Bar, Basis, Case, Parties, Separation
from app.directory.model.rates import Conversion, Exchange
from app.kernel.canonical import Json, canonical, labelled, sha256
from app.kernel.model import Day, Instant, Model
from app.kernel.money import Limit, Total
from app.policy.model.content import Content
from app.policy.model.document_type import DocumentType
from app.policy.model.template import Deadline, Escalation, Mode, Notifications

# Raise it with any change that could give another snapshot for the same inputs.
COMPILER_VERSION = 1


@dataclass(frozen=True, slots=True)
class Submission:
    """A sealed version and the circumstances of its submission."""

    tenant_id: UUID
    workflow_id: UUID
    document_id: UUID
    version_id: UUID
    version_no: int
    content_sha256: bytes
    kind: DocumentType
    content: Content
    clearance: str | None
    # Whose manager is asked: the employee concerned, else whoever it was submitted for or by.
    concerns: UUID
    parties: Parties
    now: datetime
    salt: str
    flags: tuple[str, ...] = ()
    attachment_count: int = 0


class Candidate(Model):
    ref: str
    unfit: Bar | None = None


class CostCenterLink(Model):
    owner: UUID | None = None
    parent_ref: str | None = None


class Inputs(Model):
    """Every answer the directory gave during compilation. With these, no directory is needed to compile again."""

    time_zone: str
    people: dict[UUID, Candidate] = Field(default_factory=dict)
    members: dict[str, UUID | None] = Field(default_factory=dict)
    roles: dict[str, list[UUID]] = Field(default_factory=dict)
    groups: dict[str, list[UUID]] = Field(default_factory=dict)
    groups_of: dict[UUID, list[str]] = Field(default_factory=dict)
    managers: dict[UUID, UUID | None] = Field(default_factory=dict)
    cost_centers: dict[str, CostCenterLink] = Field(default_factory=dict)
    authority: dict[str, list[Authority]] = Field(default_factory=dict)
    working_days: dict[str, bool] = Field(default_factory=dict)


class SnapshotDocument(Model):
    id: UUID
    version_id: UUID
    version_no: int
    schema_version: str
    content_sha256: str
    clearance: str | None = None
    routing_facts: dict[str, Any]
    routing_amount: tuple[Total, ...]
    stated_gross_amount: str | None = None
    """As the document has it, with its sign. In `routingFacts`, `grossAmount` is the routing amount."""
    cost_center_refs: tuple[str | None, ...]
    flags: tuple[str, ...]
    attachment_count: int


class Selection(Model):
    selection_mode: Literal["MATCHED_RULE", "FALLBACK_TEMPLATE"]
    template_id: UUID
    template_key: str
    template_version: int
    template_version_id: UUID
    config_sha256: str
    labels: dict[str, str] | None = None
    rule_key: str | None = None
    rule_version_id: UUID | None = None
    explanation: tuple[str, ...]
    considered_version_ids: tuple[UUID, ...]
    """Every version that was live for this type and legal entity."""


class FrozenConversion(Conversion):
    amount: str | None = None
    """The part of the routing amount that is in the `from` currency."""
    result: str | None = None


class FrozenParties(Model):
    concerns: UUID
    interested: tuple[UUID, ...]
    coders: tuple[UUID, ...]


class Share(Model):
    cost_center_ref: str
    amounts: tuple[Total, ...]


class PlannedTask(Model):
    task_id: UUID
    membership_id: UUID
    member_ref: str
    required: bool
    basis: Basis
    further_bases: tuple[Basis, ...] = ()
    """Someone who is found several times in a step gets one task."""
    shares: tuple[Share, ...] = ()

    @property
    def bases(self) -> tuple[Basis, ...]:
        return self.basis, *self.further_bases


class Dropped(Model):
    """Someone a selector found and compilation left out."""

    membership_id: UUID
    member_ref: str
    selector: str
    reason: Bar


class Unmet(Model):
    code: str
    message: str
    labels: dict[str, str] | None = None
    because: str


class PlannedStep(Model):
    key: str
    position: int
    purpose: str
    labels: dict[str, str] | None = None
    mode: Mode
    approvals_needed: int
    """How many of the tasks that count towards the mode must approve. Essential tasks are needed besides."""
    included_because: str | None = None
    separation: Separation
    require_authority: bool
    require_comment: bool
    unmet_preconditions: tuple[Unmet, ...] = ()
    deadline: Deadline | None = None
    deadline_date: Day | None = None
    """The document's date that the deadline counts from."""
    due_at: Instant | None = None
    """For the first step. A later step's is set when it is activated."""
    escalation: tuple[Escalation, ...] = ()
    correctable_fields: tuple[str, ...] = ()
    tasks: tuple[PlannedTask, ...]
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[str, ...] = ()
    """Selectors that found nobody, and why."""


class OmittedStep(Model):
    key: str
    purpose: str
    omitted_because: str


class Plan(Model):
    """What is to happen, and why. A simulation shows this much."""

    selection: Selection
    conversions: tuple[FrozenConversion, ...]
    steps: tuple[PlannedStep, ...]
    omitted_steps: tuple[OmittedStep, ...]
    automatic: bool
    """No step applies, and the amount is within the template's cap for automatic approval."""
    automatic_cap: Limit | None = None
    bulk_cap: Limit | None = None
    skip_repeated_approver: bool
    employee_acknowledgement: bool
    notifications: Notifications | None = None
    outcome_attributes: dict[str, str]


class Snapshot(Plan):
    schema_version: Literal["workflow-snapshot/1"] = "workflow-snapshot/1"
    compiler_version: int = COMPILER_VERSION
    salt: str
    """Erased with the snapshot, so that its hash cannot then be matched by guessing."""
    tenant_id: UUID
    workflow_instance_id: UUID
    document: SnapshotDocument
    compiled_at: Instant
    policy_clock: Instant
    submission_day: Day
    parties: FrozenParties
    inputs: Inputs

    def sealed(self) -> bytes:
        """The canonical JSON that is stored, and that `snapshotSha256` is the SHA-256 of."""
        return canonical(self.to_json())

    def case(self, exchange: Exchange) -> Case:
        document, facts = self.document, self.document.routing_facts
        return Case(
            facts["documentType"],
            facts["legalEntityRef"],
            document.clearance,
            document.cost_center_refs,
            document.routing_amount,
            exchange,
        )


def with_hash(snapshot: Json, sealed: bytes) -> Json:
    return snapshot | {"snapshotSha256": labelled(sha256(sealed))}


class RuleResult(Model):
    """How one rule fared against a document."""

    template_key: str
    version_no: int
    rule_key: str
    priority: int
    matched: bool
    explanation: tuple[str, ...]
