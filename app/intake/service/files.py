"""From an e-invoice or a payment file to a document's content."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from app.formats.documents import read_document
from app.formats.model import EmbeddedFile, Invoice, InvoiceWarning, Payment, PaymentFile
from app.intake.model import NewDocument
from app.kernel.canonical import Json, sha256
from app.kernel.money import plain
from app.policy.model.document_type import PAYMENT_PROPOSAL

EXTERNAL_SYSTEM = "import"
_LONGEST_REF, _LONGEST_NAME, _LONGEST_TEXT, _MOST_REFS = 200, 500, 10_000, 100
_BACKWARD_PERIOD = InvoiceWarning("backward-period", "The invoice period ends before it starts, so it was left out.")


@dataclass(frozen=True, slots=True)
class Imported:
    document: NewDocument
    warnings: tuple[InvoiceWarning, ...]
    embedded: tuple[EmbeddedFile, ...]


def read_file(data: bytes, given: Json) -> Imported:
    """`given` holds the fields that the sender adds or overrules. This takes time: call it outside a transaction."""
    read = read_document(data)
    found, warnings = read.document, read.document.warnings
    if isinstance(found, PaymentFile):
        kind, content = PAYMENT_PROPOSAL, _of_payments(found)
    else:
        kind, content = "SUPPLIER_INVOICE", _of_invoice(found)
        if found.period_start and found.period_end and found.period_end < found.period_start:
            content, warnings = content | {"periodStart": None, "periodEnd": None}, (*warnings, _BACKWARD_PERIOD)
    return Imported(NewDocument(kind, EXTERNAL_SYSTEM, sha256(data).hex(), content | given), warnings, read.embedded)


def _of_invoice(invoice: Invoice) -> Json:
    """What identifies the invoice or directs its payment is never shortened: too long, it is refused by name."""
    return {
        "displayRef": _one_line(invoice.number),
        "supplierRef": _one_line(invoice.seller_ref),
        "supplierName": _one_line(invoice.seller_name, _LONGEST_NAME),
        "projectRef": _one_line(invoice.project_ref, _LONGEST_REF),
        "orderRef": _one_line(invoice.order_ref, _LONGEST_REF),
        "creditedInvoiceRefs": [_one_line(ref, _LONGEST_REF) for ref in invoice.credited_invoice_refs[:_MOST_REFS]]
        or None,
        "grossAmount": _amount(invoice.payable_amount if invoice.gross_amount is None else invoice.gross_amount),
        "payableAmount": _amount(invoice.payable_amount),
        "taxAmount": _amount(invoice.tax_amount),
        "currency": invoice.currency,
        "isCredit": invoice.is_credit,
        "issueDate": _day(invoice.issue_date),
        "dueDate": _day(invoice.due_date),
        "periodStart": _day(invoice.period_start),
        "periodEnd": _day(invoice.period_end),
        "payeeAccounts": [_one_line(account) for account in invoice.payee_accounts],
        "lines": [{"amount": plain(line.amount), "description": _text(line.description)} for line in invoice.lines],
    }


def _of_payments(file: PaymentFile) -> Json:
    # Payments in several currencies have no total. Their routing amount is the converted sum of the lines.
    currency, total = next(iter(file.sums.items())) if len(file.sums) == 1 else (None, None)
    return {
        "displayRef": _one_line(file.message_id),
        "grossAmount": _amount(total),
        "currency": currency,
        "issueDate": _day(file.created_on),
        "dueDate": _day(file.execution_date),
        "payrollDate": _day(file.execution_date) if file.is_salary else None,
        "isPayroll": file.is_salary or None,
        "lines": [_of_payment(payment) for payment in file.payments],
    }


def _of_payment(payment: Payment) -> Json:
    said = (payment.payee_name, payment.remittance_text, *payment.remittance_refs, payment.end_to_end_id)
    return {
        "amount": plain(payment.amount),
        "currency": payment.currency,
        "payeeAccount": _one_line(payment.payee_account),
        "description": _text(", ".join(dict.fromkeys(filter(None, said)))),
    }


def _amount(value: Decimal | None) -> str | None:
    return None if value is None else plain(value)


def _day(value: date | None) -> str | None:
    return value.isoformat() if value else None


def _text(text: str | None) -> str | None:
    return text[:_LONGEST_TEXT] if text else None


def _one_line(text: str | None, longest: int | None = None) -> str | None:
    return " ".join((text or "").replace("\x7f", " ").split())[:longest].rstrip() or None
