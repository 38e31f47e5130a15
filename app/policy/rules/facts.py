"""From a document's content to the facts that policy tests."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any

from pydantic.alias_generators import to_snake

from app.directory.model.rates import Exchange
from app.kernel.money import Total
from app.policy.model.content import Content, Line
from app.policy.model.document_type import PAYMENT_PROPOSAL, DocumentType
from app.policy.model.facts import DOCUMENT_FACTS, LINE_FACTS, Facts, Kind, attribute_facts
from app.policy.model.template import Lookup, LookupResult

_READ: dict[Kind, Callable[[Any], Any]] = {
    Kind.NUMBER: lambda value: Decimal(str(value)),
    Kind.DATE: date.fromisoformat,
    Kind.SET: frozenset,
}
_PLAIN = {name: to_snake(name) for name, kind in DOCUMENT_FACTS.items() if kind in (Kind.TEXT, Kind.DATE)}
del _PLAIN["documentType"]
_PLAIN_OF_LINE = {name: to_snake(name) for name, kind in LINE_FACTS.items() if kind is not Kind.MONEY}


def routing_amount(kind: DocumentType, content: Content) -> tuple[Total, ...]:
    return content.routing_amount(sum_of_lines=kind.key == PAYMENT_PROPOSAL)


def facts_of(
    kind: DocumentType,
    content: Content,
    employee_groups: Iterable[str] | None,
    flags: Iterable[str],
    exchange: Exchange,
) -> Facts:
    values = {name: getattr(content, attribute) for name, attribute in _PLAIN.items()} | {
        "documentType": kind.key,
        "grossAmount": routing_amount(kind, content) or None,
        "payableAmount": _money(content.payable_amount, content.currency),
        "taxAmount": _money(content.tax_amount, content.currency),
        "isCredit": content.credits,
        "costCenterRefs": frozenset(filter(None, content.shares())) or None,
        "payeeAccounts": frozenset(content.payee_accounts or ()) or None,
        "employeeGroups": None if employee_groups is None else frozenset(employee_groups),
        "flags": frozenset(flags),
        "lines": bool(content.lines) or None,
    }
    for name, fact_kind in attribute_facts(kind.definition).items():
        value = (content.attributes or {}).get(name.removeprefix("attributes."))
        values[name] = value if value is None or fact_kind not in _READ else _READ[fact_kind](value)
    lines = cache(lambda: [_line_facts(line, content) for line in content.lines or ()])
    return Facts(_present(values), lines, exchange)


def look_up(lookup: Lookup, facts: Facts) -> LookupResult | None:
    wanted = [facts.values.get(name) for name in lookup.by]
    for row in lookup.rows:
        if all(expected in (None, actual) for expected, actual in zip(row.match, wanted, strict=True)):
            return row
    return lookup.default


def with_lookups(facts: Facts, lookups: Mapping[str, Lookup]) -> Facts:
    """The facts as one template sees them: with the values of its own lookup tables."""
    if not lookups:
        return facts
    found = {f"lookups.{name}": (row := look_up(lookup, facts)) and row.value for name, lookup in lookups.items()}
    return replace(facts, values={**facts.values, **_present(found)})


def _money(amount: Decimal | None, currency: str | None) -> tuple[Total, ...] | None:
    return None if amount is None or currency is None else (Total(value=abs(amount), currency=currency),)


def _present(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _line_facts(line: Line, content: Content) -> Mapping[str, Any]:
    currency = line.currency or content.currency
    inherited = {
        "currency": currency,
        "costCenterRef": line.cost_center_ref or content.cost_center_ref,
        "projectRef": line.project_ref or content.project_ref,
        "amount": _money(line.amount, currency),
    }
    return _present({name: getattr(line, attribute) for name, attribute in _PLAIN_OF_LINE.items()} | inherited)
