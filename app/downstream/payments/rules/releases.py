"""Is this amount to this account what was approved?"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from uuid import UUID

from app.attachments.errors import UnsafeAttachment
from app.downstream.payments import errors
from app.downstream.payments.model import Balance, Grant, Payable, Payment, Release, Request
from app.execution.errors import Erased
from app.intake.errors import AlreadyPaid
from app.intake.model import Document, DocumentState, PaymentState
from app.kernel.refusal import FieldError, Invalid, Refusal
from app.policy.model.content import Content, Line, account_key
from app.policy.model.document_type import PAYMENT_PROPOSAL

# A document, or with a number one line of a proposal.
Pot = tuple[UUID, int | None]
_UNSAFE = "A file of the approved version has since failed a malware scan. Do not pay until it is scanned clean."
_PAID = "The document has been acknowledged as paid or archived, so nothing more is released for it."


class Tally:
    """What has been released so far, including by the requests that were granted earlier in the same command."""

    def __init__(self, releases: Iterable[Release]) -> None:
        self.used: dict[Pot, Decimal] = defaultdict(Decimal)
        # A voided release keeps its reference, so that a late copy of its request cannot bring it back.
        self.references: dict[tuple[Pot, str], UUID] = {}
        for each in releases:
            if each.payment:
                self.references[(each.document_id, each.line_no), each.payment.payment_ref] = each.id
                if each.voided_at is None:
                    self.add(each.document_id, each.line_no, each.paid_document_id, each.payment.amount)

    def add(self, document_id: UUID, line_no: int | None, paid_id: UUID, amount: Decimal) -> None:
        for pot in {(document_id, line_no), (paid_id, None)}:
            self.used[pot] += amount


def require_payable(payable: Payable) -> Content:
    document = payable.document
    if document.state != DocumentState.APPROVED:
        raise errors.NotApproved
    if payable.content is None:
        raise Erased
    if document.on_hold:
        raise errors.OnHold
    if document.has_unsafe_file:
        raise UnsafeAttachment(_UNSAFE)
    return payable.content


def judge(asked: Payable, request: Request, others: Mapping[UUID, Payable], tally: Tally) -> Grant:
    """Refuses, or counts the request in the tally. `others` are the documents that a proposal's lines refer to."""
    document, content, payment = asked.document, require_payable(asked), request.payment
    line = _line(document, content, request.line_no)
    pot = (document.id, request.line_no)
    if earlier := tally.references.get((pot, payment.payment_ref)):
        raise errors.PaymentRefTaken(releaseId=str(earlier))
    paid, owed = document, None
    if line is None:
        owed = _require_owed(document, content, payment, tally)
    else:
        if line.document_id:
            other = _referred(document, others.get(line.document_id))
            paid, owed = other.document, _require_owed(other.document, require_payable(other), payment, tally)
        ceiling = Decimal() if content.credits else line.amount
        accounts = (line.payee_account,) if line.payee_account else ()
        _require_within(payment, accounts, line.currency or content.currency, ceiling, tally.used[pot])
    if PaymentState.PAID in (document.payment_state, paid.payment_state):
        raise AlreadyPaid(_PAID)
    tally.add(document.id, request.line_no, paid.id, payment.amount)
    return Grant(request, paid, owed, line.amount if line else None)


def judge_lines(
    asked: Payable,
    requests: Sequence[Request],
    others: Mapping[UUID, Payable],
    tally: Tally,
    at: Callable[[int, Request], str],
) -> list[Grant]:
    """All or nothing. The refusal is the first line's, and lists every line at fault, with the pointer from `at`."""
    require_payable(asked)
    grants, refused = [], []
    for index, request in enumerate(requests):
        try:
            grants.append(judge(asked, request, others, tally))
        except Refusal as refusal:
            refused.append((request.line_no, at(index, request), refusal))
    if refused:
        number, _, first = refused[0]
        raise type(first)(
            f"Nothing was released. Line {number}: {_explained(first).message}",
            errors=[replace(_explained(each), pointer=pointer) for _, pointer, each in refused],
        )
    return grants


