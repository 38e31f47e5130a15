"""xlsx, written straight into its zip. The libraries first put each sheet, in the clear, in a named temporary file."""

import re
import zipfile
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from string import ascii_uppercase
from typing import IO

from app.kernel.model import Model
from app.kernel.money import plain
from app.records.exports.writers.base import Cell, Writer

ROWS_IN_A_SHEET = 1_048_576
# A larger member would need ZIP64, which not every spreadsheet reads.
BYTES_IN_A_SHEET = 2_000_000_000
# In UTF-16 code units.
LONGEST_TEXT = 32_767
CUT = " [cut: see JSON Lines]"
# A spreadsheet keeps this many digits of a number, and rounds the rest away without a word.
_DIGITS = 15
_EPOCH, _DAY = datetime(1899, 12, 30, tzinfo=UTC), timedelta(days=1)
# Excel takes 1900 for a leap year, and other spreadsheets do not.
_FIRST_AGREED_DAY = date(1900, 3, 1)

_LETTERS = [*ascii_uppercase, *(f"A{letter}" for letter in ascii_uppercase)]
_TO_ESCAPE = re.compile(r"[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_MEDIA = "application/vnd.openxmlformats-officedocument.spreadsheetml"
# By their places in `cellXfs`. Text has the text format, so that it stays text even when someone edits the cell.
_TEXT, _HEADING, _AMOUNT, _DATE, _INSTANT = range(1, 6)
_STYLES = (
    f'<styleSheet {_MAIN}><numFmts count="3"><numFmt numFmtId="164" formatCode="#,##0.00##"/>'
    '<numFmt numFmtId="165" formatCode="yyyy\\-mm\\-dd"/>'
    '<numFmt numFmtId="166" formatCode="yyyy\\-mm\\-dd\\ hh:mm:ss&quot; UTC&quot;"/></numFmts>'
    '<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills><borders count="1"><border/></borders>'
    '<cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="6"><xf xfId="0"/>'
    '<xf xfId="0" numFmtId="49" applyNumberFormat="1"/><xf xfId="0" fontId="1" applyFont="1"/>'
    + "".join(f'<xf xfId="0" numFmtId="{number}" applyNumberFormat="1"/>' for number in (164, 165, 166))
    + '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)
_HEADING_STAYS = (
    '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" state="frozen"/></sheetView>'
    "</sheetViews>"
)


class Workbook(Writer):
    """The rows on as many sheets as they need, and then the summary on one of its own."""

    def begin(self) -> None:
        self._zip = zipfile.ZipFile(self.file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._names: list[str] = []
        self._sheet: IO[bytes] | None = None
        self._rows = self._bytes = 0
        self._start_rows()

    def add(self, item: Model) -> None:
        for line in self.lines(item):
            if self._rows == ROWS_IN_A_SHEET or self._bytes >= BYTES_IN_A_SHEET:
                self._start_rows()
            self._row(line)

    def finish(self, summary: Iterable[Sequence[Cell]]) -> None:
        self._start("Summary")
        for line in summary:
            self._row(line)
        self._end_sheet()
        for name, xml in _package(self._names).items():
            self._zip.writestr(name, _XML + xml)
        self.close()

    def close(self) -> None:
        self._end_sheet()
        self._zip.close()

    def _start_rows(self) -> None:
        self._start(f"Rows {len(self._names) + 1}" if self._names else "Rows", _HEADING_STAYS)
        self._row(self.columns, _HEADING)

    def _start(self, name: str, views: str = "") -> None:
        self._end_sheet()
        self._names.append(name)
        self._sheet = self._zip.open(f"xl/worksheets/sheet{len(self._names)}.xml", "w")
        self._rows = self._bytes = 0
        columns = f'<cols><col min="1" max="{len(self.columns)}" width="24" customWidth="1"/></cols>'
        self._sheet.write(f"{_XML}<worksheet {_MAIN}>{views}{columns}<sheetData>".encode())

    def _row(self, line: Sequence[Cell], text_style: int = _TEXT) -> None:
        assert self._sheet is not None
        row = self._rows = self._rows + 1
        cells = [
            f'<c r="{_LETTERS[at]}{row}" {_content(cell, text_style)}</c>'
            for at, cell in enumerate(line)
            if cell is not None
        ]
        self._bytes += self._sheet.write(f'<row r="{row}">{"".join(cells)}</row>'.encode())

    def _end_sheet(self) -> None:
        if self._sheet:
            with self._sheet as sheet:
                self._sheet = None
                sheet.write(b"</sheetData></worksheet>")


def _content(cell: Cell, text_style: int) -> str:
    """No cell is ever written as a formula, so text needs no apostrophe."""
    if isinstance(cell, str):
        text = _TO_ESCAPE.sub(_escaped, _fitted(cell))
        return f's="{text_style}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is>'
    if isinstance(cell, bool):
        return f't="b"><v>{cell:d}</v>'
    if isinstance(cell, datetime):
        return f's="{_INSTANT}"><v>{(cell - _EPOCH) / _DAY}</v>'
    if isinstance(cell, date):
        agreed = cell >= _FIRST_AGREED_DAY
        return f's="{_DATE}"><v>{(cell - _EPOCH.date()).days}</v>' if agreed else _content(str(cell), text_style)
    if isinstance(cell, Decimal):
        exact = len(cell.normalize().as_tuple().digits) <= _DIGITS
        return f's="{_AMOUNT}"><v>{plain(cell)}</v>' if exact else _content(plain(cell), text_style)
    return f't="n"><v>{cell}</v>'


def _fitted(text: str) -> str:
    """Excel calls a workbook with a longer cell corrupt."""
    if 2 * len(text) <= LONGEST_TEXT or len(units := text.encode("utf-16-le")) <= 2 * LONGEST_TEXT:
        return text
    return units[: 2 * (LONGEST_TEXT - len(CUT))].decode("utf-16-le", "ignore") + CUT


def _escaped(match: re.Match[str]) -> str:
    # What XML cannot hold is spelt _xHHHH_, and so is the underscore of text that merely looks like that.
    return _ENTITIES.get(match[0]) or f"_x{ord(match[0]):04X}_"


def _package(names: Sequence[str]) -> dict[str, str]:
    parts = [*(("worksheet", f"worksheets/sheet{n + 1}.xml") for n in range(len(names))), ("styles", "styles.xml")]
    types = "".join(
        f'<Override PartName="/xl/{path}" ContentType="{_MEDIA}.{kind}+xml"/>'
        for kind, path in [("sheet.main", "workbook.xml"), *parts]
    )
    sheets = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="rId{n}"/>' for n, name in enumerate(names, 1))
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>',
        "_rels/.rels": _relations([("officeDocument", "xl/workbook.xml")]),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATION}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{sheets}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relations(parts),
        "xl/styles.xml": _STYLES,
    }


def _relations(parts: Sequence[tuple[str, str]]) -> str:
    listed = "".join(
        f'<Relationship Id="rId{n}" Type="{_RELATION}/{kind}" Target="{path}"/>'
        for n, (kind, path) in enumerate(parts, 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'
