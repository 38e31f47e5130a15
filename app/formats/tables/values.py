"""A column's cells as values. A column is read whole, because one value can settle what another means."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from app.formats.errors import quoted
from app.formats.tables.dates import date_readings
from app.formats.tables.grid import MAX_CELL_LENGTH, Cell, Fault, Number, tidy
from app.formats.tables.model import Kind, TableOptions, Value
from app.formats.tables.numbers import number_readings

_ERROR = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|NV|BEZUG!|WERT!|SAKNAS!|#{3,})")
_ROUNDED_ID = re.compile(r"[0-9][.,][0-9]+E\+[0-9]{2}")
_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
_LIST_SEPARATOR = re.compile("[,;|\n]")
_AS_TEXT = "Format the column as Text and type the value again."


@dataclass(frozen=True, slots=True)
class _Notation:
    noun: str
    readings: Callable[[str], Mapping[str, Decimal | date]]
    option: str
    fix: str


_NUMBER = _Notation("number", number_readings, "decimal separator", "Write only the number, as in 1234.50.")
_DATE = _Notation("date", date_readings, "date order", "Write it as YYYY-MM-DD.")


def read_column(kind: Kind, cells: Sequence[Cell | None], options: TableOptions) -> list[Value | Fault]:
    cells = [_screened(cell) for cell in cells]
    if kind == "decimal":
        return _read_notation(_NUMBER, cells, options.decimal_separator)
    if kind == "date":
        return _read_notation(_DATE, cells, options.date_order and options.date_order.upper())
    texts = [_text(cell) for cell in cells]
    return [_items(text) if kind == "list" and isinstance(text, str) else text for text in texts]


def _screened(cell: Cell | None) -> Cell | None:
    if not isinstance(cell, str):
        return cell
    if len(cell) > MAX_CELL_LENGTH:
        return Fault("invalid-text", f"The cell has more than {MAX_CELL_LENGTH:,} characters. Shorten it.")
    if _ERROR.fullmatch(cell):
        return Fault("error-cell", f"The cell shows the error {quoted(cell)}. Correct it or type the value.")
    if odd := _UNSTORABLE.search(cell):
        return Fault("invalid-text", f"{quoted(cell)} has the control character U+{ord(odd[0]):04X}. Remove it.")
    return cell


def _text(cell: Cell | None) -> str | Fault | None:
    if isinstance(cell, date):
        return Fault("invalid-text", f"The spreadsheet has turned this into the date {cell}. {_AS_TEXT}")
    text = cell.text if isinstance(cell, Number) else cell
    is_rounded = cell.value.adjusted() >= 15 if isinstance(cell, Number) else _ROUNDED_ID.fullmatch(str(cell))
    if is_rounded:
        return Fault("invalid-text", f"The spreadsheet may have rounded this to {quoted(str(text))}. {_AS_TEXT}")
    return text


def _items(text: str) -> tuple[str, ...] | None:
    return tuple(dict.fromkeys(filter(None, map(tidy, _LIST_SEPARATOR.split(text))))) or None


def _read_notation(notation: _Notation, cells: Sequence[Cell | None], stated: str | None) -> list[Value | Fault]:
    readings = {text: notation.readings(text) for text in {cell for cell in cells if isinstance(cell, str)}}
    # The conventions that fit every value. A column that mixes them leaves none, and settles nothing.
    fitting = [set(each) for each in readings.values() if each]
    shared = set.intersection(*fitting) if fitting else set()
    values = {text: _settle(notation, text, each, stated, shared) for text, each in readings.items()}
    return [values[cell] if isinstance(cell, str) else _typed(notation, cell) for cell in cells]


def _settle(
    notation: _Notation, text: str, readings: Mapping[str, Decimal | date], stated: str | None, shared: set[str]
) -> Value | Fault:
    if not readings or (stated and stated not in readings):
        under = f' with the {notation.option} "{stated}"' if readings else ""
        return Fault(f"invalid-{notation.noun}", f"{quoted(text)} is not a {notation.noun}{under}. {notation.fix}")
    if stated:
        return readings[stated]
    possible = {way: value for way, value in readings.items() if way in shared} or readings
    if len(set(possible.values())) == 1:
        return next(iter(possible.values()))
    choices = " or ".join(f'"{way}" for {value}' for way, value in possible.items())
    return Fault(
        f"ambiguous-{notation.noun}",
        f"{quoted(text)} can be read in more than one way. Set the {notation.option} option: {choices}.",
    )


def _typed(notation: _Notation, cell: Number | date | Fault | None) -> Value | Fault:
    if isinstance(cell, Number):
        return cell.value if notation is _NUMBER else _settle(_DATE, cell.text, date_readings(cell.text), None, set())
    if isinstance(cell, date) and notation is _NUMBER:
        return Fault("invalid-number", f"The cell is the date {cell}. Format it as a number and type the value again.")
    return cell
