"""Pausing a run for a question, and going on."""

from datetime import timedelta
from uuid import UUID

from app.authz.model import Relation
from app.execution import errors
from app.execution.model import Investigation, Run, Step, WorkflowState, World
from app.execution.rules.decide import record_act
from app.execution.rules.standing import against_stepping_in, require, standing, tasks_for
from app.intake.model import DocumentState
from app.intake.rules.rights import joined
from app.kernel.actor import Actor, Role, missing_role
from app.kernel.clock import rfc3339
from app.kernel.etag import Tag
from app.kernel.ids import new_id
from app.kernel.refusal import FieldError, Invalid, Refusal


def against_opening(run: Run, actor: Actor, world: World) -> Refusal | None:
    """Whoever could decide a task now may ask first."""
    if not actor.holds(Role.REVIEWER, entity=run.entity):
        return missing_role(Role.REVIEWER)
    had = [task for task in run.tasks.values() if task.assigned_membership_id == actor.membership_id]
    found = [standing(run, task, actor, world) for task in tasks_for(run, actor.membership_id, world) or had]
    refusals = [each for each in found if isinstance(each, Refusal)]
    if not found:
        return errors.NotYourTask("Only an approver of the active step can open an investigation.")
    return refusals[0] if len(refusals) == len(found) else None


def open_investigation(
    run: Run, actor: Actor, tag: Tag, investigator_id: UUID, question: str, world: World
) -> Investigation:
    require(against_opening(run, actor, world))
    tag.require(run.workflow.tag)
    step = _active(run)
    require_investigator(run, investigator_id, actor.membership_id, world)
    comment_id = run.comment(actor, "INVESTIGATION_QUESTION", question)
    opened = run.keep(Investigation(new_id(), step.id, actor.membership_id, investigator_id, comment_id, world.now))
    decision = record_act(run, actor, "PAUSE_FOR_INVESTIGATION", comment_id, world)
    run.change_workflow(state=WorkflowState.PAUSED)
    run.change_document(state=DocumentState.PAUSED)
    _involve(run, opened, "INVESTIGATION_OPENED", world, decisionId=decision.id, commentId=comment_id)
    run.announce("paused", reasonCode="INVESTIGATION_OPENED", investigation={"id": str(opened.id)})
    ask_to_look_again(run)
    return opened


def against_answering(case: Investigation, actor: Actor) -> Refusal | None:
    if case.investigator_membership_id != actor.membership_id:
        return errors.NotInvestigator()
    return None if case.state == "OPEN" else errors.InvestigationNotOpen()


def answer(run: Run, actor: Actor, case: Investigation, tag: Tag, response: str, world: World) -> Investigation:
    require(against_answering(case, actor))
    tag.require(run.workflow.tag)
    comment_id = run.comment(actor, "INVESTIGATION_RESPONSE", response)
    answered = run.keep(case, state="ANSWERED", response_comment_id=comment_id, answered_at=world.now)
    run.note("INVESTIGATION_ANSWERED", _active(run), investigationId=case.id, commentId=comment_id)
    run.announce("investigation-answered", investigation={"id": str(case.id)})
    ask_to_look_again(run)
    return answered


def against_steering(run: Run, case: Investigation, actor: Actor) -> Refusal | None:
    """Resuming and withdrawing are for the opener or a workflow-admin."""
    if case.opened_by_membership_id != actor.membership_id:
        if not actor.holds(Role.WORKFLOW_ADMIN, entity=run.entity):
            return errors.NotYourInvestigation()
        if refusal := against_stepping_in(run, actor):
            return refusal
    return None if case.state in ("OPEN", "ANSWERED") else errors.InvestigationNotOpen("This investigation has ended.")


def against_resuming(run: Run, case: Investigation, actor: Actor) -> Refusal | None:
    return against_steering(run, case, actor) or (errors.InvestigationNotAnswered() if case.state == "OPEN" else None)


def resume(run: Run, actor: Actor, case: Investigation, tag: Tag, world: World) -> Investigation:
    require(against_resuming(run, case, actor))
    tag.require(run.workflow.tag)
    resumed = run.keep(case, state="RESUMED", resumed_at=world.now, resumed_by_membership_id=actor.membership_id)
    _go_on(run, actor, resumed, "INVESTIGATION_ANSWERED", None, world)
    return resumed


