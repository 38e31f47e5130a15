"""Finding the header row, below whatever titles stand above it."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.formats.tables.grid import Cell, GridRow
from app.formats.tables.model import Column

HEADER_SEARCH_ROWS = 50
_LONGEST_HEADER = 200

Names = Mapping[str, Column]


@dataclass(frozen=True, slots=True)
class Header:
    row: GridRow
    keys: frozenset[str]


def names_of(columns: Sequence[Column]) -> Names:
    names: dict[str, Column] = {}
    for column in columns:
        for name in (column.key, *column.aliases):
            if names.setdefault(_plain(name), column) is not column:
                raise ValueError(f"{name!r} names two columns")
    return names


def column_named(cell: Cell | None, names: Names) -> Column | None:
    return names.get(_plain(cell)) if isinstance(cell, str) and len(cell) <= _LONGEST_HEADER else None


def find_header(rows: Sequence[GridRow], names: Names) -> Header | None:
    """The first of the rows that name the most columns."""
    candidates = (
        Header(row, frozenset(column.key for cell in row.cells.values() if (column := column_named(cell, names))))
        for row in rows[:HEADER_SEARCH_ROWS]
    )
    return max((each for each in candidates if each.keys), key=lambda each: len(each.keys), default=None)


def _plain(name: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", name).casefold() if char.isalnum())
