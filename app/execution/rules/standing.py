"""Whether a member may decide a task now. Commands, the inbox and `allowedActions` all ask here."""

from dataclasses import replace
from uuid import UUID

from app.authz.errors import HumansOnly, refusal_for
from app.authz.model import Bar, Grounds, Parties
from app.authz.rules.eligibility import eligibility
from app.compiler.errors import unmet
from app.directory.model.entries import Member
from app.execution import errors
from app.execution.model import Run, Step, Task, TaskState, WorkflowState, World
from app.kernel.actor import Actor, Role, missing_role
from app.kernel.refusal import Refusal

_NOT_ACTIONABLE = {
    TaskState.PENDING: "This task's step has not started yet. It appears in your inbox when it does.",
    TaskState.APPROVED: "This task has already been approved.",
    TaskState.REJECTED: "This task has already been rejected.",
}


def grounds_for(run: Run, task: Task, member: Member, world: World) -> Grounds | Bar:
    step = run.step_of(task)
    separation = run.plan_of(step).separation
    return eligibility(world.roster, member, run.case(world), task.bases, separation, parties(run, step), world.now)


def parties(run: Run, step: Step) -> Parties:
    prior: set[UUID] = set()
    counted: set[UUID] = set()
    for decision in run.decisions:
        if decision.task_snapshot_id and decision.decision_type in ("APPROVE", "REJECT"):
            people = filter(None, (decision.actor_membership_id, decision.acting_for_membership_id))
            if run.tasks[decision.task_snapshot_id].step_snapshot_id == step.id:
                counted.update(people)
            elif decision.decision_type == "APPROVE":
                prior.update(people)
    return replace(Parties.of(run.document.participants), prior_approvers=frozenset(prior), counted=frozenset(counted))


def standing(run: Run, task: Task, actor: Actor, world: World, delegation_id: UUID | None = None) -> Grounds | Refusal:
    """The grounds for a decision by the actor, or the first refusal that applies: who, then state, then limits."""
    if not actor.holds(Role.REVIEWER, entity=run.snapshot.document.routing_facts["legalEntityRef"]):
        return missing_role(Role.REVIEWER)
    if not actor.is_human:
        return HumansOnly()
    if task.assigned_membership_id != actor.membership_id:
        return errors.NotYourTask()
    if delegation_id:
        return errors.NoSuchDelegation()
    if task.state != TaskState.ACTIONABLE:
        detail = _NOT_ACTIONABLE.get(
            TaskState(task.state), "This task has ended without you, so there is nothing to decide."
        )
        return errors.TaskNotActionable(detail, taskState=task.state, workflowState=run.workflow.state)
    if run.workflow.state == WorkflowState.PAUSED:
        return errors.WorkflowPaused()
    found = grounds_for(run, task, world.roster.by_id[actor.membership_id], world)
    return refusal_for(found) if isinstance(found, Bar) else found


def against_approving(run: Run, task: Task) -> Refusal | None:
    """A step's precondition stops approval only: the way out is to reject or correct."""
    failed = run.plan_of(run.step_of(task)).unmet_preconditions
    return unmet(failed[0].code, failed[0].message) if failed else None