def withdraw(run: Run, actor: Actor, case: Investigation, tag: Tag, reason: str, world: World) -> Investigation:
    """Go on without an answer, so that an absent investigator freezes nothing."""
    require(against_steering(run, case, actor))
    tag.require(run.workflow.tag)
    comment_id = run.comment(actor, "REASON", reason)
    withdrawn = run.keep(case, state="CANCELLED")
    run.note("INVESTIGATION_WITHDRAWN", _active(run), investigationId=case.id)
    _go_on(run, actor, withdrawn, "INVESTIGATION_WITHDRAWN", comment_id, world)
    return withdrawn


def against_reassigning(run: Run, case: Investigation, actor: Actor) -> Refusal | None:
    asked = case.investigator_membership_id == actor.membership_id
    refusal = None if asked else against_steering(run, case, actor)
    return refusal or (None if case.state == "OPEN" else errors.InvestigationNotOpen())


def reassign(
    run: Run, actor: Actor, case: Investigation, tag: Tag, to: UUID, reason: str, world: World
) -> Investigation:
    require(against_reassigning(run, case, actor))
    tag.require(run.workflow.tag)
    require_investigator(run, to, case.opened_by_membership_id, world)
    if to == case.investigator_membership_id:
        raise _unsuitable("same-person", "This person is the investigator already.")
    moved = run.keep(case, investigator_membership_id=to)
    _involve(run, moved, "INVESTIGATION_REASSIGNED", world, commentId=run.comment(actor, "REASON", reason))
    run.announce("investigation-reassigned", investigation={"id": str(case.id)})
    return moved


def can_investigate(run: Run, member_id: UUID, world: World) -> bool:
    member, clearance = world.roster.by_id.get(member_id), run.document.clearance
    fit = member is not None and member.kind == "HUMAN" and world.roster.is_active(member, world.now)
    return fit and member is not None and (clearance is None or clearance in member.clearances)


def require_investigator(run: Run, member_id: UUID, opener_id: UUID, world: World) -> None:
    if not can_investigate(run, member_id, world):
        raise _unsuitable("not-eligible", "Name an active person, with the clearance if the document is restricted.")
    if member_id == opener_id:
        raise _unsuitable("same-person", "The person who asks cannot also be the one who answers.")


def ask_to_look_again(run: Run) -> None:
    """Move the tags of the tasks that are waiting, so that nobody decides from a page that lacks this."""
    for task in run.tasks_of(_active(run)):
        if task.is_open:
            run.change_task(task)


def _unsuitable(code: str, message: str) -> Invalid:
    return Invalid(errors=[FieldError("/investigatorMembershipId", code, message)])


def _active(run: Run) -> Step:
    assert run.active_step is not None
    return run.active_step


def _involve(run: Run, case: Investigation, action: str, world: World, **facts: object) -> None:
    run.document = joined(run.document, [(case.investigator_membership_id, Relation.INVESTIGATOR)])
    name = world.roster.by_id[case.investigator_membership_id].display_name
    run.note(action, _active(run), investigationId=case.id, assignee=name, **facts)


def _go_on(
    run: Run, actor: Actor, case: Investigation, reason_code: str, comment_id: UUID | None, world: World
) -> None:
    step, pause = _active(run), max(world.now - case.opened_at, timedelta())
    plan, due_at = run.plan_of(step), step.due_at
    # A deadline that counts from activation stood still. One that is tied to the document's own date did not.
    if due_at and (plan.deadline_date is None or step.late_on_arrival):
        due_at += pause
    run.change_step(step, paused_ms=step.paused_ms + pause // timedelta(milliseconds=1), due_at=due_at)
    for task in run.tasks_of(step):
        if task.is_open:
            run.change_task(task, due_at=due_at)
    decision = record_act(run, actor, "RESUME", comment_id, world, reason_code)
    run.change_workflow(state=WorkflowState.IN_REVIEW)
    run.change_document(state=DocumentState.IN_REVIEW)
    facts = {"investigationId": case.id, "decisionId": decision.id, "commentId": comment_id, "reasonCode": reason_code}
    run.note("WORKFLOW_RESUMED", step, dueAt=due_at and rfc3339(due_at), **facts)
    run.announce("resumed", reasonCode=reason_code, investigation={"id": str(case.id)})
