"""A step's reminders, deadline and escalations: when each is due, and what it does."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from app.authz.model import Case
from app.authz.rules.eligibility import beyond
from app.compiler.rules import deadlines
from app.compiler.rules.assignment import NobodyFound, Search
from app.compiler.rules.survey import Survey
from app.directory.model.entries import Member
from app.directory.model.rates import NoRate
from app.execution.model import Run, Step, StepState, Task, WorkflowState, World
from app.execution.rules import ending, handover, progress
from app.execution.rules.standing import bar_on_holder, parties
from app.policy.model.document_type import PAYMENT_PROPOSAL, PAYSLIP
from app.policy.model.facts import Facts
from app.policy.model.template import Escalation, Lookup, Selector

# The template's lookup tables, which the snapshot does not hold and only a selector of theirs needs.
Lookups = Callable[[], Mapping[str, Lookup]]


@dataclass(frozen=True, slots=True)
class Timer:
    name: str
    at: datetime
    # None for the deadline itself.
    escalation: Escalation | None

    @property
    def reminds(self) -> bool:
        return self.escalation is not None and self.escalation.action == "REMIND"


def pending(run: Run, step: Step, world: World) -> list[Timer]:
    """The timers that have not fired, earliest first. Time that the step stood paused does not count."""
    if step.activated_at is None:
        return []
    notifications, zone = run.snapshot.notifications, run.snapshot.inputs.time_zone
    reminders = notifications.reminders if notifications else ()
    planned = {f"reminder:{n}": Escalation(after=after, action="REMIND") for n, after in enumerate(reminders)}
    planned |= {f"escalation:{n}": each for n, each in enumerate(run.plan_of(step).escalation)}
    timers = [Timer("deadline", step.due_at, None)] if step.due_at else []
    for name, each in planned.items():
        working = world.roster.working_days(run.entity).__contains__ if each.working_days else None
        at = deadlines.shift(step.activated_at, each.after, zone, working) + timedelta(milliseconds=step.paused_ms)
        timers.append(Timer(name, at, each))
    return sorted((timer for timer in timers if timer.name not in step.timers_fired), key=lambda timer: timer.at)


def fire(run: Run, step: Step, lookups: Lookups, world: World) -> None:
    """Do what is due, in order, and stop if that ends the step."""
    due = [timer for timer in pending(run, step, world) if timer.at <= world.now]
    if due:
        run.change_step(step, timers_fired=[*step.timers_fired, *(timer.name for timer in due)])
    for timer in due:
        if timer.escalation is None:
            run.note("STEP_OVERDUE", step)
            run.announce("step-overdue", step=_told(step))
        elif not timer.reminds:
            _escalate(run, step, timer.escalation, lookups, world)
        if run.steps[step.id].state != StepState.ACTIVE:
            return
    # After an outage several reminders are due at once. One goes out, to whoever holds the tasks by now.
    if any(timer.reminds for timer in due):
        _remind(run, step, world)


def _remind(run: Run, step: Step, world: World) -> None:
    if tasks := [task for task in run.tasks_of(step) if task.is_open and bar_on_holder(run, task, world) is None]:
        listed = [{"taskId": str(task.id), "assignee": progress.name_of(task, world)} for task in tasks]
        run.note("REMINDER_DUE", step, tasks=listed)
        run.announce("reminder-due", step=_told(step) | {"taskIds": [str(task.id) for task in tasks]})


def _escalate(run: Run, step: Step, escalation: Escalation, lookups: Lookups, world: World) -> None:
    """An escalation that cannot be carried out leaves the step as it is, and says so in the history and in an event."""
    action, targets = (
        escalation.action,
        list(_targets(run, step, escalation.to, lookups, world)) if escalation.to else [],
    )
    grounds = {}
    if action == "APPROVE":
        case = run.case(world)
        obstacle = _against_timing_out(run, step, case)
        grounds["conversions"] = [each.to_json() for each in case.exchange.used.values()]
    elif action == "RETURN_TO_OWNER":
        obstacle = None
    else:
        carried_out = _reassign(run, step, targets, world) if action == "REASSIGN" else _add(run, step, targets, world)
        obstacle = None if carried_out else "NOBODY_ELIGIBLE"
    run.note("ESCALATION_FAILED" if obstacle else "STEP_ESCALATED", step, action=action, reason=obstacle, **grounds)
    told = {"action": action, "carriedOut": obstacle is None}
    run.announce("escalated", step=_told(step), escalation=told)
    if action == "RETURN_TO_OWNER":
        ending.return_to_owner(run, "ESCALATED", world)
    elif action == "APPROVE" and obstacle is None:
        for task in run.tasks_of(step):
            if task.is_open:
                progress.cancel_task(run, task, "TIMED_OUT", world)
        run.change_step(step, state=StepState.TIMED_OUT, completed_at=world.now)
        progress.advance(run, world)


def _reassign(run: Run, step: Step, targets: list[Member], world: World) -> bool:
    """Each waiting task goes to another of the people found. A task for which nobody is left stays where it is."""
    moved = False
    for task in run.tasks_of(step):
        if task.is_open and task.required and not task.added:
            offers = (handover.successor_of(run, task, target, world) for target in targets)
            if new := next((offer for offer in offers if isinstance(offer, Task)), None):
                handover.hand_over(run, task, new, "ESCALATED", None, world)
                moved = True
    return moved


def _add(run: Run, step: Step, targets: list[Member], world: World) -> bool:
    offers = (handover.additional_task(run, step, target, world) for target in targets)
    if new := next((offer for offer in offers if isinstance(offer, Task)), None):
        handover.add(run, new, "ESCALATED", None, world)
    return new is not None


def _targets(run: Run, step: Step, selector: Selector, lookups: Lookups, world: World) -> Iterator[Member]:
    """Today's people, found as the compiler would find them."""
    case, plan, snapshot = run.case(world), run.plan_of(step), run.snapshot
    uses_lookup = any(finder.lookup for finder in (selector, *selector.fallbacks))
    search = Search(
        Survey(world.roster, case, world.now),
        case,
        Facts(snapshot.document.routing_facts, list, case.exchange),
        lookups() if uses_lookup else {},
        snapshot.parties.concerns,
        plan.separation,
        parties(run, step),
        plan.require_authority,
        whole_chain=False,
    )
    try:
        found = search.people(selector)
    except (NobodyFound, NoRate):
        return
    yield from (world.roster.by_id[member_id] for member_id in dict(found))


def _against_timing_out(run: Run, step: Step, case: Case) -> str | None:
    """The conditions of automatic approval, and nothing that a person or a precondition has put in the way."""
    snapshot = run.snapshot
    if run.document.document_type in (PAYSLIP, PAYMENT_PROPOSAL) or snapshot.document.flags:
        return "NEVER_AUTOMATIC"
    if run.document.has_unsafe_file:
        return "UNSAFE_FILE"
    if snapshot.automatic_cap is None or beyond(snapshot.automatic_cap, case):
        return "ABOVE_CAP"
    if run.plan_of(step).unmet_preconditions:
        return "PRECONDITION_UNMET"
    return "APPROVER_ADDED" if any(task.is_open and task.added for task in run.tasks_of(step)) else None


def is_running(run: Run, step: Step) -> bool:
    return run.workflow.state == WorkflowState.IN_REVIEW and step.state == StepState.ACTIVE


def _told(step: Step) -> dict[str, object]:
    return {"key": step.step_key, "position": step.position}
