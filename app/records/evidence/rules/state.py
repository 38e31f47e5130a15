"""A run as its entries have told it so far. It shares no rule of progress with the engine that it checks."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from app.authz.model import Basis, Case, Parties
from app.compiler.model import FrozenConversion, PlannedStep, Snapshot
from app.directory.model.rates import Exchange
from app.kernel.canonical import Json
from app.records.evidence.model import Told

ADDED = "ADDED"
# The state that each of these leaves a run in. They need no facts, so they still tell after an erasure.
ENDINGS = {f"WORKFLOW_{state}": state for state in ("APPROVED", "REJECTED", "CANCELLED", "WITHDRAWN", "SUPERSEDED")}
UNKNOWN = "?"


@dataclass(slots=True)
class Task:
    step: "Step"
    # Empty until it is decided, if `by_name_only`.
    holder: str
    # For messages.
    name: str
    bases: tuple[Basis, ...]
    required: bool
    state: str = "OPEN"
    # Who decided it, if anyone.
    decider: str | None = None
    # Entries of schema revision 0001 give an assignee's name, and not their id.
    by_name_only: bool = False

    @property
    def is_satisfied(self) -> bool:
        return self.state in ("APPROVED", "SKIPPED")

    @property
    def is_added(self) -> bool:
        return any(basis.selector == ADDED for basis in self.bases)


@dataclass(slots=True)
class Step:
    plan: PlannedStep
    tasks: list[Task] = field(default_factory=list, repr=False)
    activated_at: datetime | None = None
    timed_out: bool = False

    def shortfall(self) -> str | None:
        """What the step still lacks, in words."""
        if self.timed_out:
            return None
        tasks = [task for task in self.tasks if task.state != "SUPERSEDED"]
        for task in tasks:
            if not task.is_satisfied and any(basis.essential for basis in task.bases):
                return f"step {self.plan.key} lacks the approval of {task.name}"
        counting = [task for task in tasks if any(basis.counts_for_mode for basis in task.bases)]
        if (given := sum(task.is_satisfied for task in counting)) < self.plan.approvals_needed:
            undecided = ", ".join(task.name for task in counting if not task.is_satisfied)
            needed = self.plan.approvals_needed
            return f"step {self.plan.key} has {given} of the {needed} approvals it needs (none from {undecided})"
        return None


@dataclass(slots=True)
class Plan:
    """A snapshot, and how far the run has come in it."""

    snapshot: Snapshot
    steps: list[Step]
    tasks: dict[str, Task]
    # How many steps have been activated.
    reached: int = 0
    paused: bool = False
    rejected: bool = False
    overridden: bool = False
    # Operators by the id of their unused step-up proof, and the requests that await a second operator by theirs.
    proofs: dict[str, str | None] = field(default_factory=dict)
    requests: dict[str, Told] = field(default_factory=dict)
    # Those who had been added to the run before this one, and must be added again. Names by id, and where only
    # the name is on record, by UNKNOWN and the task's id.
    owed: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Plan":
        plan = cls(snapshot, [Step(each) for each in snapshot.steps], {})
        for step in plan.steps:
            for task in step.plan.tasks:
                plan.add(
                    str(task.task_id), Task(step, str(task.membership_id), task.member_ref, task.bases, task.required)
                )
        return plan

    def add(self, task_id: str, task: Task) -> None:
        self.tasks[task_id] = task
        task.step.tasks.append(task)

    @property
    def active(self) -> Step | None:
        return self.steps[self.reached - 1] if self.reached else None

    def case(self, recorded: Json) -> Case:
        """With the plan's frozen rates, and for other currencies those that were recorded with the decision."""
        later = [FrozenConversion.model_validate(each) for each in recorded.get("conversions", ())]
        return self.snapshot.case(Exchange(None, [*later, *self.snapshot.conversions]))

    def parties(self, step: Step) -> Parties:
        prior: set[UUID] = set()
        counted: set[UUID] = set()
        for task in self.tasks.values():
            people = (task.holder, task.decider or task.holder)
            if task.step is step and task.state in ("APPROVED", "REJECTED", "SKIPPED"):
                counted.update(map(UUID, people))
            elif task.state == "APPROVED":
                prior.update(map(UUID, people))
        frozen = self.snapshot.parties
        return Parties(frozenset(frozen.interested), frozenset(frozen.coders), frozenset(prior), frozenset(counted))


@dataclass(slots=True)
class Run:
    number: int
    submitted: Told
    entries: list[Told] = field(default_factory=list)
    # None while the run is live.
    outcome: str | None = None
    # None if something that the replay needs is erased, missing or altered.
    plan: Plan | None = None
    compiled_again: bool = False
