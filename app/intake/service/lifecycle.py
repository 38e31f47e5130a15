"""What happens to a document itself: a draft is deleted, or the next version is opened."""

from dataclasses import replace

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.intake.model import Document, DocumentState, Draft
from app.intake.rules import rights
from app.intake.service import access, attachments, sealing
from app.intake.store import documents as store
from app.kernel.actor import Actor
from app.kernel.etag import Tag
from app.kernel.ids import new_id


def delete(tx: Tx, actor: Actor, document: Document, tag: Tag) -> None:
    if refusal := rights.against_deleting(actor, document):
        raise refusal
    tag.require(document.tag)
    store.drop_draft(tx, document.id)
    store.drop_listing(tx, document.id)
    attachments.detach(tx, actor, document, attachments.of_draft(tx, document))
    change(tx, actor, document, DocumentState.DELETED, "DOCUMENT_DELETED")


def change(
    tx: Tx, actor: Actor, document: Document, state: DocumentState, action: str, reason: str | None = None
) -> Document:
    """Change the state of a document that has never had a run."""
    fact = Fact(action, "DOCUMENT", document.id, {"comment": reason})
    audit.record(tx, audit.of_document(document.id), actor, [fact])
    return sealing.save(tx, document, replace(document, state=state))


def open_next_draft(tx: Tx, document: Document) -> Draft | None:
    """Give a document that is a draft again something to edit and submit: a copy of its current version."""
    if draft := access.draft_of(tx, document.id):
        return draft
    version = access.current_version(tx, document)
    if version is None or version.content is None:
        return None
    draft = Draft(new_id(), version.content)
    store.save_draft(tx, document.id, draft)
    return draft
