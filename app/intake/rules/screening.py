"""What a document's neighbours say about it: is it a duplicate, is the account new, was a purchase split?"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction

from app.directory.model.rates import Exchange, NoRate
from app.intake.model import Document
from app.intake.rules.search import words
from app.kernel.money import Total
from app.policy.model.content import Content, account_key
from app.policy.model.document_type import PAYMENT_PROPOSAL
from app.policy.model.template import Template
from app.policy.rules.conditions import conditions_of, field_tests

NO_SUPPLIER = ""


@dataclass(frozen=True, slots=True)
class Purchase:
    """A document from a supplier, reduced to what others are compared with."""

    legal_entity_ref: str
    supplier_key: str
    # The number run together, and by its parts. Either being equal makes a duplicate.
    number_key: str | None
    number_parts: str | None
    is_credit: bool
    issue_date: date | None
    # The routing amount. None for a restricted document.
    amount: Decimal | None
    currency: str | None
    accounts: list[str]


@dataclass(frozen=True, slots=True)
class Threshold:
    """An amount at which the policy starts to ask for more."""

    value: Decimal
    currency: str
    # Whether the amount itself is already past it.
    reached_at: bool = False

    def passed_by(self, amount: Fraction) -> bool:
        return amount >= self.value if self.reached_at else amount > self.value


def purchase_of(document: Document, content: Content) -> Purchase | None:
    """Payment proposals have no supplier, and are compared with each other by their number alone."""
    if content.supplier_ref is None and not (document.document_type == PAYMENT_PROPOSAL and content.display_ref):
        return None
    number, restricted = content.display_ref, document.clearance is not None or content.supplier_ref is None
    amount = None if restricted else next(iter(content.routing_amount(sum_of_lines=False)), None)
    return Purchase(
        legal_entity_ref=content.legal_entity_ref,
        supplier_key=_key(content.supplier_ref) if content.supplier_ref else NO_SUPPLIER,
        # "F-007731", "f 7731" and "F7731" are one number.
        number_key=number and _unpadded(_key(number)),
        # So are "2026-007" and "2026/7".
        number_parts=number and _unpadded("-".join(words(number))[:200] or number),
        is_credit=content.credits,
        issue_date=content.issue_date,
        amount=amount.value if amount else None,
        currency=amount.currency if amount else None,
        accounts=[] if restricted else sorted(set(map(account_key, content.payee_accounts or ()))),
    )


def _unpadded(number: str) -> str:
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", number)


def _key(text: str) -> str:
    return "".join(words(text))[:200] or text


def thresholds(templates: Iterable[Template]) -> set[Threshold]:
    return {threshold for template in templates for threshold in _thresholds(template) if threshold.value}


def _thresholds(template: Template) -> Iterator[Threshold]:
    for _, condition in conditions_of(template):
        for test, _ in field_tests(condition):
            if test.field == "grossAmount" and test.currency and test.operator in ("GT", "GTE", "LT", "LTE"):
                yield Threshold(Decimal(test.value), test.currency, reached_at=test.operator in ("GTE", "LT"))
    finders = (finder for step in template.steps for each in step.assignees for finder in (each, *each.fallbacks))
    for holder in (*finders, template.auto_approve):
        if holder and holder.maximum_amount:
            yield Threshold(holder.maximum_amount.value, holder.maximum_amount.currency)


def is_split(own: Total, others: list[Total], limits: Iterable[Threshold], exchange: Exchange) -> bool:
    """Whether this and other invoices together pass a threshold that each stays under."""
    for limit in limits:
        mine, *theirs = (_under(limit, amount, exchange) for amount in (own, *others))
        if mine and limit.passed_by(sum(filter(None, theirs), mine)):
            return True
    return False


def _under(limit: Threshold, amount: Total, exchange: Exchange) -> Fraction | None:
    try:
        value = exchange.value([amount], limit.currency)
    except NoRate:
        return None
    return None if limit.passed_by(value) else value
