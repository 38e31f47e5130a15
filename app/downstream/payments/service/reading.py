"""Reading what has happened downstream. Only those who see all of a document get any of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from app.authz.model import Sight
from app.authz.rules.actors import with_every_scope
from app.db.tx import Tx
from app.downstream.payments.model import Acknowledgement, Balance, Case, CaseState, Payable, Release
from app.downstream.payments.rules import progress
from app.downstream.payments.rules import releases as rules
from app.downstream.payments.service import locking
from app.downstream.payments.service.acknowledgements import path_of
from app.downstream.payments.store import acknowledgements, cases, releases
from app.intake.model import Document, DocumentState, PaymentState
from app.intake.rules.search import Summary
from app.intake.service import access
from app.kernel.actor import Actor
from app.kernel.refusal import NotFound, Refusal
from app.policy.model.document_type import DocumentType
from app.policy.service import current as policies
from app.queries import downstream as queries
from app.queries.downstream import Approval

_FIRST_FEW = 20


@dataclass(frozen=True, slots=True)
class ShownCase:
    case: Case
    document: Document
    summary: Summary
    # The latest that reported the trouble.
    acknowledgement: Acknowledgement
    actions: dict[str, Refusal | None]


@dataclass(frozen=True, slots=True)
class Waiting:
    approval: Approval
    document: Document
    kind: DocumentType
    summary: Summary
    # When it was approved, or last moved.
    since: datetime


@dataclass(frozen=True, slots=True)
class Standing:
    path: tuple[str, ...]
    approval: Approval | None
    balances: list[Balance]
    cases: list[ShownCase]


@dataclass(frozen=True, slots=True)
class Overview:
    document: Document
    standing: Standing
    # The first few, and whether there are more.
    releases: list[Release]
    more: bool


def document(tx: Tx, actor: Actor, document_id: UUID) -> Document:
    found = locking.visible(tx, actor, document_id)
    access.note_read(tx, found, "DOWNSTREAM")
    return found


def standing(tx: Tx, actor: Actor, seen: Document) -> Standing:
    """Where a document stands: its path, what is left to release, and its unresolved cases."""
    approval = queries.approval_of(tx, seen.id)
    version = access.current_version(tx, seen) if approval else None
    balances = rules.balances(
        Payable(seen, version.content if version else None), releases.concerning(tx, seen.id, voided_too=False)
    )
    return Standing(path_of(tx, seen), approval, balances, show(tx, actor, cases.unresolved(tx, seen.id), [seen]))


def overview(tx: Tx, actor: Actor, seen: Document) -> Overview | None:
    """For a document's page. None until it has been approved or released, or has a case."""
    if seen.current_version_id is None or (seen.state != DocumentState.APPROVED and not _has_past(tx, seen)):
        return None
    first = releases_of(tx, actor, seen, None, _FIRST_FEW + 1)
    return Overview(seen, standing(tx, actor, seen), first[:_FIRST_FEW], len(first) > _FIRST_FEW)


def releases_of(tx: Tx, actor: Actor, seen: Document, after: UUID | None, limit: int) -> list[Release]:
    """A release through a proposal that the reader may not see is shown as if it were the document's own."""
    found = releases.concerning(tx, seen.id, voided_too=True, after=after, limit=limit)
    proposals = access.ask_documents(tx, list({each.document_id for each in found} - {seen.id})).get().values()
    hidden = {each.id for each in proposals if each.clearance and access.sight(actor, each) is not Sight.FULL}
    for each in (each for each in proposals if each.id not in hidden):
        access.note_read(tx, each, "DOWNSTREAM")
    return [_without_proposal(each) if each.document_id in hidden else each for each in found]


def release(tx: Tx, actor: Actor, release_id: UUID) -> Release:
    found = releases.find(tx, release_id)
    if found is None:
        raise NotFound
    document(tx, actor, found.document_id)
    return found


def acknowledgements_of(tx: Tx, seen: Document, after: UUID | None, limit: int) -> list[Acknowledgement]:
    return acknowledgements.of_document(tx, seen.id, after, limit)


def case(tx: Tx, actor: Actor, case_id: UUID) -> ShownCase:
    found = cases.find(tx, case_id)
    if found is None:
        raise NotFound
    return show(tx, actor, [found], [document(tx, actor, found.document_id)])[0]


def case_page(tx: Tx, actor: Actor, states: Iterable[CaseState], after: UUID | None, limit: int) -> list[ShownCase]:
    found = cases.page(tx, actor, states, after, limit)
    return show(tx, actor, found, _listed(tx, {each.document_id for each in found}).values())


def unacknowledged(
    tx: Tx, actor: Actor, document_type: str | None, until: datetime, after: UUID | None, limit: int
) -> list[Waiting]:
    """A type without a downstream path awaits nothing."""
    kinds = policies.policy(tx).types
    types = [
        key
        for key, kind in kinds.items()
        if progress.path_of(kind.definition.downstream_states) and document_type in (None, key)
    ]
    found = queries.unacknowledged(tx, actor, types, until, after, limit)
    return _waiting(tx, [(each, each.approved_at) for each in found])


def stalled(
    tx: Tx, actor: Actor, document_type: str | None, until: datetime, after: UUID | None, limit: int
) -> list[Waiting]:
    """Those that another system has taken up, and has not moved since `until`. One that failed has a case instead."""
    stages = [
        (key, state)
        for key, kind in policies.policy(tx).types.items()
        if document_type in (None, key)
        for state in progress.midway(progress.path_of(kind.definition.downstream_states))
    ]
    return _waiting(tx, acknowledgements.stalled(tx, actor, stages, until, after, limit))


def show(tx: Tx, actor: Actor, found: Sequence[Case], documents: Iterable[Document]) -> list[ShownCase]:
    """The caller has checked that the actor sees the cases' documents."""
    if not found:
        return []
    by_id, actor = {each.id: each for each in documents}, with_every_scope(actor)
    summaries = access.ask_summaries(tx, list(by_id))
    reports = acknowledgements.by_ids(tx, (each.acknowledgement_id for each in found))
    return [
        ShownCase(
            each,
            by_id[each.document_id],
            summaries.get().get(each.document_id, Summary()),
            reports[each.acknowledgement_id],
            progress.on_case(actor, by_id[each.document_id], each),
        )
        for each in found
    ]


def _waiting(tx: Tx, found: Sequence[tuple[Approval, datetime]]) -> list[Waiting]:
    ids, kinds = [each.document_id for each, _ in found], policies.policy(tx).types
    summaries, documents = access.ask_summaries(tx, ids), _listed(tx, ids)
    rows = ((each, documents[each.document_id], since) for each, since in found)
    return [
        Waiting(each, waiting, kinds[waiting.document_type], summaries.get().get(waiting.id, Summary()), since)
        for each, waiting, since in rows
    ]


def _has_past(tx: Tx, seen: Document) -> bool:
    return seen.payment_state != PaymentState.NONE or bool(cases.unresolved(tx, seen.id))


def _listed(tx: Tx, ids: Iterable[UUID]) -> dict[UUID, Document]:
    documents = access.ask_documents(tx, list(ids)).get()
    for each in documents.values():
        access.note_read(tx, each, "DOWNSTREAM")
    return documents


def _without_proposal(found: Release) -> Release:
    payment = found.payment and found.payment.model_copy(update={"payment_ref": ""})
    return replace(
        found,
        payment=payment,
        document_id=found.paid_document_id,
        document_version_id=found.paid_version_id,
        line_no=None,
    )
