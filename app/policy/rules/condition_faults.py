"""Type-checking a condition against the facts its documents can have."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from app.kernel.model import Day, suggestion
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


def condition_faults(
    condition: Condition, at: str, kinds: Mapping[str, Kind], *, may_be_empty: bool = False
) -> Iterator[FieldError]:
    lists = {"all": condition.all or (), "any": condition.any or ()}
    of_lines = {"anyLine": condition.any_line, "allLines": condition.all_lines}
    is_test = any(
        part is not None for part in (condition.field, condition.operator, condition.value, condition.currency)
    )
    if not (is_test or may_be_empty or condition.not_ or any(lists.values()) or any(of_lines.values())):
        yield FieldError(
            at, "empty-condition", "Give a field and an operator, or one of all, any, not, anyLine, allLines."
        )
    if is_test:
        yield from _test_faults(condition, at, kinds)
    for name, parts in lists.items():
        for index, part in enumerate(parts):
            yield from condition_faults(part, f"{at}/{name}/{index}", kinds)
    if condition.not_:
        yield from condition_faults(condition.not_, f"{at}/not", kinds)
    for name, of_line in of_lines.items():
        if of_line and kinds is LINE_FACTS:
            yield FieldError(f"{at}/{name}", "nested-lines", "A line has no lines. Use all or any here.")
        elif of_line:
            yield from condition_faults(of_line, f"{at}/{name}", LINE_FACTS)


def _test_faults(test: Condition, at: str, kinds: Mapping[str, Kind]) -> Iterator[FieldError]:
    if test.field is None or test.operator is None:
        yield FieldError(
            f"{at}/{'operator' if test.field else 'field'}", "required", "A test needs a field and an operator."
        )
        return
    kind = kinds.get(test.field)
    if kind is None:
        hint = " List it in the document type's routingFacts." if test.field.startswith("attributes.") else ""
        message = f"There is no fact {test.field!r} here.{suggestion(test.field, kinds)}{hint}"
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
        yield from _value_faults(test, at, kind)


def _value_faults(test: Condition, at: str, kind: Kind) -> Iterator[FieldError]:
    literals = {f"{at}/value": test.value}
    if test.operator in ("IN", "NOT_IN"):
        if not isinstance(test.value, list) or not 0 < len(test.value) <= 5000:
            yield FieldError(f"{at}/value", "wrong-type", f"{test.operator} takes a list of 1 to 5000 values.")
            return
        literals = {f"{at}/value/{index}": value for index, value in enumerate(test.value)}
    faults = [
        FieldError(place, "invalid-value", message)
        for place, value in literals.items()
        if (message := _literal_fault(value, kind, test.field or ""))
    ]
    yield from faults
    if not faults and kind is Kind.MONEY and test.currency is None and any(map(float, literals.values())):
        yield FieldError(f"{at}/currency", "required", 'An amount other than zero needs its currency, such as "SEK".')


def _literal_fault(value: object, kind: Kind, field: str) -> str | None:
    if reader := _READERS.get(kind) or _READERS.get(field):
        try:
            read = reader.validate_python(value)
        except ValidationError as error:
            return error.errors()[0]["msg"]
        negative = kind is Kind.MONEY and read < 0
        return "Amounts are compared without their sign. Test isCredit to find credits." if negative else None
    if field == "flags" and value not in list(Flag):
        return f"Name one of the flags {', '.join(Flag)}."
    if kind is Kind.NUMBER:
        fits = type(value) in (int, float) or (
            isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]+)?", value)
        )
    else:
        fits = isinstance(value, bool if kind is Kind.BOOLEAN else str)
    return None if fits else f"{field} is compared with {Kind.TEXT if kind is Kind.SET else kind}."
