"""The European Central Bank's euro reference rates: daily or historic, as CSV, zipped CSV or XML."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import zip_longest

from app.formats.archive import unzip
from app.formats.encoding import decode, evident_encoding
from app.formats.errors import EmptyFile, UnreadableFile, UnsupportedFormat, printable, quoted
from app.formats.sniff import XML, ZIP, sniff
from app.formats.tables.dates import date_readings
from app.formats.xml import name_of, parse_xml
from app.kernel.refusal import FieldError, pointer

# The history since 1999 is under 2 MB as CSV, and holds about 220,000 rates.
MAX_CSV_BYTES = 8 * 2**20
MAX_RATES = 1_000_000
MAX_FAULTS = 1_000

_CUBE = "{http://www.ecb.int/vocabulary/2002-08-01/eurofxref}Cube"
_FIX = "Send one of the ECB's eurofxref files (CSV, zip or XML) as it was downloaded."
_RATE = re.compile(r"[0-9]{1,12}(\.[0-9]{1,10})?")
_CURRENCY = re.compile("(?!EUR)[A-Z]{3}")


@dataclass(frozen=True, slots=True)
class EcbRate:
    """On `day`, one euro bought `rate` of `currency`."""

    day: date
    currency: str
    rate: Decimal


def read_rates(data: bytes) -> tuple[EcbRate, ...]:
    """Every rate in the file's order. One bad value refuses the file, and the refusal lists them all."""
    kind = sniff(data)
    if kind == ZIP:
        data = _only_member(data)
        kind = sniff(data)
    rates = _Rates()
    if kind == XML:
        _read_xml(data, rates)
    elif kind is None:
        _read_csv(data, rates)
    else:
        raise UnsupportedFormat.named(kind, _FIX)
    if rates.faults:
        raise rates.refusal()
    if not rates.found:
        raise EmptyFile(f"The file holds no rates. {_FIX}")
    return tuple(rates.found.values())


class _Rates:
    def __init__(self) -> None:
        self.found: dict[tuple[date, str], EcbRate] = {}
        self.faults: list[FieldError] = []

    def day(self, row: int, text: str) -> date | None:
        days = set(date_readings(text).values())
        if len(days) == 1:
            return days.pop()
        self.fault(row, "Date", "invalid-date", f"{quoted(text)} is not one certain day. Write it as YYYY-MM-DD.")
        return None

    def is_currency(self, row: int, text: str) -> bool:
        if _CURRENCY.fullmatch(text):
            return True
        self.fault(row, text, "invalid-currency", "Name a currency other than EUR by its three capital letters.")
        return False

    def add(self, row: int, day: date | None, currency: str, text: str) -> None:
        if text == "N/A":
            return
        if not _RATE.fullmatch(text) or not (rate := Decimal(text)):
            fix = "Write a number above zero with a decimal point, or N/A."
            self.fault(row, currency, "invalid-rate", f"{quoted(text)} is not a rate. {fix}")
        elif day and (kept := self.found.setdefault((day, currency), EcbRate(day, currency, rate))).rate != rate:
            self.fault(row, currency, "repeated", f"{day} has both {kept.rate} and {rate}. Keep one.")
        if len(self.found) > MAX_RATES:
            raise UnreadableFile(f"The file holds more than {MAX_RATES:,} rates. Split it by date.")

    def fault(self, row: int, column: str, code: str, message: str) -> None:
        column = printable(column) or "(unnamed)"
        self.faults.append(FieldError(pointer(row, column), code, f"Row {row}, column {column}: {message}"))
        if len(self.faults) >= MAX_FAULTS:
            raise self.refusal()

    def refusal(self) -> UnreadableFile:
        return UnreadableFile(self.faults[0].message, errors=self.faults)


def _only_member(data: bytes) -> bytes:
    members = [
        content
        for name, content in unzip(data, max_bytes=MAX_CSV_BYTES).items()
        if name.lower().endswith((".csv", ".xml")) and not name.startswith("__MACOSX/")
    ]
    if len(members) != 1:
        raise UnreadableFile(f"The zip holds {len(members)} CSV or XML files, not one. {_FIX}")
    return members[0]


def _read_xml(data: bytes, rates: _Rates) -> None:
    root = parse_xml(data)
    if root.find(_CUBE) is None:
        raise UnsupportedFormat.named(f"XML with the root {quoted(name_of(root)[1])} and no ECB Cube", _FIX)
    for day_cube in root.iterfind(f"{_CUBE}/{_CUBE}"):
        day = rates.day(day_cube.sourceline or 1, day_cube.get("time", "").strip())
        for cube in day_cube.iterfind(_CUBE):
            row, currency = cube.sourceline or 1, cube.get("currency", "").strip()
            if rates.is_currency(row, currency):
                rates.add(row, day, currency, cube.get("rate", "").strip())


def _read_csv(data: bytes, rates: _Rates) -> None:
    if len(data) > MAX_CSV_BYTES:
        raise UnreadableFile(f"The file is larger than {MAX_CSV_BYTES // 2**20} MiB. Split it by date.")
    records = _records(decode(data, evident_encoding(data) or "utf-8", _FIX))
    header_row, header = next(records, (1, [""]))
    if header[0].lower() != "date":
        raise UnreadableFile(f'Row {header_row} starts with {quoted(header[0])}, not "Date" and a comma. {_FIX}')
    if not all([rates.is_currency(header_row, currency) for currency in header[1:]]):  # noqa: C419 (lists each fault)
        return
    for row, cells in records:
        day = rates.day(row, cells[0])
        if len(cells) > len(header):
            message = f"It has {len(cells)} values under {len(header)} headers. Check for a decimal comma."
            rates.fault(row, header[-1], "ragged-row", message)
            continue
        for currency, text in zip_longest(header[1:], cells[1:], fillvalue=""):
            rates.add(row, day, currency, text)


def _records(text: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:  # The ECB ends every line with a comma.
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise UnreadableFile(f"Row {reader.line_num} is not CSV: {error}. {_FIX}") from None
