"""What the invoice readers return, whatever the syntax."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

MAX_LINES = 10_000

# UNTDID 1001 codes that EN 16931 reads as credit notes. 384 (corrected) and 389 (self-billed) are invoices.
CREDIT_TYPE_CODES = frozenset(
    {"81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "502", "503", "532"},
)


@dataclass(frozen=True, slots=True)
class InvoiceLine:
    amount: Decimal
    description: str | None
    accounting_cost: str | None


@dataclass(frozen=True, slots=True)
class InvoiceWarning:
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Invoice:
    """Amounts keep the file's sign and scale. At least one of `gross_amount` and `payable_amount` is present."""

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
