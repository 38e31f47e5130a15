"""Typed values from an XML document, with every fault collected so that one refusal lists them all."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import lru_cache
from itertools import islice

from lxml import etree

from app.formats.errors import UnreadableFile, quoted
from app.formats.xml import Element, name_of
from app.kernel.refusal import FieldError, Refusal, pointer

MAX_DECIMALS = 4
MAX_INTEGER_DIGITS = 15
MAX_REPEATS = 50_000
MAX_LISTED_ERRORS = 100

_DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?")
_DATE = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:Z|[+-][0-9]{2}:[0-9]{2})?")


def text_of(element: Element) -> str:
    if len(element):
        return etree.tostring(element, method="text", encoding="unicode", with_tail=False).strip()
    return (element.text or "").strip()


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


def parse_day(text: str) -> date:
    """An xsd:date. Its time zone is dropped, since the day is the one that the sender meant."""
    if match := _DATE.fullmatch(text):
        with suppress(ValueError):
            return date.fromisoformat(match[1])
    raise ValueError("Write a calendar date as YYYY-MM-DD.")


class Fields:
    """The values below one element. An empty element counts as absent, and a faulty value reads as None.

    A path is names joined by `/`, or `.` for the element itself. `discreet` faults quote no value.
    """

    __slots__ = ("_discreet", "_element", "_namespaces", "_origin", "errors")

    def __init__(self, element: Element, namespaces: Mapping[str, str], *, discreet: bool = False) -> None:
        self._element = element
        self._namespaces = tuple(namespaces.items())
        self._discreet = discreet
        self._origin: tuple[Fields, str, int] | None = None
        self.errors: list[FieldError] = []

    def each(self, path: str) -> list["Fields"]:
        return [self._below(element, path, index) for index, element in enumerate(self._find(path))]

    def count(self, path: str) -> int:
        *steps, last = _steps(path, self._namespaces)
        return sum(1 for parent in self._walk(steps) for _ in parent.iterchildren(last))

    def texts(self, path: str) -> tuple[str, ...]:
        """The distinct values, in the file's order."""
        return tuple(self._filled(path))

    def first(self, *paths: str) -> str | None:
        for path in paths:
            for text in self._filled(path):
                return text
        return None

    def attribute(self, path: str, name: str) -> str | None:
        for element in self._filled(path).values():
            return element.get(name, "").strip() or None
        return None

    def text(self, path: str, *, required: bool = False) -> str | None:
        """The only value. With two that differ, an approver could be shown one while the other is paid."""
        values = self.texts(path)
        if len(values) > 1:
            again = "with another value" if self._discreet else f"as {quoted(values[1])}"
            self.fault(path, "repeated", f"It appears again {again}. Keep one.")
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

    def day(self, path: str, *, required: bool = False, parse: Callable[[str], date] = parse_day) -> date | None:
        if self.text(path, required=required) is None:
            return None
        return next(iter(self.days(path, parse)), None)

    def days(self, path: str, parse: Callable[[str], date] = parse_day) -> list[date]:
        days = []
        for text, element in self._filled(path).items():
            try:
                days.append(parse(text))
            except ValueError as error:
                self._fault_at(element, path, "invalid-date", str(error))
        return days

    def fault(self, path: str, code: str, fix: str) -> None:
        self._fault_at(next(iter(self._filled(path).values()), None), path, code, fix)

    def refuse(self, path: str, code: str, message: str) -> None:
        self.errors.append(FieldError(self._pointer(path), code, message))

    def refusal(self, kind: type[Refusal]) -> Refusal:
        first, *others = self.errors
        more = f" {len(others):,} more to correct; see the list of errors." if others else ""
        return kind(first.message + more, errors=self.errors[:MAX_LISTED_ERRORS])

    def _below(self, element: Element, path: str, index: int) -> "Fields":
        below = Fields.__new__(Fields)
        below._element, below._origin = element, (self, path, index)
        below._namespaces, below._discreet, below.errors = self._namespaces, self._discreet, self.errors
        return below

    def _fault_at(self, found: Element | None, path: str, code: str, fix: str) -> None:
        if found is None:
            cause = f"is missing from the element at line {self._element.sourceline}"
        else:
            cause = f"at line {found.sourceline} is {'wrong' if self._discreet else quoted(text_of(found))}"
        self.refuse(path, code, f"{self._pointer(path)[1:]} {cause}. {fix}")

    def _filled(self, path: str) -> dict[str, Element]:
        """Each distinct value, with the first element that has it."""
        filled: dict[str, Element] = {}
        for element in self._find(path):
            if text := text_of(element):
                filled.setdefault(text, element)
        return filled

    def _find(self, path: str) -> list[Element]:
        return self._walk(_steps(path, self._namespaces))

    def _walk(self, steps: Iterable[str]) -> list[Element]:
        found = [self._element]
        for tag in steps:
            parents, found = found, []
            for parent in parents:
                found += islice(parent.iterchildren(tag), MAX_REPEATS + 1)
                if len(found) > MAX_REPEATS:
                    raise UnreadableFile(
                        f"The XML repeats {tag.rpartition('}')[2]} more than {MAX_REPEATS:,} times. "
                        "Split it into smaller files."
                    )
            if not found:
                break
        return found

    def _pointer(self, path: str) -> str:
        if self._origin is None:
            at = pointer(name_of(self._element)[1])
        else:
            parent, parent_path, index = self._origin
            at = parent._pointer(parent_path) + pointer(index)
        return at + pointer(*(step.rpartition(":")[2] for step in path.split("/") if step != "."))


@lru_cache(maxsize=1024)
def _steps(path: str, namespaces: tuple[tuple[str, str], ...]) -> tuple[str, ...]:
    names = (step.rpartition(":") for step in path.split("/") if step != ".")
    return tuple(f"{{{dict(namespaces)[prefix]}}}{local}" for prefix, _, local in names)
