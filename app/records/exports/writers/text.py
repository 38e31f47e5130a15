"""CSV and JSON Lines."""

import codecs
import csv
import re
from datetime import datetime
from decimal import Decimal

from app.kernel.clock import rfc3339
from app.kernel.model import Model
from app.kernel.money import plain
from app.records.exports.writers.base import Cell, Writer

# Spreadsheets skip spaces and quotes before the sign, and some take its full-width form too.
_SIGN = r"""(?=(?:[^\S\t\r\n]|")*[=+\-@＝＋－＠])"""
_BEGINS_FORMULA = re.compile(rf"[\t\r\n]|{_SIGN}")
# Where a list separator other than the comma is set, a spreadsheet starts a new cell at these, even within quotes.
_BREAK_BEFORE_FORMULA = re.compile(rf"[\t\r\n;]{_SIGN}")


def as_text(text: str) -> str:
    """With an apostrophe wherever a spreadsheet could find the start of a formula."""
    inert = _BREAK_BEFORE_FORMULA.sub(_with_apostrophe, text)
    return f"'{inert}" if _BEGINS_FORMULA.match(text) else inert


def _with_apostrophe(match: re.Match[str]) -> str:
    return f"{match[0]}'"


def _written(cell: Cell) -> object:
    if isinstance(cell, str):
        return as_text(cell)
    if isinstance(cell, datetime):
        return rfc3339(cell)
    if isinstance(cell, Decimal):
        return plain(cell)
    return str(cell).lower() if isinstance(cell, bool) else cell


class Csv(Writer):
    def begin(self) -> None:
        # Without the mark, Excel reads the file in the system's code page.
        self.file.write(codecs.BOM_UTF8)
        self._rows = csv.writer(codecs.getwriter("utf-8")(self.file))
        self._rows.writerow(self.columns)

    def add(self, item: Model) -> None:
        for line in self.lines(item):
            self._rows.writerow([_written(cell) for cell in line])


class JsonLines(Writer):
    def add(self, item: Model) -> None:
        self.file.write(item.model_dump_json().encode() + b"\n")
