from typing import Literal
from uuid import UUID

from app.api.paging import Page
from app.api.views.common import Person, person
from app.directory.model.roster import Roster
from app.kernel.model import Instant, Model
from app.records.retention.model import ERASED, DocumentOutcome, Item, Obstacle, Policy
from app.records.retention.service.erasures import Listed, Preview, Progress
from app.records.retention.service.holds import Shown


class RetentionPolicyView(Model):
    retention_policy_id: UUID
    document_type: str
    legal_entity_ref: str | None
    outcome: DocumentOutcome | None
    keep_for: str
    counted_from: str
    basis: str
    automatic: bool
    created_by: Person
    created_at: Instant
    retired_at: Instant | None


class LegalHoldView(Model):
    legal_hold_id: UUID
    name: str | None
    """Null, as are the reasons, once the one document that it named has been erased."""
    reason: str | None
    document_id: UUID | None
    document_type: str | None
    legal_entity_ref: str | None
    supplier_ref: str | None
    member_ref: str | None
    covered_documents: int | None
    """How many it covers now, of those you are cleared for. Null in lists, and once it is released."""
    placed_by: Person
    placed_at: Instant
    released_by: Person | None
    released_at: Instant | None
    release_reason: str | None


class DueDocument(Model):
    document_id: UUID
    document_type: str
    legal_entity_ref: str
    external_ref: str
    display_ref: str | None
    outcome: DocumentOutcome | None
    updated_at: Instant
    retention_policy_id: UUID
    kept_because: Obstacle | None
    """Null if it would be erased."""


class DueByPolicy(Model):
    policy: RetentionPolicyView
    due: int


class ErasurePreview(Page[DueDocument]):
    """The documents whose time is up. The totals cover all pages."""

    due: int
    """How many would be erased."""
    kept: dict[Obstacle, int]
    by_policy: list[DueByPolicy]
    fingerprint: str | None
    """Send it to start the erasure. Null when nothing is due."""


class ErasureView(Model):
    erasure_id: UUID
    """Also the id of its operation."""
    state: Literal["UNDER_WAY", "COMPLETED", "STOPPED"]
    reason: str
    requested_by: Person
    requested_at: Instant
    certified_at: Instant | None
    waiting: int
    erased: int
    kept: dict[Obstacle, int]


class ErasureItem(Model):
    document_id: UUID
    retention_policy_id: UUID
    outcome: DocumentOutcome
    erased_at: Instant | None
    kept_because: Obstacle | None
    files: int


def policy_view(roster: Roster, policy: Policy) -> RetentionPolicyView:
    return RetentionPolicyView(
        retention_policy_id=policy.id,
        document_type=policy.document_type,
        legal_entity_ref=policy.legal_entity_ref,
        outcome=DocumentOutcome(policy.outcome) if policy.outcome else None,
        keep_for=policy.keep_for,
        counted_from=policy.counted_from,
        basis=policy.basis,
        automatic=policy.automatic,
        created_by=person(roster, policy.created_by_membership_id),
        created_at=policy.created_at,
        retired_at=policy.retired_at,
    )


def hold_view(roster: Roster, shown: Shown, covered: int | None = None) -> LegalHoldView:
    hold = shown.hold
    return LegalHoldView(
        legal_hold_id=hold.id,
        name=shown.words.name,
        reason=shown.words.reason,
        document_id=hold.document_id,
        document_type=hold.document_type,
        legal_entity_ref=hold.legal_entity_ref,
        supplier_ref=hold.supplier_ref,
        member_ref=roster.by_id[hold.concerning_membership_id].ref if hold.concerning_membership_id else None,
        covered_documents=covered,
        placed_by=person(roster, hold.placed_by_membership_id),
        placed_at=hold.placed_at,
        released_by=person(roster, hold.released_by_membership_id) if hold.released_by_membership_id else None,
        released_at=hold.released_at,
        release_reason=shown.words.release_reason,
    )


def preview_view(roster: Roster, preview: Preview, page: list[Listed], cursor: str | None) -> ErasurePreview:
    return ErasurePreview(
        items=[_due_document(each) for each in page],
        next_cursor=cursor,
        due=preview.counts.of(None),
        kept=_by_obstacle(preview.counts.kept),
        by_policy=[
            DueByPolicy(policy=policy_view(roster, each), due=preview.counts.of(None, each.id))
            for each in preview.policies
        ],
        fingerprint=preview.fingerprint,
    )


def _due_document(listed: Listed) -> DueDocument:
    document, candidate = listed.document, listed.candidate
    return DueDocument(
        document_id=document.id,
        document_type=document.document_type,
        legal_entity_ref=document.legal_entity_ref,
        external_ref=document.external_ref,
        display_ref=listed.summary.display_ref,
        outcome=DocumentOutcome(candidate.outcome) if candidate.outcome else None,
        updated_at=document.updated_at,
        retention_policy_id=candidate.policy_id,
        kept_because=Obstacle(candidate.obstacle) if candidate.obstacle else None,
    )


def erasure_view(roster: Roster, progress: Progress) -> ErasureView:
    erasure, counts = progress.erasure, progress.counts
    return ErasureView(
        erasure_id=erasure.id,
        state=progress.state,
        reason=progress.reason,
        requested_by=person(roster, erasure.requested_by_membership_id),
        requested_at=erasure.requested_at,
        certified_at=erasure.certified_at,
        waiting=counts.of(None),
        erased=counts.of(ERASED),
        kept=_by_obstacle(counts.kept),
    )


def item_view(item: Item) -> ErasureItem:
    return ErasureItem(
        document_id=item.document_id,
        retention_policy_id=item.policy_id,
        outcome=DocumentOutcome(item.outcome),
        erased_at=item.erased_at,
        kept_because=Obstacle(item.kept_because) if item.kept_because else None,
        files=item.files,
    )


def _by_obstacle(kept: dict[str, int]) -> dict[Obstacle, int]:
    return {Obstacle(cause): count for cause, count in kept.items()}
