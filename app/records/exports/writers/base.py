"""What the formats share, and how a row becomes cells."""

import io
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from pydantic_core import to_json

from app.kernel.model import Model

Cell = str | int | bool | Decimal | date | datetime | None
_AMOUNTS = "amounts"
_PLAIN = frozenset({str, int, bool, date, datetime, type(None)})


class Pipe(io.RawIOBase):
    """A file that cannot seek, and holds what was written only until it is taken."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


class Writer:
    def __init__(self, model: type[Model]) -> None:
        self.file = Pipe()
        self._fields = list(model.model_fields)
        self.columns = [
            column
            for name, field in model.model_fields.items()
            for column in (("amount", "currency") if name == _AMOUNTS else (field.alias or name,))
        ]
        self.begin()

    def begin(self) -> None:
        """Write what comes before the rows."""

    def add(self, item: Model) -> None:
        raise NotImplementedError

    def finish(self, summary: Iterable[Sequence[Cell]]) -> None:
        """`summary` is for a format that has a place for it beside the rows."""

    def close(self) -> None:
        """Let go of the file, finished or not."""

    def lines(self, item: Model) -> list[list[Cell]]:
        """One for each currency, so that a column of amounts can be summed by the column beside it."""
        values = item.__dict__
        if _AMOUNTS not in values:
            return [[_cell(values[name]) for name in self._fields]]
        at = self._fields.index(_AMOUNTS)
        before, after = ([_cell(values[name]) for name in part] for part in (self._fields[:at], self._fields[at + 1 :]))
        amounts = [(each.value, each.currency) for each in values[_AMOUNTS]] or [(None, None)]
        return [[*before, *amount, *after] for amount in amounts]


def _cell(value: Any) -> Cell:
    kind = type(value)
    if kind in _PLAIN:
        cell: Cell = value
        return cell
    if kind is dict:
        return to_json(value).decode()
    return ", ".join(value) or None if kind is list else str(value)
