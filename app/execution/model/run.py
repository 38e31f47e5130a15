"""A run in memory: what was stored, and what the command at hand has done to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar
from uuid import UUID

from app.audit.model import Fact
from app.authz.model import Case
from app.authz.rules.delegations import Delegations
from app.compiler.model import PlannedStep, Share, Snapshot
from app.compiler.rules.plan import RatesOn
from app.directory.model.rates import Exchange
from app.directory.model.roster import Roster
from app.execution.errors import Erased
from app.execution.model.records import (
    Aside,
    Comment,
    Decision,
    Investigation,
    Override,
    Step,
    Task,
    Visibility,
    Workflow,
)
from app.intake.model import Document
from app.kernel.actor import Actor
from app.kernel.canonical import Json
from app.kernel.ids import new_id
from app.outbox.model import Event

A = TypeVar("A", bound=Aside)


@dataclass(frozen=True, slots=True)
class World:
    """What a rule may know beside the run."""

    roster: Roster
    rates_on: RatesOn
    now: datetime
    delegations: Delegations
    # By workflow id. Few readers are operators, so it is loaded only for them.
    override_of: Callable[[UUID], Override | None]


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
    # The one that is under way, while the run is paused.
    investigation: Investigation | None = None
    changed_asides: dict[UUID, Aside] = field(default_factory=dict)
    new_decisions: list[tuple[Decision, Json]] = field(default_factory=list)
    new_comments: list[Comment] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    @cached_property
    def snapshot(self) -> Snapshot:
        if self.sealed is None:
            raise Erased
        return Snapshot.model_validate_json(self.sealed)

    @property
    def routing_facts(self) -> Json:
        """Empty once erased, so that one erased run does not fail a whole list."""
        return self.snapshot.document.routing_facts if self.sealed else {}

    def case(self, world: World) -> Case:
        """Frozen rates come first. A limit in another currency is converted at the submission day's rate."""
        snapshot = self.snapshot
        return snapshot.case(Exchange(lambda: world.rates_on(snapshot.submission_day), snapshot.conversions))

    @property
    def entity(self) -> str:
        """The legal entity of the sealed version, which a later draft cannot change."""
        return str(self.snapshot.document.routing_facts["legalEntityRef"])

    def plan_of(self, step: Step) -> PlannedStep:
        return self.snapshot.steps[step.position - 1]

    def step_of(self, task: Task) -> Step:
        return self.steps[task.step_snapshot_id]

    def shares_of(self, task: Task) -> list[Share]:
        """The parts of the document that fall on the cost centres which the task is about."""
        centers = {basis.cost_center_ref for basis in task.bases}
        planned = (share for each in self.plan_of(self.step_of(task)).tasks for share in each.shares)
        return list({share.cost_center_ref: share for share in planned if share.cost_center_ref in centers}.values())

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

    def keep(self, aside: A, **values: Any) -> A:
        """Have a new or changed investigation, proof, override or acknowledgement saved with the run."""
        changed = replace(aside, **values)
        self.changed_asides[aside.id] = changed
        if isinstance(changed, Investigation):
            self.investigation = changed if changed.state in ("OPEN", "ANSWERED") else None
        return changed

    def comment(
        self,
        author: Actor,
        kind: str,
        body: str,
        task: Task | None = None,
        visibility: Visibility = "WORKFLOW_PARTICIPANTS",
    ) -> UUID:
        """All free text is kept as comments, so that one rule decides who reads it."""
        self.new_comments.append(
            Comment(new_id(), task.id if task else None, author.membership_id, kind, body, visibility)
        )
        return self.new_comments[-1].id

    def record(self, decision: Decision, grounds: Json) -> Decision:
        self.decisions.append(decision)
        self.new_decisions.append((decision, grounds))
        return decision

    def note(self, action: str, target: Task | Step | None = None, /, **facts: Any) -> None:
        """Add to the run's history."""
        facts = {name: str(value) if isinstance(value, UUID) else value for name, value in facts.items()}
        if isinstance(target, Task):
            facts = {"stepKey": self.step_of(target).step_key, "taskId": str(target.id), **facts}
        elif target:
            facts = {"stepKey": target.step_key, **facts}
        kind = type(target).__name__.upper() if target else "WORKFLOW"
        self.facts.append(Fact(action, kind, (target or self.workflow).id, facts, workflow_id=self.workflow.id))

    def announce(self, name: str, **members: Any) -> None:
        self.events.append(Event(f"attestation.workflow.{name}", members))
