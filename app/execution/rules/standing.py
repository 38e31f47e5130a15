"""Whether a member may decide a task now. Commands, the inbox and `allowedActions` all ask here."""

from dataclasses import replace
from typing import TypeVar
from uuid import UUID

from app.attachments.errors import UnsafeAttachment
from app.authz.errors import HumansOnly, refusal_for
from app.authz.model import INTERESTED, Bar, Delegation, Grounds, Parties, Sight
from app.authz.rules.actors import against_administering, as_absent
from app.authz.rules.delegations import covers
from app.authz.rules.eligibility import eligibility
from app.authz.rules.visibility import sight
from app.compiler.errors import unmet
from app.directory.model.entries import Member
from app.execution import errors
from app.execution.model import Run, Step, Task, TaskState, WorkflowState, World
from app.kernel.actor import Actor, Role, missing_role
from app.kernel.etag import Tag
from app.kernel.refusal import Refusal

T = TypeVar("T")

_NOT_ACTIONABLE = {
    TaskState.PENDING: "This task's step has not started yet. It appears in your inbox when it does.",
    TaskState.APPROVED: "This task has already been approved.",
    TaskState.REJECTED: "This task has already been rejected.",
}


def grounds_for(
    run: Run, task: Task, member: Member, world: World, delegation: Delegation | None = None
) -> Grounds | Bar:
    step = run.step_of(task)
    separation, case = run.plan_of(step).separation, run.case(world)
    return eligibility(world.roster, member, case, task.bases, separation, parties(run, step), world.now, delegation)


def bar_on_holder(run: Run, task: Task, world: World) -> Bar | None:
    found = grounds_for(run, task, world.roster.by_id[task.assigned_membership_id], world)
    return found if isinstance(found, Bar) else None


def delegation_for(run: Run, task: Task, member_id: UUID, world: World) -> Delegation | None:
    """The delegation under which a member stands in for the task's holder. Two of one delegator never overlap."""
    holder = task.assigned_membership_id
    for delegation in world.delegations.held_by(member_id, world.now):
        # An admin who arranges someone's delegation does not thereby choose who approves their own document.
        arranger = delegation.created_by_membership_id
        arranged_by_party = arranger != holder and run.document.relations(arranger) & INTERESTED
        if (
            delegation.delegator_membership_id == holder
            and not arranged_by_party
            and covers(delegation, run.case(world), task.bases)
        ):
            return delegation
    return None


def tasks_for(run: Run, member_id: UUID, world: World) -> list[Task]:
    """A member's open tasks: their own, then those they stand in for."""
    open_tasks = [task for task in run.tasks.values() if task.is_open]
    own = [task for task in open_tasks if task.assigned_membership_id == member_id]
    return own + [task for task in open_tasks if delegation_for(run, task, member_id, world)]


def is_lent(run: Run, member_id: UUID, world: World) -> bool:
    """A delegation lends sight of the cases that are under way during it, not of all the delegator has ever seen."""
    ended = run.workflow.completed_at
    return run.sealed is not None and any(
        task.state != TaskState.SUPERSEDED
        and (delegation := delegation_for(run, task, member_id, world))
        and (ended is None or ended >= delegation.valid_from)
        for task in run.tasks.values()
    )


def can_reach(run: Run, member_id: UUID, world: World) -> bool:
    """Whether a member who has had a part in the run could still send a command about it."""
    member, document = world.roster.by_id[member_id], run.document
    lent = is_lent(run, member_id, world)
    seen = sight(as_absent(member, world.now), document.exposure, document.relations(member_id), lent=lent)
    return seen is Sight.FULL and world.roster.is_active(member, world.now)


def parties(run: Run, step: Step) -> Parties:
    prior: set[UUID] = set()
    # A skip stands for its holder's approval, and leaves no decision behind.
    counted = {task.assigned_membership_id for task in run.tasks_of(step) if task.state == TaskState.SKIPPED}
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
    if refusal := against_handling(run, task, actor, world):
        return refusal
    own = task.assigned_membership_id == actor.membership_id
    delegation = None if own else delegation_for(run, task, actor.membership_id, world)
    if delegation_id and (delegation is None or delegation.id != delegation_id):
        return errors.NoSuchDelegation()
    if task.state != TaskState.ACTIONABLE:
        return not_actionable(run, task)
    if run.workflow.state == WorkflowState.PAUSED:
        return errors.WorkflowPaused()
    found = grounds_for(run, task, world.roster.by_id[actor.membership_id], world, delegation)
    return refusal_for(found) if isinstance(found, Bar) else found


def against_handling(run: Run, task: Task, actor: Actor, world: World) -> Refusal | None:
    """Whether the task is the actor's to handle at all, as its holder or the holder's delegate."""
    if not actor.holds(Role.REVIEWER, entity=run.entity):
        return missing_role(Role.REVIEWER)
    if not actor.is_human:
        return HumansOnly()
    if task.assigned_membership_id != actor.membership_id and not delegation_for(run, task, actor.membership_id, world):
        return errors.NotYourTask()
    return None


def against_stepping_in(run: Run, actor: Actor) -> Refusal | None:
    return against_administering(actor, run.entity, run.document.relations(actor.membership_id))


def not_actionable(run: Run, task: Task) -> Refusal:
    detail = _NOT_ACTIONABLE.get(
        TaskState(task.state), "This task has ended without you, so there is nothing to decide."
    )
    return errors.TaskNotActionable(detail, taskState=task.state, workflowState=run.workflow.state)


def require(found: T | Refusal) -> T:
    if isinstance(found, Refusal):
        raise found
    return found


def require_tag(run: Run, task: Task, tag: Tag) -> None:
    """The workflow's tag is strict. The task's moves only with what its holder must see again."""
    tag.require(task.tag if tag.kind == "task" else run.workflow.tag)


def against_approving(run: Run, task: Task) -> Refusal | None:
    """A step's precondition stops approval only: the way out is to reject or correct."""
    failed = run.plan_of(run.step_of(task)).unmet_preconditions
    return against_files(run) or (unmet(failed[0].code, failed[0].message) if failed else None)


def against_files(run: Run) -> Refusal | None:
    """No way to an approval leads past malware: no approver, override, deadline or new policy."""
    return UnsafeAttachment() if run.document.has_unsafe_file else None
