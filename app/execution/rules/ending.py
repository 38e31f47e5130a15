"""Ending a run without a decision on it: withdrawing, cancelling, superseding."""

from uuid import UUID

from app.execution import errors
from app.execution.model import Run, WorkflowState, World
from app.execution.rules import progress
from app.execution.rules.decide import record_act
from app.execution.rules.standing import require
from app.intake.errors import NotYourDocument
from app.intake.model import DocumentState
from app.intake.rules import rights
from app.kernel.actor import Actor
from app.kernel.etag import Tag
from app.kernel.refusal import Refusal


def against_ending(run: Run, actor: Actor) -> Refusal | None:
    if not rights.keeps(actor, run.document):
        return NotYourDocument()
    return None if run.workflow.is_live else errors.WorkflowEnded()


def withdraw(run: Run, actor: Actor, tag: Tag, reason: str, world: World) -> None:
    """Take the document back, to correct it and submit it again."""
    require(against_ending(run, actor))
    tag.require(run.workflow.tag)
    comment_id = run.comment(actor, "REASON", reason)
    decision = record_act(run, actor, "WITHDRAW", comment_id, world)
    return_to_owner(run, "WITHDRAWN_BY_OWNER", world, decisionId=decision.id, commentId=comment_id)


def return_to_owner(run: Run, reason_code: str, world: World, **facts: UUID) -> None:
    progress.end(run, WorkflowState.WITHDRAWN, DocumentState.DRAFT, world)
    run.note("WORKFLOW_WITHDRAWN", None, reasonCode=reason_code, **facts)
    run.announce("withdrawn", reasonCode=reason_code)


def cancel(run: Run, actor: Actor, tag: Tag, reason: str, world: World) -> None:
    require(against_ending(run, actor))
    tag.require(run.workflow.tag)
    comment_id = run.comment(actor, "REASON", reason)
    decision = record_act(run, actor, "CANCEL", comment_id, world)
    progress.end(run, WorkflowState.CANCELLED, DocumentState.CANCELLED, world)
    run.note("WORKFLOW_CANCELLED", decisionId=decision.id, commentId=comment_id)
    run.announce("cancelled")


def supersede(run: Run, reason_code: str, comment_id: UUID, successor_id: UUID, world: World) -> None:
    """End a live run in favour of one that starts in the same transaction."""
    progress.end(run, WorkflowState.SUPERSEDED, DocumentState(run.document.state), world)
    run.note("WORKFLOW_SUPERSEDED", reasonCode=reason_code, commentId=comment_id, nextWorkflowId=successor_id)
    run.announce("superseded", reasonCode=reason_code, nextWorkflowId=str(successor_id))


def amend(last: Run, actor: Actor, reason: str) -> None:
    """Reopen a document whose last run has ended. If that run approved it, the approval no longer stands."""
    comment_id = last.comment(actor, "REASON", reason)
    last.change_document(state=DocumentState.DRAFT, downstream_state="NOT_STARTED")
    last.note("DOCUMENT_AMENDED", commentId=comment_id)
    if last.workflow.state == WorkflowState.APPROVED:
        last.change_workflow(state=WorkflowState.SUPERSEDED)
        last.note("WORKFLOW_SUPERSEDED", reasonCode="AMENDED")
        last.announce("superseded", reasonCode="AMENDED")
    else:
        last.announce("document-reopened")


def cancel_between_runs(last: Run, actor: Actor, reason: str) -> None:
    """Void a document that was rejected, withdrawn or amended and not submitted again."""
    last.change_document(state=DocumentState.CANCELLED)
    last.note("DOCUMENT_CANCELLED", commentId=last.comment(actor, "REASON", reason))
    last.announce("document-cancelled")
