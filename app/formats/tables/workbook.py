"""Excel workbooks (.xlsx)."""

import io
import re
import warnings
import zipfile
from bisect import bisect_right
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from app.formats.archive import unzip
from app.formats.errors import UnreadableFile, printable, quoted
from app.formats.tables.grid import MERGED_ACROSS, Cell, Fault, GridRow, Number, require_size, tidy
from app.kernel.refusal import Refusal

MAX_UNPACKED_BYTES = 64 * 2**20
MAX_TAGS = 5_000_000
MAX_SHEETS = 200
_LAST_COLUMN = 16_384

_NO_RESULT = Fault(
    "formula-without-value", "The formula has no saved result. Open the workbook in a spreadsheet and save it again."
)


def read_sheets(data: bytes, wanted: str | None) -> dict[str, list[GridRow]]:
    """The wanted sheet, or else every visible one, by name."""
    package = _repacked(data)
    try:
        with warnings.catch_warnings():
            # It warns of styles and extensions that it would lose on saving, and nothing is saved here.
            warnings.filterwarnings("ignore", module="openpyxl")
            return _sheets(package, wanted)
    except Refusal:
        raise
    except Exception as error:  # openpyxl has no error of its own: damage surfaces as any built-in one.
        raise UnreadableFile(
            f"The workbook is damaged ({printable(str(error), 100)}). Save it again as an Excel Workbook (.xlsx)."
        ) from error


def _repacked(data: bytes) -> io.BytesIO:
    """openpyxl unpacks without a bound, so it gets an uncompressed copy of parts that have been measured."""
    parts = unzip(data, max_bytes=MAX_UNPACKED_BYTES)
    if sum(content.count(b"<") for content in parts.values()) > MAX_TAGS:
        raise UnreadableFile(f"The workbook has more than {MAX_TAGS:,} XML tags. Copy the table into a new workbook.")
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as archive:
        for name, content in parts.items():
            # openpyxl has defusedxml refuse entities in sheets, but gives the other parts to lxml.
            if b"<!DOCTYPE" in content.replace(b"\x00", b"") and name.endswith((".xml", ".rels")):
                raise UnreadableFile(f"The workbook's part {quoted(name)} has a DOCTYPE. Save it again as .xlsx.")
            archive.writestr(zipfile.ZipInfo(name), content)
    return package


def _sheets(package: io.BytesIO, wanted: str | None) -> dict[str, list[GridRow]]:
    # load_workbook would make an object for every cell of a merged range, or in read-only mode lose the ranges.
    reader: Any = ExcelReader(package, read_only=True, data_only=True, keep_links=False)
    reader.read_manifest()
    reader.read_strings()
    reader.read_workbook()
    apply_stylesheet(reader.archive, reader.wb)
    listed = [(sheet, link.target) for sheet, link in reader.parser.find_sheets() if link.Type.endswith("/worksheet")]
    if len(listed) > MAX_SHEETS:
        raise UnreadableFile(f"The workbook has more than {MAX_SHEETS} sheets. Copy the table into a new workbook.")
    if wanted is None:
        chosen = {part: sheet.name for sheet, part in listed if sheet.state == "visible"}
    else:
        chosen = {part: sheet.name for sheet, part in listed if tidy(sheet.name).casefold() == tidy(wanted).casefold()}
        if not chosen:
            known = printable(", ".join(sheet.name for sheet, _ in listed), 300)
            raise UnreadableFile(
                f"The workbook has no sheet {quoted(wanted)}. Set the sheet option to one of: {known}."
            )
    return {name: _rows(reader, part) for part, name in chosen.items()}


class _Parser(WorkSheetParser):
    """Tells a formula that was never calculated from an empty cell. openpyxl gives None for both."""

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        if cell["value"] is None and element.find(FORMULA_TAG) is not None:
            gave_empty_text = element.get("t") == "str" and element.find(VALUE_TAG) is not None
            cell["value"] = None if gave_empty_text else _NO_RESULT
        return cell


def _rows(reader: Any, part: str) -> list[GridRow]:
    book = reader.wb
    zeros = {index: len(code) for index, code in enumerate(_number_formats(book)) if re.fullmatch("0{2,20}", code)}
    rows: dict[int, dict[int, Cell]] = {}
    filled = 0
    with reader.archive.open(part) as source:
        parser: Any = _Parser(
            source, reader.shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        for _, cells in parser.parse():
            for each in cells:
                if cell := _cell(each["value"], each["data_type"], zeros.get(each["style_id"], 0)):
                    if each["column"] > _LAST_COLUMN:
                        raise ValueError(f"row {each['row']} runs past column XFD")
                    rows.setdefault(each["row"], {})[each["column"]] = cell
                    filled += 1
            require_size(len(rows), filled)
    _spread_merged(rows, parser.merged_cells.mergeCell if parser.merged_cells else (), filled)
    return [GridRow(number, dict(sorted(rows[number].items()))) for number in sorted(rows)]


def _number_formats(book: Any) -> list[str]:
    custom = dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))
    return [custom.get(style.numFmtId) or BUILTIN_FORMATS.get(style.numFmtId, "") for style in book._cell_styles]


def _cell(value: object, data_type: str, zeros: int) -> Cell | None:
    if value is None or isinstance(value, Fault):
        return value
    if data_type == "e":
        return Fault("error-cell", f"The cell shows the error {quoted(str(value))}. Correct it or type the value.")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        # Excel shows 15 digits. The rest is binary noise, as in 0.30000000000000004.
        number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        if not number.is_finite():
            return Fault("error-cell", "The number is out of range. Type the value again.")
        return Number(number, f"{number:f}".zfill(zeros))
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    text = str(value)
    return tidy(unescape(text) if "_x00" in text else text)


def _spread_merged(rows: dict[int, dict[int, Cell]], ranges: Any, filled: int) -> None:
    """A value merged down belongs to each row it spans. One merged across belongs to no column in particular."""
    numbers = sorted(rows)
    for merged in ranges:
        value = rows.get(merged.min_row, {}).get(merged.min_col)
        if value is None:
            continue
        below = numbers[bisect_right(numbers, merged.min_row) : bisect_right(numbers, merged.max_row)]
        filled += len(below)
        require_size(0, filled)
        for number in below:
            rows[number][merged.min_col] = value
        if merged.min_col < min(merged.max_col, _LAST_COLUMN):
            rows[merged.min_row][merged.min_col + 1] = MERGED_ACROSS
