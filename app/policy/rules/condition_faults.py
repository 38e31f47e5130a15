"""Type-checking a condition against the facts its documents can have."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from app.kernel.model import Day, suggestion, try_parse
from app.kernel.money import Amount, Currency
from app.kernel.refusal import FieldError
from app.policy.model.facts import LINE_FACTS, Flag, Kind
from app.policy.model.template import Condition

_EQUALITY = ("EQ", "NE", "IN", "NOT_IN", "EXISTS")
_OPERATORS = {
    Kind.TEXT: _EQUALITY,
    Kind.SET: _EQUALITY,
    Kind.BOOLEAN: ("EQ", "NE", "EXISTS"),
    Kind.PRESENCE: ("EXISTS",),
}
_READERS: dict[object, TypeAdapter[Any]] = {
    Kind.MONEY: TypeAdapter(Amount),
    Kind.DATE: TypeAdapter(Day),
    "currency": TypeAdapter(Currency),
}
_TEST = ("field", "operator", "value", "currency")


def condition_faults(
    raw: object, at: str, kinds: Mapping[str, Kind], document_types: Collection[str], *, may_be_empty: bool = False
) -> Iterator[FieldError]:
    """Takes the condition as it was sent, so that a test of the wrong shape hides no fault in those beside it."""
    if not isinstance(raw, dict):
        return
    if not may_be_empty and all(value in (None, []) for value in raw.values()):
        message = "Give a field and an operator, or one of all, any, not, anyLine, allLines."
        yield FieldError(at, "empty-condition", message)
    given = {name: raw[name] for name in _TEST if raw.get(name) is not None}
    if given and (test := try_parse(Condition, given)[0]):
        yield from _test_faults(test, at, kinds, document_types)
    for name in ("all", "any"):
        for index, part in enumerate(raw[name] if isinstance(raw.get(name), list) else ()):
            yield from condition_faults(part, f"{at}/{name}/{index}", kinds, document_types)
    yield from condition_faults(raw.get("not"), f"{at}/not", kinds, document_types)
    for name in ("anyLine", "allLines"):
        if kinds is not LINE_FACTS:
            yield from condition_faults(raw.get(name), f"{at}/{name}", LINE_FACTS, document_types)
        elif raw.get(name) is not None:
            yield FieldError(f"{at}/{name}", "nested-lines", "A line has no lines. Use all or any here.")


def _test_faults(
    test: Condition, at: str, kinds: Mapping[str, Kind], document_types: Collection[str]
) -> Iterator[FieldError]:
    if test.field is None or test.operator is None:
        yield FieldError(
            f"{at}/{'operator' if test.field else 'field'}", "required", "A test needs a field and an operator."
        )
        return
    kind = kinds.get(test.field)
    if kind is None:
        message = f"There is no fact {test.field!r} here.{_hint(test.field, kinds)}"
        yield FieldError(f"{at}/field", "unknown-fact", message)
    elif test.operator not in _OPERATORS.get(kind, (test.operator,)):
        message = f"{test.field} is {kind}, so use one of {', '.join(_OPERATORS[kind])}."
        yield FieldError(f"{at}/operator", "wrong-operator", message)
    elif test.currency and (kind is not Kind.MONEY or test.operator == "EXISTS"):
        yield FieldError(f"{at}/currency", "unexpected-currency", "Only a comparison of an amount takes a currency.")
    elif test.operator == "EXISTS":
        if not isinstance(test.value, bool | None):
            yield FieldError(f"{at}/value", "wrong-type", "EXISTS takes no value, or true or false.")
    else:
        # A misspelt name would make a test that never holds, and a step that is never included.
        names: dict[str, Collection[str]] = {"flags": list(Flag), "documentType": document_types}
        yield from _value_faults(test, at, kind, names.get(test.field))


def _hint(field: str, kinds: Mapping[str, Kind]) -> str:
    if kinds is LINE_FACTS:
        return suggestion(field, kinds) or " Inside anyLine and allLines, only a line's own facts can be tested."
    if field in LINE_FACTS:
        return " It is a fact of a line, so put the test inside anyLine or allLines."
    if field.startswith("attributes."):
        return suggestion(field, kinds) + " An attribute must be among the document type's routingFacts."
    if field.startswith("lookups."):
        return suggestion(field, kinds) + " It must name a lookup of this template whose rows have values."
    return suggestion(field, kinds)


def _value_faults(test: Condition, at: str, kind: Kind, names: Collection[str] | None) -> Iterator[FieldError]:
    literals = {f"{at}/value": test.value}
    if test.operator in ("IN", "NOT_IN"):
        if not isinstance(test.value, list) or not 0 < len(test.value) <= 5000:
            yield FieldError(f"{at}/value", "wrong-type", f"{test.operator} takes a list of 1 to 5000 values.")
            return
        literals = {f"{at}/value/{index}": value for index, value in enumerate(test.value)}
    faults = [
        FieldError(place, "invalid-value", message)
        for place, value in literals.items()
        if (message := _literal_fault(value, kind, test.field or "", names))
    ]
    yield from faults
    if not faults and kind is Kind.MONEY and test.currency is None and any(map(float, literals.values())):
        yield FieldError(f"{at}/currency", "required", 'An amount other than zero needs its currency, such as "SEK".')


def _literal_fault(value: object, kind: Kind, field: str, names: Collection[str] | None) -> str | None:
    if reader := _READERS.get(kind) or _READERS.get(field):
        try:
            read = reader.validate_python(value)
        except ValidationError as error:
            return error.errors()[0]["msg"]
        negative = kind is Kind.MONEY and read < 0
        return "Amounts are compared without their sign. Test isCredit to find credits." if negative else None
    if names is not None and not (isinstance(value, str) and value in names):
        return f"Name one of {', '.join(sorted(names))}."
    if kind is Kind.NUMBER:
        fits = type(value) in (int, float) or (
            isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]+)?", value)
        )
    else:
        fits = isinstance(value, bool if kind is Kind.BOOLEAN else str)
    return None if fits else f"{field} is compared with {Kind.TEXT if kind is Kind.SET else kind}."
