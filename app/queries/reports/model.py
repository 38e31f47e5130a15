"""The rows of the reports. They are flat, and the order of their fields is the order of an export's columns."""

from abc import abstractmethod
from uuid import UUID

from app.kernel.canonical import Json
from app.kernel.model import Day, Instant, Model
from app.kernel.money import Total
from app.queries.reports.filters import ExceptionKind, Outcome, Standing


class AuditEntry(Model):
    position: int
    """Its place in the tenant's ledger, from 1."""
    occurred_at: Instant
    action: str
    actor_ref: str | None
    """Null where the product acted by itself."""
    actor_name: str | None
    """As it was at the time."""
    document_id: UUID | None
    external_ref: str | None
    workflow_id: UUID | None
    target_type: str
    target_id: UUID | None
    channel: str
    request_id: str
    address: str | None
    user_agent: str | None
    facts: Json | None
    """Null once erased."""
    entry_id: UUID
    chain: str
    chain_no: int
    hash: str


class ReportRow(Model):
    """The document's fields are null in an exception that concerns no document."""

    document_id: UUID | None = None
    document_type: str | None = None
    legal_entity_ref: str | None = None
    external_system: str | None = None
    external_ref: str | None = None
    case_number: str | None = None
    display_ref: str | None = None
    supplier_ref: str | None = None
    supplier_name: str | None = None
    employee_ref: str | None = None
    issue_date: Day | None = None
    due_date: Day | None = None
    amounts: list[Total] = []
    """The gross amount, negative for a credit. Only a payment proposal can have several currencies."""
    erased: bool = False
    """Its content is gone, and with it its amounts."""

    @property
    @abstractmethod
    def group(self) -> str:
        """What the control totals are split by, beside document type and currency."""


class DocumentRow(ReportRow):
    state: Standing
    version_no: int | None
    """The version that the content is taken from. Null for a draft that has never been submitted."""
    owner_ref: str
    created_at: Instant
    workflow_id: UUID | None
    template_key: str | None
    template_version: int | None
    submitted_by_ref: str | None
    submitted_at: Instant | None
    decided_at: Instant | None
    approval_mode: str | None
    approved_by_refs: list[str]
    """Who has approved in that run, in order."""

    @property
    def group(self) -> str:
        return self.state


class ExceptionRow(ReportRow):
    kind: ExceptionKind
    occurred_at: Instant
    position: int
    """Of the audit entry that tells of it."""
    workflow_id: UUID | None
    actor_ref: str | None
    actor_name: str | None
    step_key: str | None = None
    in_place_of: str | None = None
    """Whose task it was: the delegator, or the holder before a reassignment."""
    given_to: str | None = None
    concerns: str | None = None
    """An override's incident, the directory entry that was changed, or the template that was published."""
    gains: list[str] = []
    """What a change gave to its author."""
    reason_code: str | None = None
    reason: str | None = None
    first_operator_ref: str | None = None
    """Who asked for an override that the actor confirmed."""
    review: str | None = None
    """Of an override: AWAITING_REVIEW, JUSTIFIED or UNJUSTIFIED."""
    reviewed_by_ref: str | None = None

    @property
    def group(self) -> str:
        return self.kind


class AgeingRow(ReportRow):
    workflow_id: UUID
    submitted_at: Instant
    age_days: int
    """Whole days since it was submitted."""
    band: str
    step_key: str | None
    step_activated_at: Instant | None
    step_due_at: Instant | None
    overdue: bool
    paused: bool
    waiting_for_refs: list[str]

    @property
    def group(self) -> str:
        return self.band


class CycleTimeRow(ReportRow):
    workflow_id: UUID
    run_no: int
    outcome: Outcome
    approval_mode: str | None
    submitted_at: Instant
    ended_at: Instant
    seconds: int
    """From submission to the end, by the wall clock."""
    paused_seconds: int
    slowest_step_key: str | None
    slowest_step_seconds: int | None

    @property
    def group(self) -> str:
        return self.outcome


class CycleTime(Model):
    document_type: str
    outcome: Outcome
    runs: int
    median_seconds: int
    p90_seconds: int
    longest_seconds: int
