"""Comparing a document with others before it is routed: duplicates and flags."""

from dataclasses import dataclass
from uuid import UUID
from zoneinfo import ZoneInfo

from app.audit import service as audit
from app.audit.model import Fact
from app.authz.rules.actors import against_administering
from app.db.tx import Tx
from app.directory.model.rates import Exchange
from app.directory.service import current as directory
from app.intake import errors
from app.intake.model import Document
from app.intake.rules import screening as rules
from app.intake.service import access
from app.intake.store import purchases
from app.kernel.actor import Actor
from app.kernel.etag import Tag
from app.kernel.money import Total
from app.policy.model.content import Content
from app.policy.model.facts import Flag
from app.policy.service import current as policies


@dataclass(frozen=True, slots=True)
class Screening:
    flags: tuple[str, ...]
    # Submitted documents with the same number, which nobody has dismissed.
    duplicates: list[UUID]


def screen(tx: Tx, document: Document, content: Content) -> Screening:
    flags = set(content.reported_flags)
    purchase = _lock_supplier(tx, document, content)
    if purchase is None:
        return Screening(tuple(sorted(flags)), [])
    days = directory.roster(tx).settings.split_purchase_days
    twins = purchases.ask_twins(tx, document.id, purchase)
    accounts = purchases.ask_unknown_accounts(tx, purchase)
    neighbours = purchases.ask_neighbours(tx, document.id, document.document_type, purchase, days)
    raised = {
        Flag.POSSIBLE_DUPLICATE: bool(twins.get()),
        Flag.NEW_PAYEE_ACCOUNT: bool(accounts.get()),
        Flag.SPLIT_PURCHASE: _is_split(tx, document, purchase, neighbours.get()),
    }
    flags |= {flag.value for flag, holds in raised.items() if holds}
    # Banks' message ids are reused too freely to stop a payment file, so its twin is only flagged.
    stopping = twins.get() if purchase.supplier_key != rules.NO_SUPPLIER else {}
    return Screening(tuple(sorted(flags)), [other for other, dismissed in stopping.items() if not dismissed])


def _lock_supplier(tx: Tx, document: Document, content: Content) -> rules.Purchase | None:
    """Of two twins that are submitted at once, the second waits here and then sees the first."""
    purchase = rules.purchase_of(document, content)
    if purchase:
        # After the document's lock. Whoever holds this one waits for no other document, so the order is safe.
        tx.lock(f"supplier:{purchase.legal_entity_ref}\n{purchase.supplier_key}")
    return purchase


def _is_split(tx: Tx, document: Document, purchase: rules.Purchase, neighbours: list[Total]) -> bool:
    if not neighbours or purchase.amount is None or purchase.currency is None:
        return False
    entity = directory.roster(tx).entities[purchase.legal_entity_ref]
    exchange = Exchange(lambda: directory.rates_on(tx, tx.now.astimezone(ZoneInfo(entity.time_zone)).date()))
    templates = (version.definition for version in policies.policy(tx).candidates(document.document_type, entity.ref))
    return rules.is_split(
        Total(value=purchase.amount, currency=purchase.currency), neighbours, rules.thresholds(templates), exchange
    )


def twins_of(tx: Tx, document: Document) -> dict[UUID, bool]:
    """The submitted documents with the number of this one's newest content, and whether each has been dismissed."""
    newest = access.draft_of(tx, document.id) or access.current_version(tx, document)
    purchase = rules.purchase_of(document, newest.content) if newest and newest.content else None
    return purchases.ask_twins(tx, document.id, purchase).get() if purchase else {}


def dismiss_duplicates(tx: Tx, actor: Actor, document: Document, tag: Tag, reason: str) -> list[UUID]:
    """Say that the documents which share this one's number are not the same. It stays flagged, and no tag moves."""
    if refusal := against_administering(actor, document.legal_entity_ref, document.relations(actor.membership_id)):
        raise refusal
    others = [other for other, dismissed in twins_of(tx, document).items() if not dismissed]
    if not others:
        raise errors.NoDuplicate
    tag.require(document.tag)
    purchases.dismiss(tx, document.id, others, actor.membership_id)
    facts = {"otherDocumentIds": [str(other) for other in others], "comment": reason}
    audit.record(
        tx, audit.of_document(document.id), actor, [Fact("DUPLICATE_DISMISSED", "DOCUMENT", document.id, facts)]
    )
    return others


def note_approval(tx: Tx, document: Document) -> None:
    """From now on the supplier is known, and so are these accounts, whatever later becomes of the document."""
    purchases.remember_accounts(tx, document.id)
