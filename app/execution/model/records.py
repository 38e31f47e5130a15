"""The rows of a workflow."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal
from uuid import UUID

from app.authz.model import Basis
from app.kernel.etag import Tag

Visibility = Literal["WORKFLOW_PARTICIPANTS", "ADMIN_AND_AUDIT"]
InvestigationState = Literal["OPEN", "ANSWERED", "RESUMED", "CANCELLED"]
OverrideState = Literal["AWAITING_CONFIRMATION", "LAPSED", "AWAITING_REVIEW", "REVIEWED"]
ReviewVerdict = Literal["JUSTIFIED", "UNJUSTIFIED"]
AcknowledgementState = Literal["OPEN", "ACKNOWLEDGED", "DISPUTED", "RESOLVED", "CANCELLED"]
# The selector of a task that a person or an escalation added.
ADDED = "ADDED"
NO_DEADLINE = datetime(9000, 1, 1, tzinfo=UTC)


class WorkflowState(StrEnum):
    IN_REVIEW = "IN_REVIEW"
    PAUSED = "PAUSED"
    APPROVED = "APPROVED"
    REJECTED = "REJECTED"
    CANCELLED = "CANCELLED"
    WITHDRAWN = "WITHDRAWN"
    SUPERSEDED = "SUPERSEDED"


class StepState(StrEnum):
    PENDING = "PENDING"
    ACTIVE = "ACTIVE"
    COMPLETED = "COMPLETED"
    SKIPPED = "SKIPPED"
    TIMED_OUT = "TIMED_OUT"
    REJECTED = "REJECTED"
    CANCELLED = "CANCELLED"


class TaskState(StrEnum):
    PENDING = "PENDING"
    ACTIONABLE = "ACTIONABLE"
    APPROVED = "APPROVED"
    REJECTED = "REJECTED"
    SKIPPED = "SKIPPED"
    CANCELLED = "CANCELLED"
    SUPERSEDED = "SUPERSEDED"


@dataclass(frozen=True, slots=True)
class Workflow:
    id: UUID
    document_id: UUID
    document_version_id: UUID
    run_no: int
    template_version_id: UUID
    rule_version_id: UUID | None
    selection_mode: str
    prior_instance_id: UUID | None
    snapshot_sha256: bytes
    submitted_by_membership_id: UUID
    submitted_at: datetime
    state: str = WorkflowState.IN_REVIEW
    approval_mode: str | None = None
    active_step_position: int | None = None
    completed_at: datetime | None = None
    last_event_sequence: int = 0
    version: int = 0

    @property
    def tag(self) -> Tag:
        return Tag("workflow", self.version)

    @property
    def is_live(self) -> bool:
        return self.completed_at is None


@dataclass(frozen=True, slots=True)
class Step:
    id: UUID
    step_key: str
    position: int
    completion_mode: str
    purpose: str
    approvals_needed: int
    state: str = StepState.PENDING
    due_at: datetime | None = None
    late_on_arrival: bool = False
    activated_at: datetime | None = None
    paused_ms: int = 0
    timers_fired: list[str] = field(default_factory=list)
    completed_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Task:
    id: UUID
    step_snapshot_id: UUID
    task_no: int
    assigned_membership_id: UUID
    bases: tuple[Basis, ...]
    required: bool
    state: str = TaskState.PENDING
    actionable_from: datetime | None = None
    due_at: datetime | None = None
    decided_at: datetime | None = None
    cancellation_reason: str | None = None
    version: int = 0

    @property
    def tag(self) -> Tag:
        return Tag("task", self.version)

    @property
    def sort_at(self) -> datetime:
        return self.due_at or NO_DEADLINE

    @property
    def is_open(self) -> bool:
        return self.state in (TaskState.PENDING, TaskState.ACTIONABLE)

    @property
    def is_satisfied(self) -> bool:
        return self.state in (TaskState.APPROVED, TaskState.SKIPPED)

    @property
    def essential(self) -> bool:
        return any(basis.essential for basis in self.bases)

    @property
    def added(self) -> bool:
        return any(basis.selector == ADDED for basis in self.bases)

    @property
    def counts_for_mode(self) -> bool:
        return any(basis.counts_for_mode for basis in self.bases)


@dataclass(frozen=True, slots=True)
class Decision:
    id: UUID
    task_snapshot_id: UUID | None
    actor_membership_id: UUID
    decision_type: str
    decided_at: datetime
    acting_for_membership_id: UUID | None = None
    reason_code: str | None = None
    disposition: str | None = None
    comment_id: UUID | None = None


@dataclass(frozen=True, slots=True)
class Comment:
    id: UUID
    task_snapshot_id: UUID | None
    author_membership_id: UUID
    comment_type: str
    body: str
    visibility: Visibility = "WORKFLOW_PARTICIPANTS"


@dataclass(frozen=True, slots=True)
class Investigation:
    id: UUID
    paused_step_snapshot_id: UUID
    opened_by_membership_id: UUID
    investigator_membership_id: UUID
    question_comment_id: UUID
    opened_at: datetime
    state: InvestigationState = "OPEN"
    response_comment_id: UUID | None = None
    answered_at: datetime | None = None
    resumed_at: datetime | None = None
    resumed_by_membership_id: UUID | None = None


@dataclass(frozen=True, slots=True)
class Proof:
    """That an operator has just signed in again, for one override of one run."""

    id: UUID
    operator_membership_id: UUID
    acr: str | None
    authenticated_at: datetime
    expires_at: datetime
    used_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Override:
    id: UUID
    state: OverrideState
    reason_code: str
    incident_ref: str
    reason_comment_id: UUID
    task_ids: list[UUID]
    requested_by_membership_id: UUID
    requested_at: datetime
    confirmed_by_membership_id: UUID | None = None
    applied_at: datetime | None = None
    review_verdict: ReviewVerdict | None = None
    reviewed_by_membership_id: UUID | None = None
    reviewed_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Acknowledgement:
    id: UUID
    employee_membership_id: UUID
    created_at: datetime
    state: AcknowledgementState = "OPEN"
    answered_at: datetime | None = None
    dispute_comment_id: UUID | None = None
    version: int = 0

    @property
    def tag(self) -> Tag:
        return Tag("task", self.version)


# What happens beside a run's steps. Most runs have none, so they are loaded only when they are needed.
Aside = Investigation | Proof | Override | Acknowledgement