def lines_to_pay(content: Content) -> dict[int, Line]:
    """By number. A line that sets off a credit pays nothing."""
    return {number: line for number, line in enumerate(content.lines or (), 1) if line.amount > 0}


def as_approved(content: Content, payment_ref: str) -> list[Request]:
    """A request for the whole of each line. One without an account is left for `judge` to refuse."""
    return [
        Request(
            Payment.model_construct(
                amount=line.amount,
                currency=line.currency or content.currency or "",
                payee_account=line.payee_account or "",
                payment_ref=payment_ref,
            ),
            number,
        )
        for number, line in lines_to_pay(content).items()
    ]


def against_voiding(release: Release, documents: Mapping[UUID, Document]) -> Refusal | None:
    if release.voided_at:
        return errors.AlreadyVoided()
    if any(documents[each].payment_state == PaymentState.PAID for each in release.document_ids):
        return AlreadyPaid("The payment has been acknowledged as made, so its release cannot be voided.")
    return None if release.payment else Erased()


def balances(payable: Payable, standing: Iterable[Release]) -> list[Balance]:
    """One for each currency that something was approved in. A credit has none."""
    content = payable.content
    if content is None or payable.document.state != DocumentState.APPROVED or content.credits:
        return []
    approved: dict[str, Decimal] = defaultdict(Decimal)
    if payable.document.document_type == PAYMENT_PROPOSAL:
        for line in lines_to_pay(content).values():
            approved[line.currency or content.currency or ""] += line.amount
    elif content.owed > 0:
        approved[content.currency or ""] = content.owed
    released: dict[str, Decimal] = defaultdict(Decimal)
    for payment in (each.payment for each in standing if each.payment):
        released[payment.currency] += payment.amount
    # Adding the approved amount's zero gives "0.00" rather than "0".
    return [Balance(name, amount, released[name] + amount * 0) for name, amount in sorted(approved.items())]


def _explained(refusal: Refusal) -> FieldError:
    return refusal.errors[0] if refusal.errors else FieldError("", refusal.code, refusal.detail)


def _line(document: Document, content: Content, line_no: int | None) -> Line | None:
    lines = content.lines or ()
    if document.document_type != PAYMENT_PROPOSAL:
        if line_no is None:
            return None
        fault = FieldError("/lineNo", "unexpected-field", "Only a payment proposal is released line by line.")
    elif line_no is None:
        fault = FieldError("/lineNo", "required", "A payment proposal is released line by line. Name the line.")
    elif line_no > len(lines):
        fault = FieldError("/lineNo", "unknown-reference", f"The proposal has {len(lines)} lines, counted from 1.")
    else:
        return lines[line_no - 1]
    raise Invalid(errors=[fault])


def _referred(proposal: Document, other: Payable | None) -> Payable:
    # Since the proposal was approved, an amendment may have moved the document out of the payer's sight.
    if other is None or other.document.legal_entity_ref != proposal.legal_entity_ref:
        raise errors.NotApproved("The document that this line pays is not approved for this legal entity now.")
    return other


def _require_owed(document: Document, content: Content, payment: Payment, tally: Tally) -> Decimal:
    used = tally.used[document.id, None]
    _require_within(payment, content.payee_accounts or (), content.currency, content.owed, used)
    return content.owed


def _require_within(
    payment: Payment, accounts: Sequence[str], currency: str | None, ceiling: Decimal, used: Decimal
) -> None:
    if ceiling <= 0:
        raise errors.AmountExceedsApproval("This is a credit, or nothing is owed, so nothing is released for it.")
    if not accounts:
        raise errors.PayeeMismatch("No account was approved, so nothing is released. Amend the document to add one.")
    if account_key(payment.payee_account) not in map(account_key, accounts):
        raise errors.PayeeMismatch
    if payment.currency != currency:
        raise errors.AmountExceedsApproval(f"Nothing was approved in {payment.currency}. Pay in {currency}.")
    if used + payment.amount > ceiling:
        raise errors.AmountExceedsApproval
