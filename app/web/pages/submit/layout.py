"""Which fields a type of document shows, and what they are called."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from app.directory.model.roster import Roster
from app.kernel.canonical import Json
from app.kernel.refusal import pointer
from app.policy.model.document_type import PAYMENT_PROPOSAL, PAYSLIP, DocumentType
from app.web.language import N_, _

Shape = Literal["text", "prose", "amount", "currency", "date", "flag", "list", "choice", "number"]

# A longer list is typed rather than chosen from, since every line would repeat it.
_MOST_CHOICES = 300

_CONTENT: dict[str, tuple[str, Shape]] = {
    "supplierName": (N_("Supplier"), "text"),
    "supplierRef": (N_("Supplier number or VAT id"), "text"),
    "displayRef": (N_("Title"), "text"),
    "employeeRef": (N_("Employee number"), "text"),
    "grossAmount": (N_("Total with tax"), "amount"),
    "taxAmount": (N_("Of which tax"), "amount"),
    "payableAmount": (N_("Left to pay"), "amount"),
    "currency": (N_("Currency"), "currency"),
    "issueDate": (N_("Date"), "date"),
    "dueDate": (N_("Due date"), "date"),
    "periodStart": (N_("First day"), "date"),
    "periodEnd": (N_("Last day"), "date"),
    "payrollDate": (N_("Payday"), "date"),
    "orderRef": (N_("Order number"), "text"),
    "payeeAccounts": (N_("Accounts to pay to"), "list"),
    "creditedInvoiceRefs": (N_("Invoices that it credits"), "list"),
    "isCredit": (N_("This is a credit note"), "flag"),
    "isPayroll": (N_("These are salaries"), "flag"),
    "legalEntityRef": (N_("Company"), "choice"),
    "costCenterRef": (N_("Cost centre"), "choice"),
    "projectRef": (N_("Project"), "text"),
}
_LINE: dict[str, tuple[str, Shape]] = {
    "description": (N_("Description"), "text"),
    "amount": (N_("Amount"), "amount"),
    "currency": (N_("Currency"), "currency"),
    "payeeAccount": (N_("Account to pay to"), "text"),
    "accountRef": (N_("Account"), "text"),
    "costCenterRef": (N_("Cost centre"), "choice"),
    "projectRef": (N_("Project"), "text"),
    "taxCodeRef": (N_("Tax code"), "text"),
    "expenseCategoryRef": (N_("Category"), "text"),
}
CODING = ("legalEntityRef", "costCenterRef", "projectRef")
_SPENT = "displayRef grossAmount taxAmount issueDate"
_USUAL = {
    "SUPPLIER_INVOICE": f"{_SPENT} supplierName dueDate orderRef payeeAccounts isCredit",
    "RECEIPT": _SPENT,
    "EXPENSE_CLAIM": _SPENT,
    "TIME_REPORT": "",
    PAYSLIP: "payrollDate",
    PAYMENT_PROPOSAL: "displayRef currency dueDate",
}
_USUAL_IN_A_LINE = {
    "SUPPLIER_INVOICE": "accountRef costCenterRef projectRef",
    "RECEIPT": "expenseCategoryRef costCenterRef",
    "EXPENSE_CLAIM": "expenseCategoryRef costCenterRef",
    PAYMENT_PROPOSAL: "payeeAccount",
}


@dataclass(frozen=True, slots=True)
class Slot:
    """One field of the form."""

    key: str
    label: str
    shape: Shape
    required: bool = False
    # What is sent, what is shown, and what is stored.
    options: Sequence[tuple[str, str, Any]] = ()


def content_slots(
    kind: DocumentType, content: Json, roster: Roster, entities: Sequence[str], *, new: bool
) -> list[Slot]:
    """What the type needs, what is usual for it, and whatever the document has besides."""
    required = {"legalEntityRef", *kind.definition.required_fields}
    shown = {*required, *CODING, *_USUAL.get(kind.key, "displayRef supplierRef").split(), *content}
    if shown & {"grossAmount", "taxAmount", "payableAmount"}:
        shown.add("currency")
    # It decides who may see the document, so it never changes.
    shown = shown | {"isPayroll"} if new and kind.key == PAYMENT_PROPOSAL else shown - {"isPayroll"}
    if "supplierName" in shown:
        required.discard("supplierRef")
    slots = []
    for key, (label, shape) in _CONTENT.items():
        if key == "displayRef" and kind.key == "SUPPLIER_INVOICE":
            label = N_("Invoice number")
        if key == "legalEntityRef":
            refs = dict.fromkeys([*entities, *filter(None, [content.get(key)])])
            slots.append(Slot(key, _(label), shape, True, [(ref, roster.entities[ref].name, ref) for ref in refs]))
        elif key in shown:
            slots.append(_slot(key, label, shape, key in required, roster, [content]))
    return slots


def line_slots(kind: DocumentType, lines: Sequence[Json], roster: Roster) -> list[Slot]:
    """None for a type that has no use for lines."""
    if not (lines or kind.key in _USUAL_IN_A_LINE or "lines" in kind.definition.required_fields):
        return []
    shown = {
        "description",
        "amount",
        *_USUAL_IN_A_LINE.get(kind.key, "").split(),
        *(key for line in lines for key in line),
    }
    return [_slot(key, label, shape, False, roster, lines) for key, (label, shape) in _LINE.items() if key in shown]


def _slot(key: str, label: str, shape: Shape, required: bool, roster: Roster, holders: Sequence[Json]) -> Slot:
    if key != "costCenterRef":
        return Slot(key, _(label), shape, required)
    # One that has closed stays in the list where it is in use, or saving would silently drop it.
    in_use = {each.get(key) for each in holders}
    centers = [each for ref, each in sorted(roster.cost_centers.items()) if each.status == "ACTIVE" or ref in in_use]
    options = [(each.ref, f"{each.name} ({each.ref})", each.ref) for each in centers]
    return Slot(key, _(label), "choice" if len(options) <= _MOST_CHOICES else "text", required, options)


def attribute_slots(kind: DocumentType) -> Iterator[Slot]:
    """From the type's schema. An attribute of another shape has no field, and keeps its value."""
    schema = kind.definition.attributes_schema
    for key, rule in schema.get("properties", {}).items():
        if isinstance(rule, dict) and (shape := _shape_of(rule)):
            label = rule.get("title") or _spaced(key)
            options = [(str(value), _spaced(str(value)), value) for value in rule.get("enum", ()) if value is not None]
            yield Slot(key, label, shape, key in schema.get("required", ()) and shape != "flag", options)


def _shape_of(rule: Json) -> Shape | None:
    match rule:
        case {"enum": list()}:
            return "choice"
        case {"type": "string", "format": "date"}:
            return "date"
        case {"type": "string"}:
            return "prose" if rule.get("maxLength", 0) > 200 else "text"
        case {"type": "number" | "integer"}:
            return "number"
        case {"type": "boolean"}:
            return "flag"
        case {"type": "array", "items": {"type": "string"}}:
            return "list"
    return None


def _spaced(name: str) -> str:
    """`contractMonths` becomes "Contract months"."""
    words = re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda capital: f" {capital[0].lower()}", name).replace("_", " ")
    return words[:1].upper() + words[1:]


def place(*parts: str | int) -> str:
    return pointer("content", *parts)
