"""A run in memory: what was stored, and what the command at hand has done to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Any
from uuid import UUID

from app.audit.model import Fact
from app.authz.model import Basis, Case
from app.compiler.model import PlannedStep, Snapshot
from app.compiler.rules.plan import RatesOn
from app.directory.model.rates import Exchange
from app.directory.model.roster import Roster
from app.execution.errors import Erased
from app.intake.model import Document
from app.kernel.canonical import Json
from app.kernel.etag import Tag
from app.outbox.model import Event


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
    def is_open(self) -> bool:
        return self.state in (TaskState.PENDING, TaskState.ACTIONABLE)

    @property
    def is_satisfied(self) -> bool:
        return self.state in (TaskState.APPROVED, TaskState.SKIPPED)

    @property
    def essential(self) -> bool:
        return any(basis.essential for basis in self.bases)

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
    visibility: str = "WORKFLOW_PARTICIPANTS"


@dataclass(frozen=True, slots=True)
class World:
    """What a rule may know beside the run."""

    roster: Roster
    rates_on: RatesOn
    now: datetime


@dataclass(frozen=True, slots=True)
class Stored:
    """The rows as the database has them, which saving compares against. A new run has only its document."""

    document: Document
    workflow: Workflow | None = None
    steps: dict[UUID, Step] = field(default_factory=dict)
    tasks: dict[UUID, Task] = field(default_factory=dict)


@dataclass
class Run:
    """One transaction's working copy of a workflow and its document."""

    stored: Stored
    document: Document
    workflow: Workflow
    # The snapshot as it was hashed; None once erased.
    sealed: bytes | None
    # Steps are in order of position, and tasks in the order they were made.
    steps: dict[UUID, Step]
    tasks: dict[UUID, Task]
    decisions: list[Decision] = field(default_factory=list)
    new_decisions: list[tuple[Decision, Json]] = field(default_factory=list)
    new_comments: list[Comment] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    @cached_property
    def snapshot(self) -> Snapshot:
        if self.sealed is None:
            raise Erased
        return Snapshot.model_validate_json(self.sealed)

    def case(self, world: World) -> Case:
        """Frozen rates come first. A limit in another currency is converted at the submission day's rate."""
        snapshot = self.snapshot
        return snapshot.case(Exchange(lambda: world.rates_on(snapshot.submission_day), snapshot.conversions))

    def plan_of(self, step: Step) -> PlannedStep:
        return self.snapshot.steps[step.position - 1]

    def step_of(self, task: Task) -> Step:
        return self.steps[task.step_snapshot_id]

    def step_at(self, position: int | None) -> Step | None:
        return next((step for step in self.steps.values() if step.position == position), None)

    @property
    def active_step(self) -> Step | None:
        return self.step_at(self.workflow.active_step_position)

    def tasks_of(self, step: Step) -> Iterator[Task]:
        return iter([task for task in self.tasks.values() if task.step_snapshot_id == step.id])

    def change_workflow(self, **values: Any) -> None:
        self.workflow = replace(self.workflow, **values)

    def change_document(self, **values: Any) -> None:
        self.document = replace(self.document, **values)

    def change_step(self, step: Step, **values: Any) -> Step:
        self.steps[step.id] = replace(self.steps[step.id], **values)
        return self.steps[step.id]

    def change_task(self, task: Task, **values: Any) -> Task:
        """A task's tag moves once per command, however much the command does to it."""
        stored = self.stored.tasks.get(task.id)
        self.tasks[task.id] = replace(self.tasks[task.id], **values, version=stored.version + 1 if stored else 0)
        return self.tasks[task.id]

    def note(self, action: str, target: Task | Step | None = None, /, **facts: Any) -> None:
        """Add to the run's history."""
        if isinstance(target, Task):
            facts = {"stepKey": self.step_of(target).step_key, "taskId": str(target.id), **facts}
        elif target:
            facts = {"stepKey": target.step_key, **facts}
        kind = type(target).__name__.upper() if target else "WORKFLOW"
        self.facts.append(Fact(action, kind, (target or self.workflow).id, facts, workflow_id=self.workflow.id))

    def announce(self, name: str, **members: Any) -> None:
        self.events.append(Event(f"attestation.workflow.{name}", members))
