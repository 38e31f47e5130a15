"""Withdrawing, cancelling and amending."""

from app.db.tx import Tx
from app.execution.model import Acknowledgement, Run
from app.execution.rules import acknowledge, ending
from app.execution.rules.standing import require
from app.execution.service import runs
from app.execution.store import asides
from app.intake.model import Document, DocumentState, Draft
from app.intake.rules import rights
from app.intake.service import lifecycle
from app.kernel.actor import Actor
from app.kernel.etag import Tag


def withdraw(tx: Tx, actor: Actor, run: Run, tag: Tag, reason: str) -> None:
    runs.apply(tx, actor, run, lambda world: ending.withdraw(run, actor, tag, reason, world))
    lifecycle.open_next_draft(tx, run.document)


def cancel(tx: Tx, actor: Actor, run: Run, tag: Tag, reason: str) -> None:
    runs.apply(tx, actor, run, lambda world: ending.cancel(run, actor, tag, reason, world))


def cancel_document(tx: Tx, actor: Actor, document: Document, tag: Tag, reason: str) -> tuple[Document, Run | None]:
    """Void a document in whatever state it waits. Gives it with its last run."""
    require(rights.against_cancelling(actor, document))
    tag.require(document.tag)
    last = runs.latest(tx, document)
    if last is None:
        return lifecycle.change(tx, actor, document, DocumentState.CANCELLED, "DOCUMENT_CANCELLED", reason), None
    if last.workflow.is_live:
        cancel(tx, actor, last, last.workflow.tag, reason)
    else:
        runs.apply(tx, actor, last, lambda _: ending.cancel_between_runs(last, actor, reason))
    return last.document, last


def amend(tx: Tx, actor: Actor, document: Document, tag: Tag, reason: str) -> tuple[Document, Draft | None, Run | None]:
    """Open the next version of an approved or cancelled document."""
    require(rights.against_amending(actor, document))
    tag.require(document.tag)
    last = runs.latest(tx, document)
    if last is None:
        document = lifecycle.change(tx, actor, document, DocumentState.DRAFT, "DOCUMENT_AMENDED", reason)
    else:
        ending.amend(last, actor, reason)
        if asked := asides.of_workflow(tx, Acknowledgement, last.workflow.id):
            acknowledge.close_for_amendment(last, asked)
        runs.save(tx, actor, last)
        document = last.document
    return document, lifecycle.open_next_draft(tx, document), last
