"""What a reader could do now, from the same rules that the commands enforce. It guides rendering and grants nothing."""

from app.authz.rules.actors import with_every_scope
from app.execution import errors
from app.execution.model import Run, Task, World
from app.execution.rules import correct, ending, handover, investigate, override
from app.execution.rules.standing import against_approving, against_files, against_stepping_in, standing, tasks_for
from app.intake.model import Document
from app.intake.rules import rights
from app.kernel.actor import Actor, Role
from app.kernel.refusal import Refusal

# Each action, with what stands against it or None.
Actions = dict[str, Refusal | None]


def on_task(run: Run, task: Task, actor: Actor, world: World) -> Actions:
    """The ways to answer a task. Correcting is among them only in a step that allows it."""
    found = standing(run, task, actor, world)
    refusal = found if isinstance(found, Refusal) else None
    actions = {"APPROVE": refusal or against_approving(run, task), "REJECT": refusal, "INVESTIGATE": refusal}
    return actions if correct.against_correcting(run, task) else actions | {"CORRECT": refusal}


def against_migrating(run: Run, actor: Actor) -> Refusal | None:
    return against_stepping_in(run, actor) or (against_files(run) if run.workflow.is_live else errors.WorkflowEnded())


def on_run(run: Run, actor: Actor, world: World) -> Actions:
    """An action is listed if it could be the reader's, and is open if it is open on any task."""
    if not run.workflow.is_live:
        return {}
    actor = with_every_scope(actor)
    actions: Actions = {}

    def offer(name: str, refusal: Refusal | None) -> None:
        if name not in actions or refusal is None:
            actions[name] = refusal

    own = tasks_for(run, actor.membership_id, world)
    is_admin = actor.holds(Role.WORKFLOW_ADMIN, entity=run.entity)
    for task in own:
        for name, refusal in on_task(run, task, actor, world).items():
            offer(name, refusal)
    for task in [each for each in run.tasks.values() if each.is_open] if is_admin else own:
        offer("REASSIGN", handover.against_reassigning(run, task, actor, world))
    if case := run.investigation:
        offer("RESPOND", investigate.against_answering(case, actor))
        offer("RESUME", investigate.against_resuming(run, case, actor))
        offer("REASSIGN_INVESTIGATION", investigate.against_reassigning(run, case, actor))
        offer("WITHDRAW_INVESTIGATION", investigate.against_steering(run, case, actor))
    offer("ADD_APPROVER", handover.against_adding(run, actor, world))
    offer("WITHDRAW", ending.against_ending(run, actor))
    offer("CANCEL", ending.against_ending(run, actor))
    if is_admin:
        offer("MIGRATE", against_migrating(run, actor))
    if actor.holds(Role.OVERRIDE_OPERATOR, entity=run.entity):
        offer("OVERRIDE", override.against_overriding(run, actor, world))
    return actions


def on_document(document: Document, actor: Actor, *, has_draft: bool) -> Actions:
    if document.erased_at:
        return {name: errors.Erased() for name in ("EDIT", "SUBMIT", "DELETE", "CANCEL", "AMEND")}
    holding = {
        "LIFT_HOLD" if document.on_hold else "HOLD": rights.against_holding(actor, document, on=not document.on_hold)
    }
    return {
        "EDIT": rights.against_editing(actor, document),
        "SUBMIT": rights.against_submitting(actor, document, has_draft=has_draft),
        "DELETE": rights.against_deleting(actor, document),
        "CANCEL": rights.against_cancelling(actor, document),
        "AMEND": rights.against_amending(actor, document),
    } | (holding if actor.holds(Role.WORKFLOW_ADMIN, entity=document.legal_entity_ref) else {})
