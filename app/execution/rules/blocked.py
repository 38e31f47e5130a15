"""Whether a run can still be finished by the people it is waiting for."""

from collections.abc import Iterator
from dataclasses import dataclass
from uuid import UUID

from app.compiler.rules.assignment import WHY
from app.compiler.rules.staffing import Demand, first_unstaffable
from app.execution.model import Run, Step, StepState, Task, World
from app.execution.rules.progress import name_of
from app.execution.rules.standing import bar_on_holder, can_reach


@dataclass(frozen=True, slots=True)
class Obstacle:
    code: str
    message: str
    step_key: str
    # What has to be handed over to clear it.
    task_id: UUID | None = None
    investigation_id: UUID | None = None


def obstacles(run: Run, world: World) -> list[Obstacle]:
    """Empty unless the run is blocked. A delegate can do only what the holder could, so the holders settle it."""
    if not run.workflow.is_live:
        return []
    steps = [step for step in run.steps.values() if step.state in (StepState.ACTIVE, StepState.PENDING)]
    found, demands = list(_of_investigation(run, world)), []
    for step in steps:
        demand, of_step = _of_step(run, step, world)
        demands.append(demand)
        found += of_step
    if not found and (index := first_unstaffable(demands)) is not None:
        step = steps[index]
        message = "Everyone who could approve this step is needed for an earlier one, and it needs different people."
        found += [Obstacle("TOO_FEW_DISTINCT_PEOPLE", message, step.step_key, task.id) for task in _waiting(run, step)]
    if run.document.has_unsafe_file:
        message = "A file of this version has failed a malware scan since it was submitted."
        found.insert(0, Obstacle("UNSAFE_FILE", message, steps[0].step_key))
    return found


def _waiting(run: Run, step: Step) -> list[Task]:
    return [task for task in run.tasks_of(step) if task.is_open and task.required]


def _of_step(run: Run, step: Step, world: World) -> tuple[Demand, list[Obstacle]]:
    waiting = _waiting(run, step)
    bars = {task.id: bar for task in waiting if (bar := bar_on_holder(run, task, world))}
    able = [task for task in waiting if task.id not in bars]
    needed = max(
        step.approvals_needed - sum(task.is_satisfied for task in run.tasks_of(step) if task.counts_for_mode), 0
    )
    demand = Demand(
        frozenset(task.assigned_membership_id for task in able if task.essential),
        frozenset(task.assigned_membership_id for task in able if task.counts_for_mode),
        needed,
        run.plan_of(step).separation.deny_prior_approver,
    )
    short = len(demand.pool) < needed
    return demand, [
        Obstacle(bars[task.id].value, f"{name_of(task, world)} {WHY[bars[task.id]]}.", step.step_key, task.id)
        for task in waiting
        if task.id in bars and (task.essential or (short and task.counts_for_mode))
    ]


def _of_investigation(run: Run, world: World) -> Iterator[Obstacle]:
    if (case := run.investigation) is None:
        return
    answered = case.state == "ANSWERED"
    awaited = case.opened_by_membership_id if answered else case.investigator_membership_id
    # An opener who stood in for someone loses sight of the run when the delegation ends.
    if not can_reach(run, awaited, world):
        message = (
            f"{world.roster.by_id[awaited].display_name} can no longer {'resume the run' if answered else 'answer'}."
        )
        step_key = run.steps[case.paused_step_snapshot_id].step_key
        yield Obstacle(
            "OPENER_INACTIVE" if answered else "INVESTIGATOR_INACTIVE", message, step_key, investigation_id=case.id
        )
