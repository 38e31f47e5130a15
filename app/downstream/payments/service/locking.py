"""Locking a document together with those it pays. All are locked at once, in id order, so payers never deadlock."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from uuid import UUID

from app.audit import service as audit
from app.authz.model import Sight
from app.db.tx import Tx
from app.downstream.payments.model import Payable, Release
from app.downstream.payments.store import releases as store
from app.execution.service import sight
from app.intake.model import Document, DocumentState
from app.intake.service import access, payables
from app.kernel.actor import Actor, Role
from app.kernel.refusal import NotFound
from app.policy.model.content import Content
from app.policy.model.document_type import PAYMENT_PROPOSAL
from app.queries.restores import ask_held


@dataclass(frozen=True, slots=True)
class Locked:
    asked: Payable
    # What the lines at hand refer to.
    others: dict[UUID, Payable]
    # The tenant has been restored, so its balances may be too high.
    held: bool
    # The payer asks for nothing new, and tells of a release that the restore has lost.
    forgotten: bool


@dataclass(frozen=True, slots=True)
class LockedReleases:
    document: Document
    releases: list[Release]
    documents: dict[UUID, Document]


def for_paying(
    tx: Tx, actor: Actor, document_id: UUID, line_nos: Collection[int] | None, *, forgotten: bool = False
) -> Locked:
    """Without `line_nos`, all lines are at hand."""
    held = ask_held(tx)
    before = visible(tx, actor, document_id)
    # Whoever is about to be refused holds up nobody's invoices.
    may_pay = actor.holds(Role.INTEGRATION, entity=before.legal_entity_ref)
    content = _approved_content(tx, before) if may_pay else None
    documents = payables.lock(tx, [document_id, *_referred(before, content, line_nos)])
    document = require_full_sight(tx, actor, documents[document_id])
    if (document.state, document.current_version_id) != (before.state, before.current_version_id):
        content = _approved_content(tx, document)
    referred = _referred(document, content, line_nos)
    # Only if it was approved during the wait. These come out of order, and a deadlock would be tried again.
    documents |= payables.lock(tx, referred - documents.keys())
    headers = payables.headers(tx, [documents[each] for each in referred])
    others = {each: Payable(documents[each], headers.get(each)) for each in referred}
    return Locked(Payable(document, content), others, held.get(), forgotten)


def release(tx: Tx, actor: Actor, release_id: UUID) -> LockedReleases:
    found = store.find(tx, release_id)
    if found is None:
        raise NotFound
    visible(tx, actor, found.document_id)
    documents = payables.lock(tx, found.document_ids)
    document = require_full_sight(tx, actor, documents[found.document_id])
    audit.aim_at(tx, "RELEASE", release_id, document.id)
    return LockedReleases(document, [store.find(tx, release_id) or found], documents)


def releases_by_ref(tx: Tx, actor: Actor, document_id: UUID, payment_ref: str) -> LockedReleases:
    visible(tx, actor, document_id)
    documents = payables.lock(tx, {document_id} | _paid(store.by_ref(tx, document_id, payment_ref)))
    found = store.by_ref(tx, document_id, payment_ref)
    documents |= payables.lock(tx, _paid(found) - documents.keys())
    return LockedReleases(require_full_sight(tx, actor, documents[document_id]), found, documents)


def require_full_sight(tx: Tx, actor: Actor, document: Document | None) -> Document:
    """An employee sees their own payslip, and not how it is paid."""
    seen = sight.of_documents(tx, actor, [document] if document else [])
    if not seen or seen[0].sight is not Sight.FULL:
        raise NotFound
    audit.aim_at(tx, "DOCUMENT", seen[0].document.id, seen[0].document.id)
    return seen[0].document


def visible(tx: Tx, actor: Actor, document_id: UUID) -> Document:
    return require_full_sight(tx, actor, access.ask_documents(tx, [document_id]).get().get(document_id))


def _paid(releases: Iterable[Release]) -> set[UUID]:
    return {each.paid_document_id for each in releases}


def _approved_content(tx: Tx, document: Document) -> Content | None:
    version = access.current_version(tx, document) if document.state == DocumentState.APPROVED else None
    return version.content if version else None


def _referred(document: Document, content: Content | None, line_nos: Collection[int] | None) -> set[UUID]:
    lines = content.lines or () if content and document.document_type == PAYMENT_PROPOSAL else ()
    return {
        line.document_id
        for number, line in enumerate(lines, 1)
        if line.document_id and (line_nos is None or number in line_nos)
    }
