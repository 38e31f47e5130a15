"""What the readers of invoices and payment files return, whatever the syntax."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Literal

MAX_LINES = 10_000
MAX_PAYMENTS = 10_000
MAX_EMBEDDED_FILES = 200

# UNTDID 1001 codes that EN 16931 reads as credit notes. 384 (corrected) and 389 (self-billed) are invoices.
CREDIT_TYPE_CODES = frozenset(
    {"81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "502", "503", "532"},
)


@dataclass(frozen=True, slots=True)
class InvoiceLine:
    amount: Decimal
    description: str | None


@dataclass(frozen=True, slots=True)
class InvoiceWarning:
    """Something to check that does not stop the import. Payment files have them too."""

    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Invoice:
    """Amounts keep the file's sign and scale. At least one of `gross_amount` and `payable_amount` is present.

    `payee_accounts` are as the file lists them, so one account appears again if two means of payment use it.
    """

    syntax: str
    type_code: str | None
    number: str
    is_credit: bool
    issue_date: date
    due_date: date | None
    period_start: date | None
    period_end: date | None
    currency: str
    gross_amount: Decimal | None
    payable_amount: Decimal | None
    tax_amount: Decimal | None
    seller_name: str | None
    seller_ref: str
    buyer_name: str | None
    payee_name: str | None
    payee_accounts: tuple[str, ...]
    order_ref: str | None
    credited_invoice_refs: tuple[str, ...]
    project_ref: str | None
    lines: tuple[InvoiceLine, ...]
    warnings: tuple[InvoiceWarning, ...]


@dataclass(frozen=True, slots=True)
class Payment:
    """`remittance_refs` are the structured references: invoice numbers, and creditor references such as OCR or RF."""

    amount: Decimal
    currency: str
    payee_account: str | None
    payee_name: str | None
    end_to_end_id: str | None
    remittance_text: str | None
    remittance_refs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class PaymentFile:
    """At least one payment. `execution_date` is the earliest, and `sums` are the payments added up by currency."""

    syntax: str
    message_id: str
    created_on: date | None
    execution_date: date | None
    initiator_name: str | None
    is_salary: bool
    payments: tuple[Payment, ...]
    sums: Mapping[str, Decimal]
    warnings: tuple[InvoiceWarning, ...]


@dataclass(frozen=True, slots=True)
class EmbeddedFile:
    """`filename` is never empty and has no folder. The media type is the sender's claim, and is often untrue."""

    filename: str
    declared_media_type: str | None
    data: bytes = field(repr=False)
    in_invoice: bool = True  # False for what a PDF or envelope carried, which includes the invoice's own XML.


Container = Literal["xml", "pdf", "sbdh"]


@dataclass(frozen=True, slots=True)
class ReadFile:
    """`embedded` is what a PDF or envelope carried, followed by the files inside the invoice. None is empty."""

    document: Invoice | PaymentFile
    container: Container
    embedded: tuple[EmbeddedFile, ...]
