"""A document's content, and what has changed in it, as labels and text."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from app.directory.model.roster import Roster
from app.intake.rules.differences import Difference
from app.kernel.canonical import Json
from app.web import formats, words
from app.web.language import _

AMOUNTS = ("grossAmount", "taxAmount", "payableAmount", "amount")
DAYS = ("issueDate", "dueDate", "periodStart", "periodEnd", "payrollDate")
LISTS = ("payeeAccounts", "creditedInvoiceRefs")
TRUTHS = ("isCredit", "orderMismatch", "isPayroll")
# In the order in which an approver asks: how much, when, for what, and to whom.
SHOWN = (
    *AMOUNTS[:3],
    *DAYS,
    *("costCenterRef", "projectRef", "orderRef", "creditedInvoiceRefs", "legalEntityRef"),
    *("employeeRef", "supplierRef", "payeeAccounts"),
)
CODING = ("accountRef", "costCenterRef", "projectRef", "taxCodeRef", "expenseCategoryRef", "payeeAccount")
_NAMED = {"costCenterRef": words.cost_center, "legalEntityRef": words.entity, "employeeRef": words.employee}


@dataclass(frozen=True, slots=True)
class Change:
    label: str
    before: str
    after: str


@dataclass(frozen=True, slots=True)
class ShownLine:
    number: int
    description: str
    amount: str
    coding: list[tuple[str, str]]
    cost_center_ref: str | None
    document_id: str | None


def text_of(name: str, value: Any, currency: str | None, roster: Roster) -> str:
    if value is None:
        return ""
    if name in AMOUNTS:
        return formats.money(value, currency) if currency else formats.number(value)
    if name in DAYS:
        return formats.day(value)
    return _NAMED[name](roster, value) if name in _NAMED else _plain(value)


def _plain(value: Any) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def facts(content: Json, roster: Roster) -> list[tuple[str, str]]:
    own = [(words.field(name), text_of(name, content.get(name), content.get("currency"), roster)) for name in SHOWN]
    return own + [(words.spelled(name), _plain(value)) for name, value in content.get("attributes", {}).items()]


def lines(content: Json, roster: Roster, limit: int | None) -> list[ShownLine]:
    return [_line(index + 1, line, content, roster) for index, line in enumerate(content.get("lines", ())[:limit])]


def _line(number: int, line: Json, content: Json, roster: Roster) -> ShownLine:
    return ShownLine(
        number,
        line.get("description", ""),
        text_of("amount", line["amount"], line.get("currency") or content.get("currency"), roster),
        [(words.field(name), text_of(name, line[name], None, roster)) for name in CODING if name in line],
        line.get("costCenterRef") or content.get("costCenterRef"),
        line.get("documentId"),
    )


def changes(found: Iterable[Difference], before: Json, after: Json, roster: Roster) -> Iterator[Change]:
    for each in found:
        _root, name, *inner = each.pointer.split("/")
        if name == "attributes":
            yield from _of_attributes(each.before or {}, each.after or {})
            continue
        label, sides = words.field(name), ((each.before, before), (each.after, after))
        if not inner:
            old, new = (text_of(name, value, content.get("currency"), roster) for value, content in sides)
        elif len(inner) == 1:
            label = _("Line {n}").format(n=int(inner[0]) + 1)
            old, new = (_in_short(_line(0, line, content, roster)) if line else "" for line, content in sides)
        else:
            index, name = int(inner[0]), inner[1]
            label = f"{_('Line {n}').format(n=index + 1)}: {words.field(name)}"
            old, new = (text_of(name, value, _currency(content, index), roster) for value, content in sides)
        yield Change(label, old, new)


def _currency(content: Json, index: int) -> str | None:
    line: Json = next(iter(content.get("lines", ())[index:]), {})
    currency: str | None = line.get("currency") or content.get("currency")
    return currency


def _in_short(line: ShownLine) -> str:
    return ", ".join(filter(None, (line.description, line.amount, *(text for _label, text in line.coding))))


def _of_attributes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Change]:
    for name in {**before, **after}:
        if before.get(name) != after.get(name):
            yield Change(words.spelled(name), _plain(before.get(name)), _plain(after.get(name)))
