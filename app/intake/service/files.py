"""From an e-invoice or a payment file to a document's content."""

from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from threading import BoundedSemaphore

from app.attachments.model import Body, Incoming, StoredFile
from app.attachments.rules import MOST_FILES
from app.db.tx import Tx
from app.directory.service import current as directory
from app.formats.documents import read_document
from app.formats.model import Invoice, InvoiceWarning, Payment, PaymentFile, ReadFile
from app.intake.model import NewDocument
from app.intake.rules import rights
from app.intake.service import attachments, drafts
from app.kernel.actor import Actor
from app.kernel.canonical import Json
from app.kernel.money import plain
from app.kernel.refusal import Invalid, Refusal, Unavailable
from app.policy.model.document_type import PAYMENT_PROPOSAL
from app.policy.rules.content import read_content
from app.policy.service import current as policies

EXTERNAL_SYSTEM = "import"
_LONGEST_REF, _LONGEST_NAME, _LONGEST_TEXT, _MOST_REFS = 200, 500, 10_000, 100
_BACKWARD_PERIOD = InvoiceWarning("backward-period", "The invoice period ends before it starts, so it was left out.")
_TOO_MANY_FILES = InvoiceWarning(
    "too-many-embedded-files",
    f"Only the first {MOST_FILES - 1} embedded files were extracted. The original has them all.",
)
# A parsed file takes many times its size, so a process reads only a few large ones at once.
_SMALL, _LONGEST_WAIT = 1024 * 1024, 10
_large_reads = BoundedSemaphore(2)


@dataclass(frozen=True, slots=True)
class Imported:
    document: NewDocument
    given: Json
    warnings: list[InvoiceWarning]
    # The original, then what it carried.
    files: list[Incoming]


def read_file(upload: Incoming, given: Json, filename: str | None) -> Imported:
    """`given` holds the fields that the sender adds or overrules. This takes time: call it outside a transaction."""
    read = _read(upload.body)
    found, warnings = read.document, list(read.document.warnings)
    if isinstance(found, PaymentFile):
        kind, content = PAYMENT_PROPOSAL, _of_payments(found)
    else:
        kind, content = "SUPPLIER_INVOICE", _of_invoice(found)
        if found.period_start and found.period_end and found.period_end < found.period_start:
            content |= {"periodStart": None, "periodEnd": None}
            warnings.append(_BACKWARD_PERIOD)
    original = replace(upload, filename=filename or f"original.{'pdf' if read.container == 'pdf' else 'xml'}")
    files = [
        original,
        *(Incoming(Body.of(each.data), each.filename, each.declared_media_type) for each in read.embedded),
    ]
    if len(files) > MOST_FILES:
        warnings.append(_TOO_MANY_FILES)
    new = NewDocument(kind, EXTERNAL_SYSTEM, upload.body.sha256.hex(), content | given)
    return Imported(new, given, warnings, files[:MOST_FILES])


def against_receiving(tx: Tx, actor: Actor, imported: Imported) -> Refusal | None:
    """A look before the files are stored, so that content which would be refused leaves nothing behind."""
    content, kind = imported.document.content, policies.policy(tx).types[imported.document.document_type]
    if refusal := rights.against_clearance(actor, kind.clearance_for(is_payroll=content.get("isPayroll"))):
        return refusal
    try:
        read_content(content, kind, directory.roster(tx))
    except Invalid as invalid:
        # A fault in what the sender added is named as they sent it.
        places = {f"/content/{name}": f"/{name}" for name in imported.given}
        return Invalid(
            errors=[replace(each, pointer=places.get(each.pointer, each.pointer)) for each in invalid.errors]
        )
    return None


def receive(tx: Tx, actor: Actor, imported: Imported, stored: list[StoredFile]) -> drafts.Received:
    received = drafts.create(tx, actor, imported.document)
    if received.created:
        attachments.attach(tx, actor, received.document, stored)
    return received


def _read(body: Body) -> ReadFile:
    large = body.size > _SMALL
    busy = Unavailable("There is no room to read this file now. Send it again shortly.", headers={"Retry-After": "5"})
    if large and not _large_reads.acquire(timeout=_LONGEST_WAIT):
        raise busy
    try:
        return read_document(body.rewound().read())
    except MemoryError:
        raise busy from None
    finally:
        if large:
            _large_reads.release()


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
