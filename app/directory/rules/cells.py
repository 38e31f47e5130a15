"""Faults by the row and column that a person sees in the spreadsheet."""

from collections.abc import Iterable, Sequence
from typing import Any

from app.formats.errors import quoted
from app.formats.tables import Problem, Table
from app.kernel.canonical import Json
from app.kernel.refusal import FieldError, pointer


def located(error: FieldError, table: Table, entries: Sequence[Json]) -> Problem:
    """One of the sync's faults, whose pointer is /section/index/field, in the cell that it came from."""
    index, *path = error.pointer.split("/")[2:]
    row = table.rows[int(index)].number
    if not path:
        return Problem(row, None, None, error.code, error.message)
    key = "currency" if path[1:] == ["currency"] else path[0]
    heading = table.columns.get(key)
    if error.code == "required":
        message = "A new entry needs a value here." if heading else f'A new entry needs a column headed "{key}".'
    else:
        value = _at(entries[int(index)], path)
        shown = isinstance(value, str) and repr(value) not in error.message
        message = f"{quoted(value)}: {error.message}" if shown else error.message
    return Problem(row, heading.letter if heading else None, heading.header if heading else key, error.code, message)


def as_errors(problems: Iterable[Problem]) -> list[FieldError]:
    """In reading order. The pointer is /row/header, or /row for a whole row."""
    return [
        FieldError(
            pointer(each.row, *filter(None, [each.header or each.column])), each.code, f"{_place(each)}: {each.message}"
        )
        for each in sorted(problems, key=lambda each: (each.row, len(each.column or ""), each.column or ""))
    ]


def _place(problem: Problem) -> str:
    if problem.column is None:
        return f"Row {problem.row}"
    return f"Row {problem.row}, column {problem.column}" + (f" ({problem.header})" if problem.header else "")


def _at(value: Any, path: Sequence[str]) -> Any:
    for part in path:
        value = value[int(part)] if isinstance(value, list) else value.get(part) if isinstance(value, dict) else None
    return value
