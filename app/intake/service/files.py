"""From a file to a document's content."""

from dataclasses import dataclass

from app.formats.invoices import read_invoice
from app.formats.model import Invoice, InvoiceWarning
from app.intake.model import NewDocument
from app.kernel.canonical import Json, sha256
from app.kernel.money import plain

EXTERNAL_SYSTEM = "import"


@dataclass(frozen=True, slots=True)
class Imported:
    document: NewDocument
    warnings: tuple[InvoiceWarning, ...]


def read_file(data: bytes, given: Json) -> Imported:
    """`given` holds the fields that the sender adds or overrules. This takes time: call it outside a transaction."""
    invoice = read_invoice(data)
    content = _content(invoice) | given
    return Imported(NewDocument("SUPPLIER_INVOICE", EXTERNAL_SYSTEM, sha256(data).hex(), content), invoice.warnings)


def _content(invoice: Invoice) -> Json:
    gross = invoice.payable_amount if invoice.gross_amount is None else invoice.gross_amount
    amounts = {"grossAmount": gross, "payableAmount": invoice.payable_amount, "taxAmount": invoice.tax_amount}
    dates = {
        "issueDate": invoice.issue_date,
        "dueDate": invoice.due_date,
        "periodStart": invoice.period_start,
        "periodEnd": invoice.period_end,
    }
    return {
        "displayRef": _one_line(invoice.number),
        "supplierRef": _one_line(invoice.seller_ref),
        "supplierName": _one_line(invoice.seller_name),
        "projectRef": _one_line(invoice.project_ref),
        "currency": invoice.currency,
        "isCredit": invoice.is_credit,
        **{name: plain(amount) for name, amount in amounts.items() if amount is not None},
        **{name: day.isoformat() for name, day in dates.items() if day},
        "payeeAccounts": [_one_line(account) for account in invoice.payee_accounts],
        "lines": [
            {"amount": plain(line.amount), "description": line.description and line.description[:10_000]}
            for line in invoice.lines
        ],
    }


def _one_line(text: str | None) -> str | None:
    return text and " ".join(text.split())
