"""Typed values from an XML document, with every fault collected so that one refusal lists them all."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal

from app.formats.errors import quoted
from app.formats.xml import Element, name_of
from app.kernel.refusal import FieldError, pointer

MAX_DECIMALS = 4
MAX_INTEGER_DIGITS = 15

_DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?")
_DATE = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:Z|[+-][0-9]{2}:[0-9]{2})?")


def text_of(element: Element) -> str:
    return "".join(element.itertext()).strip()


def parse_amount(text: str) -> Decimal:
    """An xsd:decimal that can be stored without rounding. The ValueError says what to write instead."""
    match = _DECIMAL.fullmatch(text)
    if not match:
        raise ValueError("Write digits with a decimal point and no thousands separator, as in 1234.50.")
    sign, whole, fraction = match[1], match[2].lstrip("0") or "0", match[3] or ""
    if len(fraction.rstrip("0")) > MAX_DECIMALS:
        raise ValueError(f"Round it to at most {MAX_DECIMALS} decimals.")
    if len(whole) > MAX_INTEGER_DIGITS:
        raise ValueError(f"An amount has at most {MAX_INTEGER_DIGITS} digits before the decimal point.")
    return Decimal(f"{sign}{whole}.{fraction[:MAX_DECIMALS]}")


class Fields:
    """The values below one element. An empty element counts as absent, and a faulty value reads as None."""

    def __init__(
        self, element: Element, namespaces: Mapping[str, str], at: str = "", errors: list[FieldError] | None = None
    ) -> None:
        self._element = element
        self._namespaces = namespaces
        self._at = at or pointer(name_of(element)[1])
        self.errors = [] if errors is None else errors

    def each(self, path: str) -> list["Fields"]:
        return [
            Fields(element, self._namespaces, self._pointer(path) + pointer(index), self.errors)
            for index, element in enumerate(self._element.iterfind(path, self._namespaces))
        ]

    def count(self, path: str) -> int:
        return sum(1 for _ in self._element.iterfind(path, self._namespaces))

    def texts(self, path: str) -> tuple[str, ...]:
        """The distinct values, in the file's order."""
        return tuple(dict.fromkeys(text_of(element) for element in self._filled(path)))

    def first(self, *paths: str) -> str | None:
        return next((text_of(element) for path in paths for element in self._filled(path)), None)

    def attribute(self, path: str, name: str) -> str | None:
        return next((element.get(name, "").strip() or None for element in self._filled(path)), None)

    def text(self, path: str, *, required: bool = False) -> str | None:
        """The only value. With two that differ, an approver could be shown one while the other is paid."""
        values = self.texts(path)
        if len(values) > 1:
            self.fault(path, "repeated", f"It appears again as {quoted(values[1])}. Keep one.")
            return None
        if required and not values:
            self.fault(path, "required", "Add it.")
        return values[0] if values else None

    def amount(self, path: str, *, required: bool = False) -> Decimal | None:
        text = self.text(path, required=required)
        try:
            return None if text is None else parse_amount(text)
        except ValueError as error:
            self.fault(path, "invalid-amount", str(error))
            return None

    def day(self, path: str, *, required: bool = False) -> date | None:
        text = self.text(path, required=required)
        return None if text is None else self._day(path, text)

    def days(self, path: str) -> list[date]:
        return [day for text in self.texts(path) if (day := self._day(path, text))]

    def fault(self, path: str, code: str, fix: str, value: str | None = None) -> None:
        found = next((each for each in self._filled(path) if value in (None, text_of(each))), None)
        if found is None:
            cause = f"is missing from the element at line {self._element.sourceline}"
        else:
            cause = f"at line {found.sourceline} is {quoted(text_of(found))}"
        self.refuse(path, code, f"{self._pointer(path)[1:]} {cause}. {fix}")

    def refuse(self, path: str, code: str, message: str) -> None:
        self.errors.append(FieldError(self._pointer(path), code, message))

    def _day(self, path: str, text: str) -> date | None:
        if match := _DATE.fullmatch(text):
            with suppress(ValueError):
                return date.fromisoformat(match[1])
        self.fault(path, "invalid-date", "Write a calendar date as YYYY-MM-DD.", text)
        return None

    def _filled(self, path: str) -> list[Element]:
        return [element for element in self._element.iterfind(path, self._namespaces) if text_of(element)]

    def _pointer(self, path: str) -> str:
        return self._at + pointer(*(step.rpartition(":")[2] for step in path.split("/")))
