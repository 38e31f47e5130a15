"""Placing and releasing legal holds. The commands run with `configures`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.directory.service import current as directory
from app.execution.errors import Erased
from app.intake.model import Document
from app.intake.service import access as documents
from app.kernel.actor import Actor
from app.kernel.canonical import labelled
from app.kernel.ids import new_id
from app.kernel.refusal import FieldError, Invalid, NotFound, require_valid
from app.queries.scan import scan
from app.records.retention.errors import HoldReleased
from app.records.retention.model import Hold, HoldWords, NewHold
from app.records.retention.service import access
from app.records.retention.store import due
from app.records.retention.store import policies as store


@dataclass(frozen=True, slots=True)
class Shown:
    hold: Hold
    words: HoldWords
    # The one that it names, if it does.
    document: Document | None

    @property
    def entity(self) -> str | None:
        return self.document.legal_entity_ref if self.document else self.hold.legal_entity_ref


def place(tx: Tx, actor: Actor, new: NewHold) -> Shown:
    actor.require_anywhere(access.MANAGER)
    # Before the document is read: it is then either erased already, or safe.
    access.change_retention(tx)
    document = _named_document(tx, actor, new) if new.document_id else None
    actor.require(access.MANAGER, entity=document.legal_entity_ref if document else new.legal_entity_ref)
    access.require_known(tx, new.document_type, new.legal_entity_ref, new.member_ref)
    member_id = directory.roster(tx).members[new.member_ref].membership_id if new.member_ref else None
    hold = Hold(
        new_id(),
        new.document_id,
        new.document_type,
        new.legal_entity_ref,
        new.supplier_ref,
        member_id,
        actor.membership_id,
        tx.now,
    )
    digest = store.add_hold(tx, hold, new.name, new.reason)
    # These facts are never erased, and auditors without a clearance read them.
    unsaid = {"name", "reason", *["document_id"] * bool(document and document.clearance)}
    facts = new.model_dump(mode="json", exclude=unsaid, exclude_none=True) | {"reasonSha256": labelled(digest)}
    access.record(tx, actor, Fact("LEGAL_HOLD_PLACED", "LEGAL_HOLD", hold.id, facts))
    return Shown(hold, HoldWords(new.name, new.reason), document)


def _named_document(tx: Tx, actor: Actor, new: NewHold) -> Document:
    assert new.document_id is not None
    document = documents.ask_documents(tx, [new.document_id]).get().get(new.document_id)
    if document is None or not _may_read(actor, document):
        raise Invalid(errors=[FieldError("/documentId", "unknown-reference", "There is no such document.")])
    if document.erased_at:
        raise Erased
    require_valid(
        FieldError(f"/{name}", "not-with-a-document", "A hold on one document takes no other criterion.")
        for name in ("documentType", "legalEntityRef", "supplierRef", "memberRef")
        if name in new.to_json()
    )
    return document


def release(tx: Tx, actor: Actor, shown: Shown, reason: str) -> Shown:
    actor.require(access.MANAGER, entity=shown.entity)
    if shown.hold.released_at:
        raise HoldReleased
    hold = replace(shown.hold, released_at=tx.now, released_by_membership_id=actor.membership_id)
    facts = {"reasonSha256": labelled(store.release(tx, hold, reason))}
    access.record(tx, actor, Fact("LEGAL_HOLD_RELEASED", "LEGAL_HOLD", hold.id, facts))
    return Shown(hold, replace(shown.words, release_reason=reason), shown.document)


def find(tx: Tx, actor: Actor, hold_id: UUID) -> Shown:
    hold = store.find_hold(tx, hold_id)
    shown = next(_shown(tx, actor, [hold])) if hold else None
    if shown is None:
        raise NotFound
    audit.aim_at(tx, "LEGAL_HOLD", hold_id)
    return shown


def listed(
    tx: Tx, actor: Actor, after: UUID | None, limit: int, *, released_too: bool
) -> tuple[list[Shown], UUID | None]:
    """Newest first."""
    actor.require_anywhere(*access.READERS)
    return scan(
        lambda start, size: store.holds_before(tx, start, size, released_too=released_too),
        lambda found: _shown(tx, actor, found),
        lambda hold: hold.id,
        after,
        limit,
    )


def count_covered(tx: Tx, actor: Actor, shown: Shown) -> int | None:
    """Of the documents that the actor is cleared for. None if it may cover entities that are not the actor's."""
    if shown.hold.released_at or not actor.holds(*access.READERS, entity=shown.entity):
        return None
    # It may have been placed in this transaction.
    tx.flush()
    return due.count_covered(tx, shown.hold.id, due.Reach([], actor.clearances, shown.hold.document_id))


def _shown(tx: Tx, actor: Actor, holds: Sequence[Hold]) -> Iterator[Shown | None]:
    named = documents.ask_documents(tx, [hold.document_id for hold in holds if hold.document_id])
    words = store.words_of(tx, list(holds))
    for hold in holds:
        document = named.get()[hold.document_id] if hold.document_id else None
        if document:
            visible = _may_read(actor, document)
        elif hold.legal_entity_ref:
            visible = actor.holds(*access.READERS, entity=hold.legal_entity_ref)
        else:
            visible = actor.holds_anywhere(*access.READERS)
        yield Shown(hold, words[hold.id], document) if visible else None


def _may_read(actor: Actor, document: Document) -> bool:
    """Unlike `sight`, also a deleted draft, whose history can be held and erased."""
    cleared = document.clearance in (None, *actor.clearances)
    return cleared and actor.holds(*access.READERS, entity=document.legal_entity_ref)
