"""Changing who is asked in a live run: reassigning a task, and adding an approver."""

from collections.abc import Iterator
from dataclasses import replace
from uuid import UUID

from app.authz.errors import NotToYourself, OwnDocument
from app.authz.model import INTERESTED, Bar, Basis, Relation
from app.authz.rules.actors import against_scope
from app.authz.rules.visibility import SEEING_RELATIONS
from app.compiler.rules.assignment import WHY
from app.directory.model.entries import Member
from app.execution import errors
from app.execution.model import ADDED, Run, Step, StepState, Task, TaskState, WorkflowState, World
from app.execution.rules.progress import name_of
from app.execution.rules.standing import (
    against_handling,
    against_stepping_in,
    delegation_for,
    grounds_for,
    not_actionable,
    parties,
    require,
    require_tag,
    tasks_for,
)
from app.intake.rules.rights import joined
from app.kernel.actor import Actor, Role, Scope
from app.kernel.etag import Tag
from app.kernel.ids import new_id
from app.kernel.refusal import FieldError, Refusal, require_valid
from app.policy.model.template import MAXIMUM_TASKS


def against_reassigning(run: Run, task: Task, actor: Actor, world: World) -> Refusal | None:
    """The holder need not be eligible any more: handing over is the way out when they are not."""
    refusal = against_handling(run, task, actor, world) or against_scope(actor, Scope.DECIDE)
    if refusal is None and _is_barred_party(run, task, actor):
        refusal = OwnDocument("This document concerns you, so you cannot choose its approver. Ask a workflow-admin.")
    if refusal and actor.holds(Role.WORKFLOW_ADMIN, entity=run.entity):
        refusal = against_stepping_in(run, actor)
    return refusal or (None if task.is_open else not_actionable(run, task))


def _is_barred_party(run: Run, task: Task, actor: Actor) -> bool:
    separation = run.plan_of(run.step_of(task)).separation
    return separation.deny_submitter and bool(run.document.relations(actor.membership_id) & INTERESTED)


def reassign(run: Run, actor: Actor, task_id: UUID, tag: Tag, to: UUID, reason: str, world: World) -> Task:
    task = run.tasks[task_id]
    require(against_reassigning(run, task, actor, world))
    target = _other_member(actor, to, world)
    new = require(successor_of(run, task, target, world)) if target else None
    if new and against_handling(run, task, actor, world) and delegation_for(run, new, actor.membership_id, world):
        raise NotToYourself("You stand in for this person, so the task would be yours. Choose someone else.")
    require_tag(run, task, tag)
    require_valid(_unknown("/toMembershipId", "member with this id", target))
    assert new is not None
    return hand_over(run, task, new, "REASSIGNED", run.comment(actor, "REASON", reason, task), world)


def successor_of(run: Run, task: Task, target: Member, world: World) -> Task | Refusal:
    """The task as the target would hold it, if they may."""
    bases = tuple(basis.model_copy(update={"reassigned": True}) for basis in task.bases)
    return _task_for(run, run.step_of(task), target, bases, world)


def hand_over(run: Run, old: Task, new: Task, cause: str, comment_id: UUID | None, world: World) -> Task:
    run.change_task(old, state=TaskState.SUPERSEDED, cancellation_reason=cause)
    _admit(run, new)
    facts = {"previousTaskId": old.id, "previousAssignee": name_of(old, world), "assignee": name_of(new, world)}
    holder = new.assigned_membership_id
    run.note("TASK_REASSIGNED", new, assigneeMembershipId=holder, reason=cause, commentId=comment_id, **facts)
    run.announce("task-reassigned", task=_told(run, new) | {"previousId": str(old.id)}, reasonCode=cause)
    return new


def against_adding(run: Run, actor: Actor, world: World) -> Refusal | None:
    # An investigator has sight of the case, and no say in it.
    parts = run.document.relations(actor.membership_id) & SEEING_RELATIONS - {Relation.INVESTIGATOR}
    if not (parts or tasks_for(run, actor.membership_id, world)):
        is_admin = actor.holds(Role.WORKFLOW_ADMIN, entity=run.entity)
        if refusal := against_stepping_in(run, actor) if is_admin else errors.NotAParticipant():
            return refusal
    return None if run.workflow.is_live else errors.WorkflowEnded()


