"""Re-performing a run: each entry is checked against the plan and the entries before it, and then takes effect."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from app.authz.model import Bar, Basis
from app.authz.rules.eligibility import beyond
from app.compiler.rules import deadlines
from app.kernel.canonical import Json
from app.policy.model.document_type import PAYMENT_PROPOSAL, PAYSLIP
from app.records.evidence.model import Told
from app.records.evidence.rules import grounds
from app.records.evidence.rules.configuration import Configuration
from app.records.evidence.rules.state import ADDED, UNKNOWN, Plan, Step, Task


@dataclass(frozen=True, slots=True)
class Move:
    plan: Plan
    entry: Told
    # Of the decision that the entry tells of, if it tells of one.
    grounds: Json
    configuration: Configuration
    # The names of the version's files that have failed a scan by now.
    unsafe_files: list[str]

    def task(self, fact: str = "taskId") -> Task | None:
        """The task that the entry names, if it is open."""
        task = self.plan.tasks.get(self.entry.facts[fact])
        return task if task and task.state == "OPEN" else None

    def step(self) -> Step | None:
        return next((step for step in self.plan.steps if step.plan.key == self.entry.facts["stepKey"]), None)


_NOT_OPEN = "the task is not an open task of the plan"


def _activate(move: Move) -> Iterator[str]:
    plan, step = move.plan, move.step()
    if step is None:
        yield "the plan has no such step"
        return
    if step.plan.position != plan.reached + 1:
        yield f"step {step.plan.key} is not the next one"
    elif plan.active and (lacking := plan.active.shortfall()):
        yield lacking
    plan.reached, step.activated_at = step.plan.position, move.entry.at


def _decide(move: Move) -> Iterator[str]:
    plan, entry, task = move.plan, move.entry, move.task()
    if task is None:
        yield _NOT_OPEN
        return
    if task.step is not plan.active:
        yield f"step {task.step.plan.key} was not the active one"
    if plan.paused:
        yield "the run was paused"
    if not task.holder:
        task.holder = move.grounds.get("delegation", {}).get("delegatorMembershipId") or entry.actor_id or ""
    yield from grounds.against_deciding(plan, task, entry, move.grounds, move.configuration)
    approved = entry.action == "TASK_APPROVED"
    if approved and task.step.plan.unmet_preconditions:
        yield f"the precondition {task.step.plan.unmet_preconditions[0].code} was not met"
    if (task.step.plan.require_comment or not approved) and "commentSha256" not in entry.facts:
        yield "it needs a comment, and has none"
    task.state, task.decider = "APPROVED" if approved else "REJECTED", entry.actor_id
    plan.rejected |= task.required and not approved


def _skip(move: Move) -> Iterator[str]:
    plan, task = move.plan, move.task()
    if task is None:
        yield _NOT_OPEN
        return
    terms = task.step.plan
    previous = plan.steps[terms.position - 2].tasks if terms.position > 1 else []
    repeated = [each.holder for each in previous if each.is_satisfied and each.decider in (None, each.holder)]
    if not task.holder:
        counted = {each.holder for each in task.step.tasks}
        task.holder = next((holder for holder in repeated if holder not in counted), "")
    if not plan.snapshot.skip_repeated_approver or terms.require_comment or terms.unmet_preconditions or task.is_added:
        yield f"the policy does not let {task.name} be skipped"
    elif task.holder not in repeated:
        yield f"{task.name} had not approved the step before"
    yield from grounds.against_separation(plan, task, task.holder, task.name)
    task.state = "SKIPPED"


def _cancel(move: Move) -> Iterator[str]:
    """Cancelling a task excuses nothing: its step still needs what it needed."""
    if task := move.task():
        task.state = "CANCELLED"
    else:
        yield _NOT_OPEN


def _reassign(move: Move) -> Iterator[str]:
    facts, old = move.entry.facts, move.task("previousTaskId")
    if old is None or facts["taskId"] in move.plan.tasks:
        yield _NOT_OPEN
        return
    old.state = "SUPERSEDED"
    holder = facts.get("assigneeMembershipId", "")
    new = Task(old.step, holder, facts["assignee"], old.bases, old.required, by_name_only=not holder)
    move.plan.add(facts["taskId"], new)


def _add(move: Move) -> Iterator[str]:
    plan, facts, step = move.plan, move.entry.facts, move.step()
    if step is None or step.plan.position < plan.reached:
        yield "the step is not an open step of the plan"
        return
    holder = facts.get("assigneeMembershipId", "")
    basis = Basis(selector=ADDED, essential=True, require_authority=step.plan.require_authority)
    if plan.owed.pop(holder, None) is None and facts.get("reason") == "CARRIED_OVER":
        # Where either entry lacks the id, names are all there is to go by, and they can have changed.
        unsure = [key for key in plan.owed if not holder or key.startswith(UNKNOWN)]
        plan.owed.pop(min(unsure, key=lambda key: plan.owed[key] != facts["assignee"], default=""), None)
    if facts["taskId"] not in plan.tasks:
        plan.add(facts["taskId"], Task(step, holder, facts["assignee"], (basis,), True, by_name_only=not holder))
    elif (own := move.task()) and holder in ("", own.holder):
        own.bases, own.required = (*own.bases, basis), True
    else:
        yield _NOT_OPEN


def _complete(move: Move) -> Iterator[str]:
    step = move.step()
    if step is None or step is not move.plan.active:
        yield "the step was not the active one"
    elif lacking := step.shortfall():
        yield lacking


def _escalate(move: Move) -> Iterator[str]:
    """Other escalations act through entries of their own. Only this one passes a step without a decision."""
    plan, entry, step = move.plan, move.entry, move.step()
    if entry.facts["action"] != "APPROVE":
        return
    if step is None or step.activated_at is None or step is not plan.active or plan.paused:
        yield "the step was not running"
        return
    # Holidays and pauses only ever make it later.
    zone = plan.snapshot.inputs.time_zone
    allowed = (each for each in step.plan.escalation if each.action == "APPROVE")
    if not any(deadlines.shift(step.activated_at, each.after, zone, None) <= entry.at for each in allowed):
        yield f"the policy did not let step {step.plan.key} pass without a decision at that time"
    if step.plan.unmet_preconditions or any(task.is_added and task.state == "OPEN" for task in step.tasks):
        yield "a precondition or an added approver stood in the way"
    yield from _against_automatic(move)
    step.timed_out = True


def _against_automatic(move: Move) -> Iterator[str]:
    snapshot, case = move.plan.snapshot, move.plan.case(move.entry.facts)
    # At schema revision 0001, a timeout did not record the rate that it used.
    unrecorded = move.entry.action == "STEP_ESCALATED" and "conversions" not in move.entry.facts
    excused = (None, Bar.NO_RATE) if unrecorded else (None,)
    if case.document_type in (PAYSLIP, PAYMENT_PROPOSAL) or snapshot.document.flags:
        yield "such a document always needs a person"
    elif snapshot.automatic_cap is None or beyond(snapshot.automatic_cap, case) not in excused:
        yield "the amount is not within a cap for automatic approval"


def _pause(move: Move) -> Iterator[str]:
    pausing = move.entry.action == "INVESTIGATION_OPENED"
    if move.plan.paused == pausing:
        yield "the run was paused already" if pausing else "the run was not paused"
    move.plan.paused = pausing


def _prove(move: Move) -> Iterator[str]:
    move.plan.proofs[move.entry.facts["stepUpProofId"]] = move.entry.actor_id
    yield from ()


def _request_override(move: Move) -> Iterator[str]:
    yield from grounds.against_operating(move.plan, move.entry)
    move.plan.requests[move.entry.facts["overrideId"]] = move.entry


def _override(move: Move) -> Iterator[str]:
    yield from grounds.against_operating(move.plan, move.entry)
    yield from grounds.against_confirming(move.plan, move.entry)
    move.plan.overridden = True


def _approve(move: Move) -> Iterator[str]:
    plan, mode = move.plan, move.entry.facts["mode"]
    if plan.rejected:
        yield "a required approver had rejected it"
    yield from (f"the file {name} had failed a malware scan" for name in move.unsafe_files)
    if (move.entry.facts.get("outcomeAttributes") or {}) != plan.snapshot.outcome_attributes:
        yield "its outcome attributes are not those of the plan"
    if not plan.overridden:
        yield from filter(None, (step.shortfall() for step in plan.steps))
        if plan.steps:
            yield from (f"{name}, who had been added in the run before, was not asked" for name in plan.owed.values())
        else:
            yield from _against_automatic(move)
    by_people = plan.steps and not any(step.timed_out for step in plan.steps)
    if mode != (true := "EMERGENCY_OVERRIDE" if plan.overridden else "STANDARD" if by_people else "AUTOMATIC"):
        yield f"it is recorded as {mode}, and the entries before it make it {true}"


def _reject(move: Move) -> Iterator[str]:
    if not move.plan.rejected:
        yield "no required approver had rejected it"


# An entry of any other action changes nothing that an outcome depends on.
MOVES: dict[str, Callable[[Move], Iterator[str]]] = {
    "STEP_ACTIVATED": _activate,
    "TASK_APPROVED": _decide,
    "TASK_REJECTED": _decide,
    "TASK_SKIPPED": _skip,
    "TASK_CANCELLED": _cancel,
    "TASK_REASSIGNED": _reassign,
    "APPROVER_ADDED": _add,
    "STEP_COMPLETED": _complete,
    "STEP_SKIPPED": _complete,
    "STEP_ESCALATED": _escalate,
    "INVESTIGATION_OPENED": _pause,
    "WORKFLOW_RESUMED": _pause,
    "STEP_UP_PROVED": _prove,
    "OVERRIDE_REQUESTED": _request_override,
    "WORKFLOW_OVERRIDDEN": _override,
    "WORKFLOW_APPROVED": _approve,
    "WORKFLOW_REJECTED": _reject,
}
# The type of the decision that each of these tells of.
DECISIONS = {
    "TASK_APPROVED": "APPROVE",
    "TASK_REJECTED": "REJECT",
    "INVESTIGATION_OPENED": "PAUSE_FOR_INVESTIGATION",
    "WORKFLOW_RESUMED": "RESUME",
    "WORKFLOW_OVERRIDDEN": "OVERRIDE_APPROVE",
    "WORKFLOW_CANCELLED": "CANCEL",
    "WORKFLOW_WITHDRAWN": "WITHDRAW",
}
