import zipfile
from datetime import date, datetime
from decimal import Decimal

import pytest

from app.formats.errors import UnreadableFile, UnsupportedFormat
from tests.formats.tables import parts_of, problems, read, saved, values, workbook, zipped

SHEET = "xl/worksheets/sheet1.xml"


def edited(book, old, new, part=SHEET):
    parts = parts_of(saved(book))
    assert old in parts[part]
    return zipped({**parts, part: parts[part].replace(old, new)})


def test_typed_cells_are_read_as_they_are_shown():
    book = workbook(
        ["Limits"],
        [],
        ["ref", "limit", "valid from"],
        [410.0, 1.234, date(2026, 2, 1)],
        [42, 0.1 + 0.2, datetime.fromisoformat("2026-02-02T08:00")],
        [" x ", "1 234,5", 20260203],
    )
    book.active["A5"].number_format = "0000"
    book.active.merge_cells("A1:C1")

    table = read(saved(book))

    assert [row.number for row in table.rows] == [4, 5, 6]
    assert values(table, "ref") == ["410", "0042", "x"]
    assert values(table, "limit") == [Decimal("1.234"), Decimal("0.3"), Decimal("1234.5")]
    assert values(table, "validFrom") == [date(2026, 2, 1), date(2026, 2, 2), date(2026, 2, 3)]


def test_cells_without_a_usable_value_are_problems():
    book = workbook(["ref", "limit", "valid from"], [date(2026, 1, 2), "=1+1", 46053], [1.2e17, "#REF!", 1e30])
    book.active["C3"].number_format = "yyyy-mm-dd"

    assert problems(read(saved(book))) == [
        (2, "A", "invalid-text"),
        (2, "B", "formula-without-value"),
        (2, "C", "invalid-date"),
        (3, "A", "invalid-text"),
        (3, "B", "error-cell"),
        (3, "C", "error-cell"),
    ]


@pytest.mark.parametrize(("cell", "value"), [(b"><f>1+1</f><v>2</v>", 2), (b' t="str"><f>""</f><v></v>', None)])
def test_a_formula_gives_its_saved_result(cell, value):
    data = edited(workbook(["ref", "limit"], ["a", 7]), b' t="n"><v>7</v>', cell)

    assert values(read(data), "limit") == [value]


def test_a_value_merged_down_belongs_to_each_row_and_one_merged_across_is_a_problem():
    book = workbook(["ref", "name", "limit"], ["a", "Anna", 5], ["b", "Bo"], ["c", "Cia"])
    book.active.merge_cells("C2:C3")
    assert values(read(saved(book)), "limit") == [5, 5, None]

    book.active.merge_cells("A4:B4")
    assert problems(read(saved(book))) == [(4, "B", "merged-cell")]


def test_the_sheet_is_the_one_visible_sheet_with_the_table_or_the_one_named():
    book = workbook(["Name", "Acme"], ["Read me first"])
    for name in ("North", "South"):
        sheet = book.create_sheet(name)
        sheet.append(["ref"])
        sheet.append([name.lower()])

    with pytest.raises(UnreadableFile, match=r"North, South\. Set the sheet option"):
        read(saved(book))
    with pytest.raises(UnreadableFile, match=r'no sheet "East".*Sheet, North, South'):
        read(saved(book), sheet="East")
    assert values(read(saved(book), sheet="south"), "ref") == ["south"]

    book["South"].sheet_state = "hidden"
    table = read(saved(book))
    assert (values(table, "ref"), table.sheet, table.other_sheets) == (["north"], "North", ("Sheet",))


def test_stated_dimensions_and_distant_cells_neither_cut_nor_swell_the_table():
    book = workbook(["ref"], ["a"])
    assert values(read(edited(book, b'ref="A1:A2"', b'ref="A1:A1"')), "ref") == ["a"]

    merged = b'</sheetData><mergeCells><mergeCell ref="A2:XFD1048576"/></mergeCells>'
    assert values(read(edited(book, b"</sheetData>", merged)), "ref") == ["a"]

    book.active["XFD1048576"] = "stray"
    assert problems(read(saved(book))) == [(1048576, "XFD", "unknown-column")]


def test_a_workbook_that_is_damaged_or_would_swell_is_refused():
    book = workbook(["ref"], ["a"])
    parts = parts_of(saved(book))
    cases = {
        "damaged or incomplete": saved(book)[:-100],
        "workbook is damaged": edited(book, b"</row>", b""),
        "DOCTYPE": edited(book, b"<worksheet", b'<!DOCTYPE w [<!ENTITY e "x">]><worksheet'),
        "more than 64 MiB": zipped({**parts, "padding": bytes(65 * 2**20)}),
        "XML tags": zipped({**parts, SHEET: b"<a/>" * 5_000_001}),
        "unusually compressed": zipped(parts, zipfile.ZIP_BZIP2),
    }
    for cause, data in cases.items():
        with pytest.raises(UnreadableFile, match=cause):
            read(data)


def test_an_opendocument_spreadsheet_is_refused_by_name():
    with pytest.raises(UnsupportedFormat, match=r"\.ods"):
        read(zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}, zipfile.ZIP_STORED))