def add_approver(
    run: Run, actor: Actor, tag: Tag, member_id: UUID, step_key: str | None, reason: str, world: World
) -> Task:
    require(against_adding(run, actor, world))
    step = (
        next((each for each in run.steps.values() if each.step_key == step_key), None) if step_key else run.active_step
    )
    target = _other_member(actor, member_id, world)
    new = require(additional_task(run, step, target, world)) if step and target else None
    tag.require(run.workflow.tag)
    require_valid(
        [*_unknown("/membershipId", "member with this id", target), *_unknown("/stepKey", "step with this key", step)]
    )
    assert new is not None
    return add(run, new, "ADDED_BY_PARTICIPANT", run.comment(actor, "REASON", reason), world)


def additional_task(run: Run, step: Step, target: Member, world: World) -> Task | Refusal:
    if (
        step.state not in (StepState.PENDING, StepState.ACTIVE)
        or sum(task.is_open for task in run.tasks.values()) >= MAXIMUM_TASKS
    ):
        return errors.StepNotOpen()
    return _task_for(run, step, target, (_added_basis(run, step, target),), world)


def add(run: Run, new: Task, cause: str, comment_id: UUID | None, world: World) -> Task:
    _admit(run, new)
    _note_added(run, new, world, reason=cause, commentId=comment_id)
    run.announce("approver-added", task=_told(run, new), reasonCode=cause)
    return new


def carry_added_approvers(prior: Run, run: Run, world: World) -> None:
    """Nobody can remove an added approver, so neither does starting over. The run has not begun its first step."""
    if prior.workflow.approval_mode or prior.workflow.state == WorkflowState.APPROVED:
        return
    for old in prior.tasks.values():
        if not old.added or old.state == TaskState.SUPERSEDED:
            continue
        same_key = (step for step in run.steps.values() if step.step_key == prior.step_of(old).step_key)
        step = next(same_key, None) or run.step_at(len(run.steps))
        if step is None:
            run.note("ADDED_APPROVER_DROPPED", assignee=name_of(old, world), reason="NO_STEP_APPLIES")
            continue
        member = world.roster.by_id[old.assigned_membership_id]
        basis = _added_basis(run, step, member)
        if own := next(
            (task for task in run.tasks_of(step) if task.assigned_membership_id == member.membership_id), None
        ):
            task = run.change_task(own, bases=(*own.bases, basis), required=True)
        else:
            task = _admit(run, _new_task(run, step, member, (basis,), world))
        _note_added(run, task, world, reason="CARRIED_OVER")


def _note_added(run: Run, task: Task, world: World, **facts: object) -> None:
    holder = task.assigned_membership_id
    run.note("APPROVER_ADDED", task, assignee=name_of(task, world), assigneeMembershipId=holder, **facts)


def _added_basis(run: Run, step: Step, member: Member) -> Basis:
    return Basis(
        selector=ADDED, member_ref=member.ref, essential=True, require_authority=run.plan_of(step).require_authority
    )


def _other_member(actor: Actor, member_id: UUID, world: World) -> Member | None:
    if member_id == actor.membership_id:
        raise NotToYourself
    return world.roster.by_id.get(member_id)


def _unknown(at: str, what: str, found: object) -> Iterator[FieldError]:
    if found is None:
        yield FieldError(at, "unknown-reference", f"There is no {what}.")


def _new_task(run: Run, step: Step, member: Member, bases: tuple[Basis, ...], world: World) -> Task:
    task = Task(
        new_id(), step.id, len(run.tasks) + 1, member.membership_id, bases, any(basis.required for basis in bases)
    )
    active = step.state == StepState.ACTIVE
    return replace(task, state=TaskState.ACTIONABLE, actionable_from=world.now, due_at=step.due_at) if active else task


def _task_for(run: Run, step: Step, target: Member, bases: tuple[Basis, ...], world: World) -> Task | Refusal:
    present = {task.assigned_membership_id for task in run.tasks_of(step) if task.is_open or task.is_satisfied}
    if target.membership_id in present | parties(run, step).counted:
        return errors.AlreadyInStep()
    task = _new_task(run, step, target, bases, world)
    if isinstance(bar := grounds_for(run, task, target, world), Bar):
        return errors.TargetNotEligible(f"{target.display_name} {WHY[bar]}. Choose someone else.", reason=bar.value)
    return task


def _admit(run: Run, task: Task) -> Task:
    run.tasks[task.id] = task
    run.document = joined(run.document, [(task.assigned_membership_id, Relation.ASSIGNEE)])
    return task


def _told(run: Run, task: Task) -> dict[str, str]:
    return {"id": str(task.id), "stepKey": run.step_of(task).step_key, "state": task.state}
