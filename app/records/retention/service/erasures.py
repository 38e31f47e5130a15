"""Previewing, requesting and following an erasure."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from uuid import UUID
from zoneinfo import ZoneInfo

from app.audit.model import Fact
from app.db import jobs, operations
from app.db.operations import Operation
from app.db.tx import Tx
from app.directory.service import current as directory
from app.intake.model import Document
from app.intake.rules.search import Summary
from app.intake.service import access as documents
from app.kernel.actor import Actor
from app.kernel.canonical import labelled
from app.kernel.refusal import NotFound
from app.queries.scan import scan
from app.records.retention import rules
from app.records.retention.errors import NoCertificateYet, NothingDue, PreviewOutdated
from app.records.retention.model import ERASED, Candidate, Erasure, Item, NewErasure, Obstacle, Policy, Selection, Tally
from app.records.retention.service import access
from app.records.retention.store import due, policies
from app.records.retention.store import erasures as store

KIND = "erasure"
CERTIFY = "certify-erasure"


@dataclass(frozen=True, slots=True)
class Counts:
    tallies: list[Tally]

    def of(self, fate: str | None, policy_id: UUID | None = None) -> int:
        return sum(each.documents for each in self.tallies if each.fate == fate and policy_id in (None, each.policy_id))

    @property
    def kept(self) -> dict[str, int]:
        kept: Counter[str] = Counter()
        for each in self.tallies:
            if each.fate and each.fate != ERASED:
                kept[each.fate] += each.documents
        return dict(sorted(kept.items()))

    @property
    def files(self) -> int:
        return sum(each.files for each in self.tallies)


@dataclass(frozen=True, slots=True)
class Listed:
    candidate: Candidate
    document: Document
    summary: Summary


@dataclass(frozen=True, slots=True)
class Preview:
    counts: Counts
    policies: list[Policy]
    # None when nothing is due.
    fingerprint: str | None
    # One more than the limit, if there are more.
    documents: list[Listed]


@dataclass(frozen=True, slots=True)
class Progress:
    erasure: Erasure
    reason: str
    counts: Counts

    @property
    def state(self) -> Literal["UNDER_WAY", "COMPLETED", "STOPPED"]:
        if self.erasure.certified_at is None:
            return "UNDER_WAY"
        return "STOPPED" if self.counts.of(Obstacle.STOPPED) else "COMPLETED"


def reach_of(tx: Tx, actor: Actor, selection: Selection, roles: Iterable[str] = (access.MANAGER,)) -> due.Reach:
    zones = {
        ref: ZoneInfo(entity.time_zone)
        for ref, entity in directory.roster(tx).entities.items()
        if selection.legal_entity_ref in (None, ref) and actor.holds(*roles, entity=ref)
    }
    cutoffs = [
        each
        for each in rules.cutoffs(policies.all_policies(tx), zones, tx.now)
        if selection.document_type in (None, each.document_type) and selection.outcome in (None, each.outcome)
    ]
    return due.Reach(cutoffs, actor.clearances, selection.document_id)


def preview(tx: Tx, actor: Actor, selection: Selection, after: UUID | None, limit: int) -> Preview:
    actor.require_anywhere(*access.READERS)
    access.require_known(tx, selection.document_type, selection.legal_entity_ref)
    # A manager sees exactly what they could erase, or their fingerprint would never fit.
    reach = reach_of(tx, actor, selection, [access.MANAGER] if actor.holds_anywhere(access.MANAGER) else access.READERS)
    tallies, fingerprint = due.summary(tx, reach)
    page = due.page(tx, reach, after, limit + 1)
    ids = [each.document_id for each in page]
    loaded, summaries = documents.ask_documents(tx, ids), documents.ask_summaries(tx, ids)
    listed = [
        Listed(each, loaded.get()[each.document_id], summaries.get().get(each.document_id, Summary())) for each in page
    ]
    for each in listed[:limit]:
        documents.note_read(tx, each.document, "ERASURE_PREVIEW")
    return Preview(Counts(tallies), policies_in(tx, tallies), fingerprint, listed)


def policies_in(tx: Tx, tallies: list[Tally]) -> list[Policy]:
    used = {each.policy_id for each in tallies}
    return [policy for policy in policies.all_policies(tx, retired_too=True) if policy.id in used]


def request(tx: Tx, actor: Actor, new: NewErasure) -> Operation:
    """Runs with `configures`."""
    actor.require_anywhere(access.MANAGER)
    access.require_known(tx, new.document_type, new.legal_entity_ref)
    return start(tx, actor, reach_of(tx, actor, new), new.reason, new.legal_entity_ref, new.fingerprint)


def start(
    tx: Tx, actor: Actor, reach: due.Reach, reason: str, entity: str | None, fingerprint: str | None
) -> Operation:
    """Without a fingerprint nobody has confirmed it: an automatic policy asks, with its author's authority."""
    operation = operations.start(tx, actor, KIND, {}, [access.MANAGER])
    frozen = due.freeze(tx, reach, operation.id)
    if not frozen.documents:
        raise NothingDue
    if fingerprint not in (None, frozen.fingerprint):
        raise PreviewOutdated
    erasure = Erasure(operation.id, actor.membership_id, tx.now, frozen.clearances, entity)
    facts = {"reasonSha256": labelled(store.add(tx, erasure, reason))}
    # It outlives the operation, so what was erased is certified also if the rest is cancelled or fails.
    jobs.enqueue(tx, CERTIFY, {"operationId": str(erasure.id)}, dedupe_key=str(erasure.id))
    access.record(tx, None if fingerprint is None else actor, Fact("ERASURE_REQUESTED", "ERASURE", erasure.id, facts))
    return operation


def find(tx: Tx, actor: Actor, erasure_id: UUID) -> Erasure:
    erasure = store.find(tx, erasure_id)
    if erasure is None or not _may_read(actor, erasure):
        raise NotFound
    return erasure


def progress_of(tx: Tx, erasure: Erasure) -> Progress:
    return Progress(erasure, store.reason_of(tx, erasure.id), Counts(store.tallies(tx, erasure.id)))


def listed(tx: Tx, actor: Actor, after: UUID | None, limit: int) -> tuple[list[Progress], UUID | None]:
    """Newest first."""
    actor.require_anywhere(*access.READERS)
    found, last = scan(
        lambda start, size: store.before(tx, start, size),
        lambda page: (each if _may_read(actor, each) else None for each in page),
        lambda erasure: erasure.id,
        after,
        limit,
    )
    return [progress_of(tx, each) for each in found], last


def items_of(tx: Tx, erasure: Erasure, after: UUID | None, limit: int) -> list[Item]:
    return store.items_after(tx, erasure.id, after, limit)


def certificate_of(tx: Tx, erasure: Erasure) -> bytes:
    """Its SHA-256 is in the ledger."""
    certificate = store.certificate_of(tx, erasure.id)
    if certificate is None:
        raise NoCertificateYet
    return certificate


def _may_read(actor: Actor, erasure: Erasure) -> bool:
    own = erasure.requested_by_membership_id == actor.membership_id and actor.holds_anywhere(*access.READERS)
    in_reach = own or actor.holds(*access.READERS, entity=erasure.legal_entity_ref)
    return in_reach and actor.clearances.issuperset(erasure.clearances)
