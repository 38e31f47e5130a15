"""Checking a payment proposal's lines against the documents they say they pay."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from uuid import UUID

from app.intake.model import Document, DocumentState
from app.kernel.refusal import FieldError
from app.policy.model.content import Content, Line, account_key
from app.policy.model.document_type import PAYMENT_PROPOSAL

# A document with the content of its current version, which is None if it has none or it was erased.
Payable = tuple[Document, Content | None]


def referred_to(content: Content) -> list[UUID]:
    return sorted({line.document_id for line in content.lines or () if line.document_id})


def line_faults(proposal: Document, content: Content, payables: Mapping[UUID, Payable]) -> Iterator[FieldError]:
    """No message quotes the other document, which the reader may have no right to see."""
    paid: dict[UUID, Decimal] = defaultdict(Decimal)
    for index, line in enumerate(content.lines or ()):
        if line.document_id:
            paid[line.document_id] += line.amount
            found = _fault(proposal, content, line, payables.get(line.document_id), paid[line.document_id])
            if found:
                yield found.under(f"/content/lines/{index}")


def _fault(
    proposal: Document, content: Content, line: Line, payable: Payable | None, so_far: Decimal
) -> FieldError | None:
    document, approved = payable or (None, None)
    # A restricted document is paid only from a proposal that is restricted alike, and is unknown to any other.
    if (
        document is None
        or document.state == DocumentState.DELETED
        or document.clearance not in (None, proposal.clearance)
    ):
        return FieldError("/documentId", "unknown-reference", "There is no such document that this proposal can pay.")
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
    if owed > 0 and account_key(line.payee_account or "") not in map(account_key, approved.payee_accounts or ()):
        return FieldError(
            "/payeeAccount", "payee-mismatch", "Name one of the accounts that the document was approved with."
        )
    return None
