"""What a document says. One shape serves every type; the type says which fields it needs."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field, StrictBool, StringConstraints

from app.kernel.model import Day, Model, Name, Ref
from app.kernel.money import Amount, Currency, Total

MAXIMUM_LINES = 10_000
CODING_FIELDS = ("account_ref", "cost_center_ref", "project_ref", "tax_code_ref", "expense_category_ref")


def account_key(account: str) -> str:
    """Accounts are the same whatever their spaces and case."""
    return "".join(account.split()).upper()


class Line(Model):
    amount: Amount
    currency: Currency | None = None
    """By default the document's."""
    description: Annotated[str, StringConstraints(max_length=10_000)] | None = None
    account_ref: Ref | None = None
    cost_center_ref: Ref | None = None
    """By default the document's."""
    project_ref: Ref | None = None
    tax_code_ref: Ref | None = None
    expense_category_ref: Ref | None = None
    payee_account: Ref | None = None
    """In a payment proposal: the account this line pays."""
    document_id: UUID | None = None
    """In a payment proposal: the approved document this line pays."""


class Content(Model):
    legal_entity_ref: Ref
    display_ref: Ref | None = None
    supplier_ref: Ref | None = None
    supplier_name: Name | None = None
    employee_ref: Ref | None = None
    cost_center_ref: Ref | None = None
    project_ref: Ref | None = None
    gross_amount: Amount | None = None
    payable_amount: Amount | None = None
    tax_amount: Amount | None = None
    currency: Currency | None = None
    is_credit: StrictBool | None = None
    issue_date: Day | None = None
    due_date: Day | None = None
    period_start: Day | None = None
    period_end: Day | None = None
    payroll_date: Day | None = None
    payee_accounts: Annotated[tuple[Ref, ...], Field(max_length=100)] | None = None
    order_ref: Ref | None = None
    order_mismatch: StrictBool | None = None
    """The source system's word that the document does not match its purchase order. It raises a flag."""
    credited_invoice_refs: Annotated[tuple[Ref, ...], Field(max_length=100)] | None = None
    is_payroll: StrictBool | None = None
    """A payment proposal of salaries, which is restricted like a payslip. It never changes."""
    lines: Annotated[tuple[Line, ...], Field(max_length=MAXIMUM_LINES)] | None = None
    attributes: dict[str, Any] | None = None
    """Checked by the document type's schema."""

    @property
    def credits(self) -> bool:
        """A credit note says so, or has a negative total."""
        return bool(self.is_credit) or (self.gross_amount or 0) < 0

    @property
    def owed(self) -> Decimal:
        """What is to be paid: the payable amount, or else the gross. Negative for a credit."""
        stated = self.gross_amount if self.payable_amount is None else self.payable_amount
        return -abs(stated or Decimal()) if self.credits else stated or Decimal()

    @property
    def reported_flags(self) -> tuple[str, ...]:
        return ("ORDER_MISMATCH",) if self.order_mismatch else ()

    def routing_amount(self, *, sum_of_lines: bool) -> tuple[Total, ...]:
        """What thresholds and limits compare: one total, several in a mixed payment proposal, or none.

        A credit needs the same approvers as a charge of its size, so signs are dropped.
        """
        stated = [abs(amount) for amount in (self.gross_amount, self.payable_amount) if amount is not None]
        header = (Total(value=max(stated), currency=self.currency),) if stated and self.currency else ()
        paid = self._totals((line, abs(line.amount)) for line in self.lines or ()) if sum_of_lines else ()
        if len(paid) == 1 and header and paid[0].currency == header[0].currency:
            return max(paid, header, key=lambda totals: totals[0].value)
        return paid or header

    def shares(self) -> dict[str | None, tuple[Total, ...]]:
        """The lines' sums by cost centre, in order of first appearance. Without lines, the document's has it all."""
        if not self.lines:
            return {self.cost_center_ref: ()}
        by_center = defaultdict(list)
        for line in self.lines:
            by_center[line.cost_center_ref or self.cost_center_ref].append((line, line.amount))
        return {center: self._totals(lines) for center, lines in by_center.items()}

    def coding(self) -> object:
        """All that counts as coding, for telling whether an edit changed it. False where there is none."""
        lines = [(line.amount, *(getattr(line, name) for name in CODING_FIELDS)) for line in self.lines or ()]
        coded = self.cost_center_ref or self.project_ref or any(any(line[1:]) for line in lines)
        return bool(coded) and (self.cost_center_ref, self.project_ref, lines)

    def _totals(self, amounts: Iterable[tuple[Line, Decimal]]) -> tuple[Total, ...]:
        sums: dict[str, Decimal] = defaultdict(Decimal)
        for line, amount in amounts:
            sums[line.currency or self.currency or ""] += amount
        return tuple(Total(value=value, currency=currency) for currency, value in sorted(sums.items()))


CONTENT_FIELDS = tuple(field.alias or name for name, field in Content.model_fields.items())
