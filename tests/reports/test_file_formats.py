"""What a spreadsheet makes of the files."""

import io
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from app.kernel.model import Day, Instant, Model
from app.kernel.money import Total
from app.records.exports.writers import FORMATS, workbook
from app.records.exports.writers.text import as_text
from tests.support.books import rows_in

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "-5", "\t=1+1", "\r=1+1", "\n=1+1", " =1+1", '"=1+1', "＝1+1"]


class Sample(Model):
    text: str | None = None
    amounts: list[Total] = []
    day: Day | None = None
    moment: Instant | None = None
    flag: bool = False


def costing(*amounts, **more):
    return Sample(amounts=[Total(value=Decimal(a.split()[0]), currency=a.split()[1]) for a in amounts], **more)


def written(file_format, *items):
    with closing(FORMATS[file_format].writer(Sample)) as writer:
        for item in items:
            writer.add(item)
        writer.finish([("Purpose", "=1+1")])
    return writer.file.take()


def test_in_csv_a_formula_gets_an_apostrophe_and_a_negative_amount_none():
    rows = rows_in(written("CSV", *(costing("-1250.50 SEK", text=text) for text in FORMULAS)), "CSV")

    assert [(row["text"][0], row["text"].replace("'", "")) for row in rows] == [("'", text) for text in FORMULAS]
    assert {row["amount"] for row in rows} == {"-1250.50"}


@pytest.mark.parametrize("text", ["Ångström & Söner", "a=b", "F-7731", "one; two", 'say "-"', "line\nbreak", "a,=b"])
def test_in_csv_other_text_is_left_as_it_is(text):
    assert rows_in(written("CSV", Sample(text=text)), "CSV")[0]["text"] == text


@settings(max_examples=200, deadline=None)
@given(st.text('=+-@\t\r\n;" a\xa0', max_size=8))
def test_in_csv_no_piece_is_a_formula_whichever_separator_splits_it(text):
    pieces = as_text(text).translate(str.maketrans("\t\r;", "\n\n\n")).split("\n")

    assert not [piece for piece in pieces if piece.lstrip(' "\xa0').startswith(tuple("=+-@"))]
    assert as_text(text).replace("'", "") == text


def test_in_xlsx_text_is_text_and_unchanged_and_amounts_and_dates_are_numbers():
    texts = [*FORMULAS, "<&>]]>", "a\x01\x0b\uffffb", "_x0041_", "007"]
    typed = {"day": "2027-01-29", "moment": "2026-12-24T14:00:00.250Z", "flag": True}

    book = openpyxl.load_workbook(
        io.BytesIO(written("XLSX", *(costing("-1250.5 SEK", text=t, **typed) for t in texts)))
    )

    rows = list(book["Rows"].iter_rows(min_row=2))
    assert [(row[0].data_type, unescape(row[0].value)) for row in rows] == [("s", text) for text in texts]
    assert [cell.value for cell in rows[0][1:]] == [
        -1250.5,
        "SEK",
        datetime.fromisoformat("2027-01-29"),
        datetime.fromisoformat("2026-12-24T14:00:00.250"),
        True,
    ]
    assert book["Summary"]["B1"].data_type == "s"


def test_in_xlsx_what_a_cell_cannot_hold_is_never_changed_without_a_word():
    big = costing("999999999999999.9999 SEK", "999999999999999.0000 EUR", text="😀" * 20_000, day=date(1900, 1, 1))

    unroundable, exact = rows_in(written("XLSX", big), "XLSX")

    assert (unroundable["amount"], exact["amount"]) == ("999999999999999.9999", 999_999_999_999_999)
    assert exact["text"].endswith(f"😀{workbook.CUT}")
    assert 32_760 < len(exact["text"].encode("utf-16-le")) // 2 <= 32_767
    assert exact["day"] == "1900-01-01"


@pytest.mark.parametrize(("limit", "value", "lengths"), [("ROWS", 3, [3, 3, 2]), ("BYTES", 900, [5, 2])])
def test_in_xlsx_rows_go_on_to_the_next_sheet_under_a_new_heading(monkeypatch, limit, value, lengths):
    monkeypatch.setattr(workbook, f"{limit}_IN_A_SHEET", value)

    data = written("XLSX", *(Sample(text=str(number)) for number in range(5)))

    *sheets, summary = openpyxl.load_workbook(io.BytesIO(data))
    assert ([sheet.max_row for sheet in sheets], sheets[1].title, summary.title) == (lengths, "Rows 2", "Summary")
    assert [row["text"] for row in rows_in(data, "XLSX")] == list("01234")


@pytest.mark.parametrize("file_format", FORMATS)
def test_a_report_without_rows_is_a_file_without_rows(file_format):
    assert rows_in(written(file_format), file_format) == []
