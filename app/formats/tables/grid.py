"""Cells before they have a meaning, the same for CSV and workbooks."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from app.formats.errors import UnreadableFile

MAX_ROWS = 200_000
MAX_CELLS = 2_000_000
MAX_CELL_LENGTH = 32_767  # Excel's own limit

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"))
_SPACES = dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u202f"), " ")
_TIDY = {**_INVISIBLE, **_SPACES}


@dataclass(frozen=True, slots=True)
class Fault:
    """A cell that has no usable value."""

    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Number:
    """A workbook's numeric cell. `text` has the leading zeros that its format shows."""

    value: Decimal
    text: str


Cell = str | Number | date | Fault

MERGED_ACROSS = Fault("merged-cell", "The cell is merged with the one to its left. Unmerge them and fill in each.")


@dataclass(frozen=True, slots=True)
class GridRow:
    """Only filled cells, by column from 1, so that one stray cell at XFD1048576 costs nothing."""

    number: int
    cells: dict[int, Cell]
    width: int | None = None  # How many fields a CSV record has, empty ones included.


def tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_TIDY))
    return (re.sub("\r\n?", "\n", text) if "\r" in text else text).strip()


def require_size(rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise UnreadableFile(
            f"The file has more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it, or remove what is not needed."
        )
