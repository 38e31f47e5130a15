"""The facts that a condition can test."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from app.directory.model.rates import Exchange
from app.policy.model.document_type import TypeDefinition


class Kind(StrEnum):
    TEXT = "text"
    MONEY = "an amount"
    NUMBER = "a number"
    DATE = "a date"
    BOOLEAN = "true or false"
    SET = "a list of texts"
    PRESENCE = "present or absent"


class Flag(StrEnum):
    POSSIBLE_DUPLICATE = "POSSIBLE_DUPLICATE"
    NEW_PAYEE_ACCOUNT = "NEW_PAYEE_ACCOUNT"
    SPLIT_PURCHASE = "SPLIT_PURCHASE"
    ORDER_MISMATCH = "ORDER_MISMATCH"


def _all(kind: Kind, names: str) -> dict[str, Kind]:
    return dict.fromkeys(names.split(), kind)


DOCUMENT_FACTS = (
    _all(Kind.TEXT, "documentType legalEntityRef displayRef supplierRef supplierName employeeRef")
    | _all(Kind.TEXT, "costCenterRef projectRef orderRef currency")
    | _all(Kind.MONEY, "grossAmount payableAmount taxAmount")
    | _all(Kind.BOOLEAN, "isCredit")
    | _all(Kind.DATE, "issueDate dueDate periodStart periodEnd payrollDate")
    | _all(Kind.SET, "costCenterRefs payeeAccounts employeeGroups flags")
    | _all(Kind.PRESENCE, "lines")
)
LINE_FACTS = (
    _all(Kind.TEXT, "accountRef costCenterRef projectRef taxCodeRef expenseCategoryRef")
    | _all(Kind.TEXT, "description currency payeeAccount")
    | _all(Kind.MONEY, "amount")
    | _all(Kind.PRESENCE, "documentId")
)


def attribute_kind(definition: TypeDefinition, name: str) -> Kind | None:
    """How policy may test an attribute, as its schema says."""
    properties = definition.attributes_schema.get("properties")
    schema = properties.get(name) if isinstance(properties, dict) else None
    match schema:
        case {"type": "string", "format": "date"}:
            return Kind.DATE
        case {"type": "string"}:
            return Kind.TEXT
        case {"type": "integer" | "number"}:
            return Kind.NUMBER
        case {"type": "boolean"}:
            return Kind.BOOLEAN
        # `items` says nothing about the entries that `prefixItems` describes.
        case {"type": "array", "items": {"type": "string"}, **rest} if "prefixItems" not in rest:
            return Kind.SET
    return None


def attribute_facts(definition: TypeDefinition) -> dict[str, Kind]:
    kinds = {f"attributes.{name}": attribute_kind(definition, name) for name in definition.routing_facts}
    return {name: kind for name, kind in kinds.items() if kind}


@dataclass(frozen=True, slots=True)
class Facts:
    """One document's facts. A missing one has no key.

    Text is `str`, an amount a tuple of `Total`, a number `Decimal`, a date `date`, and a list `frozenset`.
    """

    values: Mapping[str, Any]
    # Worked out on first use: most policies never look at the lines, and there may be ten thousand.
    lines: Callable[[], Sequence[Mapping[str, Any]]]
    exchange: Exchange
