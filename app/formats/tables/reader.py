"""From a file to a table: its format, its sheet, its header, and then its rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from string import ascii_uppercase

from app.formats.encoding import character_set
from app.formats.errors import EmptyFile, UnreadableFile, UnsupportedFormat, printable, quoted
from app.formats.sniff import XLSX, sniff
from app.formats.tables.dates import ORDERS
from app.formats.tables.delimited import read_delimited
from app.formats.tables.grid import MERGED_ACROSS, Cell, Fault, GridRow, Number
from app.formats.tables.header import HEADER_SEARCH_ROWS, Header, Names, column_named, find_header, names_of
from app.formats.tables.model import Column, Heading, Problem, Row, Table, TableOptions, Value
from app.formats.tables.numbers import number_readings
from app.formats.tables.values import read_column
from app.kernel.refusal import FieldError, require_valid

MAX_COLUMNS = 16_384

_NO_OPTIONS = TableOptions()
_RULE = re.compile("[-–—=_]+")
_TOTAL = re.compile("(grand )?total|totalt|totaal|sum|summa|summe|gesamt|yhteensä", re.IGNORECASE)


def read_table(data: bytes, columns: Sequence[Column], *, options: TableOptions = _NO_OPTIONS) -> Table:
    """A file in which no table can be found is refused. Faults within a table are all listed in its `problems`."""
    require_valid(_option_errors(options))
    names = names_of(columns)
    kind = sniff(data)
    if kind == XLSX:
        # Few processes ever get a workbook, and its library takes 8 MB.
        from app.formats.tables.workbook import read_sheets

        sheets = read_sheets(data, options.sheet or None)
    elif kind is None:
        sheets = {"": read_delimited(data, names, character_set(options.encoding) if options.encoding else None)}
    else:
        raise UnsupportedFormat.named(kind, 'Save the table as an Excel Workbook (.xlsx) or as "CSV UTF-8".')
    sheet, header = _choose_sheet(sheets, columns, names)
    if any(max(row.cells) > MAX_COLUMNS for row in sheets[sheet]):
        raise UnreadableFile(f"The table has more than {MAX_COLUMNS:,} columns. Remove those that are not needed.")

    above = [row for row in sheets[sheet] if row.number < header.row.number]
    body = [row for row in sheets[sheet][len(above) + 1 :] if not (_repeats(row, header.row, names) or _is_rule(row))]
    places, problems = _place_columns(header.row, columns, names)
    ragged = {problem.row: problem for problem in _ragged_rows(header.row, body)}
    body = [row for row in body if row.number not in ragged]
    problems += [*ragged.values(), *_rows_above(header.row, above), *_unheaded_columns(header.row, body)]
    problems += _total_row(body)

    headings = {column.key: Heading(_shown(header.row.cells[at]), _letters(at)) for at, column in places.items()}
    values: list[dict[str, Value]] = [{} for _ in body]
    for at, column in places.items():
        heading = headings[column.key]
        read = read_column(column.kind, [row.cells.get(at) for row in body], options)
        for row, row_values, value in zip(body, values, read, strict=True):
            if isinstance(value, Fault):
                problems.append(Problem(row.number, heading.letter, heading.header, value.code, value.message))
            row_values[column.key] = None if isinstance(value, Fault) else value
    return Table(
        columns=headings,
        rows=tuple(Row(row.number, row_values) for row, row_values in zip(body, values, strict=True)),
        problems=tuple(sorted(problems, key=lambda each: (each.row, len(each.column or ""), each.column or ""))),
        sheet=sheet or None,
        other_sheets=tuple(name for name, rows in sheets.items() if rows and name != sheet),
    )


def _option_errors(options: TableOptions) -> Iterator[FieldError]:
    if options.decimal_separator and options.decimal_separator not in (".", ","):
        yield FieldError("/decimalSeparator", "invalid", 'The decimal separator is "." or ",".')
    if options.date_order and options.date_order.upper() not in ORDERS:
        yield FieldError("/dateOrder", "invalid", "The date order is DMY, MDY or YMD.")
    if options.encoding and not character_set(options.encoding):
        message = f"{quoted(options.encoding)} is not an encoding. Name one such as utf-8, cp1252 or mac-roman."
        yield FieldError("/encoding", "invalid", message)


def _choose_sheet(sheets: Mapping[str, list[GridRow]], columns: Sequence[Column], names: Names) -> tuple[str, Header]:
    first = next((rows[0] for rows in sheets.values() if rows), None)
    if first is None:
        raise EmptyFile("The file has no filled cells. Add a header row and the rows below it.")
    headers = {name: header for name, rows in sheets.items() if (header := find_header(rows, names))}
    if not headers:
        raise UnreadableFile(
            f"None of the first {HEADER_SEARCH_ROWS} rows is a header; row {first.number} starts with "
            f"{quoted(_shown(next(iter(first.cells.values()))))}. Add a row that names the columns: {_keys(columns)}."
        )
    required = {column.key for column in columns if column.required}
    fitting = {name: header for name, header in headers.items() if required <= header.keys} or headers
    # A blank template is no rival, and neither is a cover sheet that says "Name" somewhere.
    rivals = [name for name, header in fitting.items() if header.row is not sheets[name][-1]] or list(fitting)
    if not required:
        rivals = [name for name in rivals if len(fitting[name].keys) > 1] or rivals
    if len(rivals) > 1:
        raise UnreadableFile(
            f"Several sheets could hold the table: {printable(', '.join(rivals), 300)}. Set the sheet option to one."
        )
    return rivals[0], fitting[rivals[0]]


def _place_columns(header: GridRow, columns: Sequence[Column], names: Names) -> tuple[dict[int, Column], list[Problem]]:
    found: dict[str, int] = {}
    problems = []
    for at, cell in header.cells.items():
        column = column_named(cell, names)
        if cell is MERGED_ACROSS or (column and found.setdefault(column.key, at) == at):
            continue
        if column:
            code, message = "duplicate-column", f"Column {_letters(found[column.key])} is the same. Keep one."
        else:
            code, message = "unknown-column", f"Remove this column, or rename it to one of: {_keys(columns)}."
        problems.append(Problem(header.number, _letters(at), printable(_shown(cell)), code, message))
    problems += [
        Problem(header.number, None, column.key, "missing-column", f'Add a column headed "{column.key}".')
        for column in columns
        if column.required and column.key not in found
    ]
    return {found[column.key]: column for column in columns if column.key in found}, problems


def _repeats(row: GridRow, header: GridRow, names: Names) -> bool:
    return row.cells.keys() == header.cells.keys() and all(
        cell == header.cells[at]
        or ((column := column_named(cell, names)) and column is column_named(header.cells[at], names))
        for at, cell in row.cells.items()
    )


def _is_rule(row: GridRow) -> bool:
    return all(isinstance(cell, str) and _RULE.fullmatch(cell) for cell in row.cells.values())


def _total_row(body: Sequence[GridRow]) -> Iterator[Problem]:
    """Unreported, the sum of all limits would become a limit of its own."""
    if len(body) < 2:
        return
    label, *others = map(_shown, body[-1].cells.values())
    if _TOTAL.fullmatch(label.rstrip(":")) and others and all(map(number_readings, others)):
        yield Problem(body[-1].number, None, None, "total-row", "This looks like a total, not data. Delete the row.")


def _ragged_rows(header: GridRow, body: Sequence[GridRow]) -> Iterator[Problem]:
    named = max(header.cells)
    # An empty field too many is harmless on every row. On some rows only, it is the trace of a split cell.
    all_alike = len(body) > 1 and len({row.width for row in body}) == 1
    for row in body:
        if row.width is None or header.width is None or named <= row.width <= header.width:
            continue
        if row.width < named:
            fix = "Give every column a cell, even an empty one."
        elif all_alike and max(row.cells) <= named:
            continue
        else:
            fix = "Put a cell that contains the delimiter in quotation marks."
        message = f"The row has {row.width} cells and the header has {header.width}. {fix}"
        yield Problem(row.number, None, None, "ragged-row", message)


def _rows_above(header: GridRow, above: Sequence[GridRow]) -> Iterator[Problem]:
    """Titles are skipped, but sorting a sheet with its header leaves data there."""
    for row in above:
        filled = {at for at, cell in row.cells.items() if cell is not MERGED_ACROSS}
        if len(filled & header.cells.keys()) >= max(3, len(header.cells) // 2 + 1):
            message = f"This looks like data, but the header is in row {header.number}. Move it below, or delete it."
            yield Problem(row.number, None, None, "row-above-header", message)


def _unheaded_columns(header: GridRow, body: Sequence[GridRow]) -> Iterator[Problem]:
    seen = {at for at, cell in header.cells.items() if cell is not MERGED_ACROSS}
    for row in body:
        for at, cell in row.cells.items():
            if at not in seen and cell is not MERGED_ACROSS:
                seen.add(at)
                message = f"{quoted(_shown(cell))} is in a column with no header. Give it one, or clear the column."
                yield Problem(row.number, _letters(at), None, "unknown-column", message)


def _letters(column: int) -> str:
    """As a spreadsheet names its columns: 1 is A, and 27 is AA."""
    before, last = divmod(column - 1, 26)
    return (_letters(before) if before else "") + ascii_uppercase[last]


def _shown(cell: Cell) -> str:
    if isinstance(cell, str | date):
        return str(cell)
    return cell.text if isinstance(cell, Number) else "#"


def _keys(columns: Sequence[Column]) -> str:
    return ", ".join(column.key for column in columns)
