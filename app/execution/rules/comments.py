"""Who may write and read a run's comments."""

from app.authz.model import INTERESTED, Sight
from app.execution.errors import NotAParticipant
from app.execution.model import Comment, Run, Visibility
from app.intake.model import Document
from app.kernel.actor import Actor, Role


def readable(document: Document, actor: Actor, sight: Sight | None) -> tuple[Visibility, ...]:
    """An administrator who is a party to the document reads what the other participants read, and no more."""
    if sight is not Sight.FULL:
        return ()
    oversees = actor.holds(Role.WORKFLOW_ADMIN, Role.AUDITOR, entity=document.legal_entity_ref)
    if oversees and not document.relations(actor.membership_id) & INTERESTED:
        return "WORKFLOW_PARTICIPANTS", "ADMIN_AND_AUDIT"
    return ("WORKFLOW_PARTICIPANTS",)


def add(run: Run, actor: Actor, sight: Sight | None, body: str, visibility: Visibility) -> Comment:
    """One writes only where one can read."""
    if visibility not in readable(run.document, actor, sight):
        raise NotAParticipant(
            "Only a workflow-admin or an auditor who is no party to the document can write this comment."
        )
    comment_id = run.comment(actor, "GENERAL", body, visibility=visibility)
    run.note("COMMENT_ADDED", commentId=comment_id, visibility=visibility)
    return run.new_comments[-1]
