"""Reaching a document. Whoever may not see it is told that it does not exist."""

from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.authz.model import Sight
from app.authz.rules import visibility
from app.db.tx import Later, Tx
from app.intake.model import Document, Draft, Seen, Version
from app.intake.rules.search import Summary
from app.intake.store import documents as store
from app.kernel.actor import Actor
from app.kernel.refusal import NotFound
from app.outbox.service import publish as outbox


def ask_locked(tx: Tx, document_id: UUID) -> Later[Document | None]:
    """Take the one lock for all of a document's runs, tasks, audit entries and events. Ask for the rest after it."""
    found = store.ask_documents(tx, [document_id], lock=True)
    audit.prepare(tx, audit.of_document(document_id))
    outbox.prepare(tx, document_id)
    return found.map(lambda documents: documents.get(document_id))


def ask_documents(tx: Tx, ids: list[UUID]) -> Later[dict[UUID, Document]]:
    """Whoever asks must pass each through `sight` before showing it."""
    return store.ask_documents(tx, ids, lock=False)


def sight(actor: Actor, document: Document, *, lent: bool = False) -> Sight | None:
    """Whether a delegation lends sight depends on the document's tasks, so `execution.service.sight` works that out."""
    return visibility.sight(actor, document.exposure, document.relations(actor.membership_id), lent=lent)


def require_visible(tx: Tx, actor: Actor, document: Document | None, *, lent: bool = False) -> Seen:
    if document is None or (found := sight(actor, document, lent=lent)) is None:
        raise NotFound
    audit.aim_at(tx, "DOCUMENT", document.id, document.id)
    return Seen(document, found)


def lock(tx: Tx, actor: Actor, document_id: UUID) -> Document:
    return require_visible(tx, actor, ask_locked(tx, document_id).get()).document


def note_read(tx: Tx, document: Document, what: str) -> None:
    """Every showing of a restricted document goes on record."""
    if document.clearance:
        audit.note_access(tx, Fact("RESTRICTED_READ", "DOCUMENT", document.id, {"shown": what}, document.id))


def draft_of(tx: Tx, document_id: UUID) -> Draft | None:
    return drafts_of(tx, [document_id]).get(document_id)


def drafts_of(tx: Tx, ids: list[UUID]) -> dict[UUID, Draft]:
    return store.ask_drafts(tx, ids).get()


def ask_summaries(tx: Tx, ids: list[UUID]) -> Later[dict[UUID, Summary]]:
    return store.ask_summaries(tx, ids)


def current_version(tx: Tx, document: Document) -> Version | None:
    return store.find_version(tx, document.id, document.current_version_no) if document.current_version_no else None


def version(tx: Tx, seen: Seen, version_no: int) -> Version:
    allowed = seen.sight is Sight.FULL or version_no == seen.document.current_version_no
    found = store.find_version(tx, seen.document.id, version_no) if allowed else None
    if found is None:
        raise NotFound
    return found
