"""CSV, in whichever encoding and with whichever delimiter it was saved."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from app.formats.encoding import decode, evident_encoding, line_at
from app.formats.errors import UnreadableFile, quoted
from app.formats.tables.grid import MAX_CELLS, Cell, GridRow, require_size, tidy
from app.formats.tables.header import HEADER_SEARCH_ROWS, Names, find_header

_DELIMITERS = ",;\t|"
_ENCODING_FIX = 'Save the file as "CSV UTF-8", or give the encoding option (such as cp1252, cp1250 or mac-roman).'
_SEP_LINE = re.compile(r'"?sep=([^\w\s"]|\t)"?[,;\t| ]*(?:\r\n?|\n)', re.IGNORECASE)
_UTF8_LETTER = re.compile(rb"[\xc3-\xc5][\x80-\xbf]")
# What other code pages look like when read as Windows-1252: a symbol within a word, or a word of only accents.
_NOT_WESTERN = re.compile("[A-Za-z][ƒ„†‡ˆ‰‹˜›¢£¤¥¦¨¬¯±¶¸¹³¼½¾¿÷”][a-zà-ÿ]|[a-z][ŠŒŽŸ][a-z]|[À-ÿ]{5}")
_TEXT_FORMULA = re.compile('="([^"]*)"')  # How exports stop Excel from dropping leading zeros.


def read_delimited(data: bytes, names: Names, encoding: str | None) -> list[GridRow]:
    text = _text(data, encoding).rstrip("\x1a")
    if "\x00" in text:
        raise UnreadableFile(
            f"Line {line_at(text, text.index(chr(0)))} has a zero byte, so this is not a text file. "
            'Save the table as "CSV UTF-8" or .xlsx.'
        )
    if stated := _SEP_LINE.match(text):
        # A spreadsheet hides this line, so it has no row number.
        return list(_rows(text[stated.end() :], stated[1]))
    return list(_rows(text, max(_DELIMITERS, key=lambda delimiter: _fit(text, delimiter, names))))


def _text(data: bytes, encoding: str | None) -> str:
    if known := evident_encoding(data) or encoding:
        return decode(data, known, _ENCODING_FIX)
    with suppress(UnicodeDecodeError):
        return data.decode()
    if _UTF8_LETTER.search(data):
        # Part of the file is UTF-8, and reading it all as Windows-1252 would garble that part.
        return decode(data, "utf-8", _ENCODING_FIX)
    text = decode(data, "cp1252", _ENCODING_FIX)
    is_from_old_mac = "\r" in text and "\n" not in text
    if odd := _NOT_WESTERN.search(text) or (is_from_old_mac and re.search("[ŠŒŽŸšœžƒ†‡ˆ‰‹›˜]", text)):
        raise UnreadableFile(
            f"Line {line_at(text, odd.start())} is not UTF-8, and as Windows-1252 it reads "
            f"{quoted(text[max(odd.start() - 10, 0) : odd.end() + 10])}. {_ENCODING_FIX}"
        )
    return text


def _fit(text: str, delimiter: str, names: Names) -> tuple[int, int]:
    """The right delimiter is the one that shows the header. Counting marks would be misled by decimal commas."""
    rows: list[GridRow] = []
    with suppress(UnreadableFile):
        rows.extend(islice(_rows(text[: 2**20], delimiter, strict=False), HEADER_SEARCH_ROWS))
    header = find_header(rows, names)
    return (len(header.keys), header.row.width or 0) if header else (0, 0)


def _rows(text: str, delimiter: str, *, strict: bool = True) -> Iterator[GridRow]:
    if text.count(delimiter) > 5 * MAX_CELLS:
        require_size(0, text.count(delimiter))
    # Strict, or one unclosed quote would swallow the rows after it. Strictness also rejects padding, so that goes.
    mark = re.escape(delimiter)
    text = re.sub(f'(?<!")((?:"")*+")[ \u00a0]++(?={mark}|[\r\n]|\\Z)', r"\1", text)
    text = re.sub(f'(?<![^{mark}\r\n])[ \u00a0]++(?="(?!"))', "", text)
    text = re.sub(f'(?<![^{mark}\r\n]) *+"" ++(?={mark}|[\r\n]|\\Z)', '""', text)
    records = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = rows = filled = 0
    try:
        for number, record in enumerate(records, 1):
            cells: dict[int, Cell] = {at: cell for at, raw in enumerate(record, 1) if raw and (cell := _cell(raw))}
            if cells:
                rows, filled = rows + 1, filled + len(cells)
                require_size(rows, filled)
                yield GridRow(number, cells, len(record))
    except csv.Error:
        raise UnreadableFile(
            f"Row {number + 1} has a quotation mark that is not closed at the end of its cell, or a cell too long to "
            'read. Put the whole cell in quotation marks, and double those inside it ("").'
        ) from None


def _cell(raw: str) -> str:
    text = tidy(raw)
    return formula[1].strip() if (formula := _TEXT_FORMULA.fullmatch(text)) else text
