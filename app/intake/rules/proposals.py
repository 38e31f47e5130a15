"""Checking a payment proposal's lines against the documents they say they pay."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from app.intake.model import Claim, Document, DocumentState, PaymentState
from app.kernel.refusal import FieldError
from app.policy.model.content import Content, Line, account_key
from app.policy.model.document_type import PAYMENT_PROPOSAL

# Also stands for every fault of a document that the reader may not see.
_UNKNOWN = FieldError(
    "/documentId", "unknown-reference", "There is no such document that you may see and this proposal can pay."
)


@dataclass(frozen=True, slots=True)
class Payable:
    document: Document
    # Of its current version. None if it has none, or it was erased.
    approved: Content | None
    # What releases and other approved proposals have taken of it, without sign.
    claimed: Decimal
    seen: bool


def referred_to(content: Content) -> list[UUID]:
    return sorted({line.document_id for line in content.lines or () if line.document_id})


def claimed(claims: Iterable[tuple[Claim, Decimal]]) -> dict[UUID, Decimal]:
    """By document. A line and its releases are the same money, so the larger of the two counts."""
    sums: dict[tuple[UUID, UUID | None, int | None], dict[bool, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for claim, amount in claims:
        sums[claim.document_id, claim.proposal_id, claim.line_no][claim.released] += abs(amount)
    found: dict[UUID, Decimal] = defaultdict(Decimal)
    for (document_id, _, _), both in sums.items():
        found[document_id] += max(both.values())
    return found


def line_faults(proposal: Document, content: Content, payables: Mapping[UUID, Payable]) -> Iterator[FieldError]:
    """No message quotes the other document, which the reader may have no right to see."""
    paid: dict[UUID, Decimal] = defaultdict(Decimal)
    for index, line in enumerate(content.lines or ()):
        if line.document_id:
            paid[line.document_id] += line.amount
            payable = payables.get(line.document_id)
            found = _fault(proposal, content, line, payable, paid[line.document_id]) if payable else _UNKNOWN
            if found:
                yield (found if payable and payable.seen else _UNKNOWN).under(f"/content/lines/{index}")


def _fault(proposal: Document, content: Content, line: Line, payable: Payable, so_far: Decimal) -> FieldError | None:
    document, approved = payable.document, payable.approved
    # A restricted document is paid only from a proposal that is restricted alike, and is unknown to any other.
    if document.state == DocumentState.DELETED or document.clearance not in (None, proposal.clearance):
        return _UNKNOWN
    if document.state != DocumentState.APPROVED or approved is None or document.document_type == PAYMENT_PROPOSAL:
        return FieldError("/documentId", "not-approved", "This document is not an approved liability. Remove the line.")
    if document.on_hold:
        return FieldError(
            "/documentId", "on-hold", "This document is on hold. Remove the line, or have the hold lifted."
        )
    if document.has_unsafe_file:
        return FieldError("/documentId", "unsafe-file", "A file of this document has failed a scan. Remove the line.")
    if document.legal_entity_ref != content.legal_entity_ref:
        return FieldError("/documentId", "entity-mismatch", "This document belongs to another legal entity.")
    if (line.currency or content.currency) != approved.currency:
        return FieldError("/currency", "currency-mismatch", "The document was approved in another currency.")
    # A credit is set off with a negative line. Either way, every line has the sign of what is owed.
    owed = approved.owed
    if line.amount * owed <= 0 or abs(so_far) > abs(owed):
        message = "The lines for this document come to more than was approved, or have the wrong sign."
        return FieldError("/amount", "amount-exceeds-approval", message)
    if document.payment_state == PaymentState.PAID:
        return FieldError("/documentId", "already-paid", "This document has been paid. Remove the line.")
    if payable.claimed + abs(so_far) > abs(owed):
        message = "A release or another approved proposal already covers too much of this document to leave this."
        return FieldError("/amount", "amount-exceeds-approval", message)
    if owed > 0 and account_key(line.payee_account or "") not in map(account_key, approved.payee_accounts or ()):
        return FieldError(
            "/payeeAccount", "payee-mismatch", "Name one of the accounts that the document was approved with."
        )
    return None
