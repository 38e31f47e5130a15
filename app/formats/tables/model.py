"""What a caller asks of a table, and what it gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

Kind = Literal["text", "list", "decimal", "date"]
Value = str | tuple[str, ...] | Decimal | date | None


@dataclass(frozen=True, slots=True)
class Column:
    """A header matches the key or an alias, whatever its case, accents, spacing and punctuation.

    `required` means that the column must be in the file. Whether a cell may be empty is the caller's rule.
    """

    key: str
    aliases: Sequence[str] = ()
    kind: Kind = "text"
    required: bool = False


@dataclass(frozen=True, slots=True)
class TableOptions:
    """What the file cannot say itself. The values are checked, so they can come straight from a request."""

    decimal_separator: str | None = None  # "." or ","
    date_order: str | None = None  # "DMY", "MDY" or "YMD"
    encoding: str | None = None
    sheet: str | None = None


@dataclass(frozen=True, slots=True)
class Heading:
    header: str
    letter: str


@dataclass(frozen=True, slots=True)
class Row:
    """`number` is the one a spreadsheet shows. `values` has a key for each column that the file has."""

    number: int
    values: Mapping[str, Value]


@dataclass(frozen=True, slots=True)
class Problem:
    row: int
    column: str | None
    header: str | None
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Table:
    """Apply `rows` only when there are no `problems`: a faulty cell reads as None, and a ragged row is left out."""

    columns: Mapping[str, Heading]
    rows: tuple[Row, ...]
    problems: tuple[Problem, ...]
    sheet: str | None = None
    other_sheets: tuple[str, ...] = ()
