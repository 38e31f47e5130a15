from datetime import date
from decimal import Decimal

import pytest

from app.formats.errors import EmptyFile, UnreadableFile, UnsupportedFormat
from app.formats.tables import Heading
from app.kernel.refusal import Invalid
from tests.formats.tables import problems, read, values

HEADER = "ref;name;roles;limit;valid from\n"
FIRST = "0410;Åsa Öberg;reviewer,submitter;1234,50;2026-01-31\n"
SECOND = "420;Lager;;;\n"
TEXT = HEADER + FIRST + SECOND
SAVED = {
    "semicolons": TEXT,
    "commas": 'ref,name,roles,limit,valid from\n0410,Åsa Öberg,"reviewer,submitter",1234.50,2026-01-31\n420,Lager,,,',
    "tabs": TEXT.replace(";", "\t"),
    "pipes": TEXT.replace(";", "|"),
    "sep line": "sep=^\r\n" + TEXT.replace(";", "^"),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16 without a mark": TEXT.encode("utf-16-le"),
    "windows-1252": TEXT.encode("cp1252"),
    "decomposed accents": TEXT.replace("Å", "A\u030a"),
    "cr": TEXT.replace("\n", "\r"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "titles": "Limits, by name, 2026\nName;Acme\n\n" + TEXT,
    "blank rows": f"\n{HEADER};;;;\n{FIRST}\n{SECOND}\n\n",
    "rule under the header": f"{HEADER}---;-;-;-;-\n{FIRST}{SECOND}",
    "blank columns": "".join(f";{line.replace(';', ';;', 1)};\n" for line in TEXT.splitlines()),
    "delimiter after each row": HEADER + (FIRST + SECOND).replace("\n", ";\n"),
    "repeated header": HEADER + FIRST + HEADER.upper() + SECOND,
    "header spelling": " Cost-Centre* ;DISPLAY_NAME;Rôles:;Limit;Valid\u00a0From\n" + FIRST + SECOND,
    "padding": TEXT.replace(";", " \u00a0; ").replace("Åsa ", "\u200bÅsa\u00a0"),
    "padded quotes": "\n".join(" ; ".join(f'"{cell}"' for cell in line.split(";")) for line in TEXT.splitlines()),
    "guarded zeros": TEXT.replace("0410", '="0410"'),
}


@pytest.mark.parametrize("way", SAVED)
def test_how_the_table_was_saved_changes_nothing(way):
    table = read(SAVED[way])

    assert table.problems == ()
    assert [row.values for row in table.rows] == [
        {
            "ref": "0410",
            "displayName": "Åsa Öberg",
            "roles": ("reviewer", "submitter"),
            "limit": Decimal("1234.50"),
            "validFrom": date(2026, 1, 31),
        },
        {"ref": "420", "displayName": "Lager", "roles": None, "limit": None, "validFrom": None},
    ]


def test_rows_and_columns_are_numbered_as_a_spreadsheet_shows_them():
    table = read('sep=,\nTitle\n\n,Cost Centre,Name\n,a,"two\r\nlines, ""quoted"" , too"\n\n,b,x\n')

    assert table.columns == {"ref": Heading("Cost Centre", "B"), "displayName": Heading("Name", "C")}
    assert [row.number for row in table.rows] == [4, 6]
    assert table.rows[0].values == {"ref": "a", "displayName": 'two\nlines, "quoted" , too'}


def test_every_problem_is_reported_at_once():
    table = read("name,shoe size,Display name,limit,\na,1,b,lots,x\nshort\na,1,b,1,5,\nb\x1b,1,b,#N/A,\n")

    assert problems(table) == [
        (1, None, "missing-column"),
        (1, "B", "unknown-column"),
        (1, "C", "duplicate-column"),
        (2, "D", "invalid-number"),
        (2, "E", "unknown-column"),
        (3, None, "ragged-row"),
        (4, None, "ragged-row"),
        (5, "A", "invalid-text"),
        (5, "D", "error-cell"),
    ]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("ref,limit,name\na,1,5,\nb,2,\n", (2, None, "ragged-row")),
        ("ref,limit\na,1\nb,2\nTotal,3\n", (4, None, "total-row")),
        ("a,Anna,5\nref,name,limit\nz,Zoe,6\n", (1, None, "row-above-header")),
        ("ref\n1.23457E+15\n", (2, "A", "invalid-text")),
    ],
)
def test_what_would_be_misread_silently_is_a_problem(text, problem):
    assert problems(read(text)) == [problem]


def column(key, cells, **options):
    return read(f"ref;{key}\n" + "".join(f"r;{cell}\n" for cell in cells), **options)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1.234,5", "1 234,5", "1\u202f234.5", "1'234.5", "１２３４．５"], ["1234.5"] * 6),
        (["-5", "−5", "(5)", "5-", "+5", ",5", "1,00,000"], ["-5", "-5", "-5", "-5", "5", "0.5", "100000"]),
        (["0,125", "1234.567"], ["0.125", "1234.567"]),
        (["1.234", "7,5"], ["1234", "7.5"]),
        (["1.234", "7.5"], ["1.234", "7.5"]),
        (["1,234", "1,000,000"], ["1234", "1000000"]),
    ],
)
def test_numbers_are_read_as_their_column_spells_them(cells, expected):
    assert list(map(str, values(column("limit", cells), "limit"))) == expected


@pytest.mark.parametrize("cell", ["1,2,3", "12 34", "NaN", "1.2E+07", "5 kr", "50%", "-", "--5", "(-5)", "5²"])
def test_what_is_not_just_a_number_is_a_problem(cell):
    assert problems(column("limit", [cell])) == [(2, "B", "invalid-number")]


@pytest.mark.parametrize("others", [[], ["500", "1 000"], ["7,5", "7.5"]])
def test_a_number_that_its_column_does_not_settle_is_not_guessed(others):
    [problem] = column("limit", ["1,234", *others]).problems

    assert (problem.row, problem.header, problem.code) == (2, "limit", "ambiguous-number")
    assert '"." for 1234 or "," for 1.234' in problem.message


def test_options_settle_numbers_and_dates_and_bind_every_cell():
    assert values(column("limit", ["1,234"], decimal_separator="."), "limit") == [1234]
    assert problems(column("limit", ["7,5"], decimal_separator=".")) == [(2, "B", "invalid-number")]
    dates = column("validFrom", ["01/02/26", "2026-01-02"], date_order="mdy")
    assert values(dates, "validFrom") == [date(2026, 1, 2)] * 2


@pytest.mark.parametrize(
    "cell",
    [
        *("2026/3/31", "20260331", "31.03.2026", "3/31/2026", "31-Mar-26", "31. März 2026", "31 mars 2026"),
        *("March 31st, 2026", "Tuesday, March 31, 2026", "2026-03-31T00:00:00Z", "3/31/2026 11:59 PM"),
    ],
)
def test_dates_are_read_in_the_usual_spellings(cell):
    assert values(column("validFrom", [cell]), "validFrom") == [date(2026, 3, 31)]


@pytest.mark.parametrize("cell", ["2026-02-30", "46053", "31/12/99", "soon", "2026-03-31T23:00:00Z", "March 2026"])
def test_what_is_not_one_day_is_a_problem(cell):
    assert problems(column("validFrom", [cell])) == [(2, "B", "invalid-date")]


def test_day_and_month_are_told_apart_by_the_column_or_not_at_all():
    assert values(column("validFrom", ["01/02/2026", "13/02/2026"]), "validFrom")[0] == date(2026, 2, 1)
    assert values(column("validFrom", ["01/02/2026", "02/13/2026"]), "validFrom")[0] == date(2026, 1, 2)
    assert problems(column("validFrom", ["01/02/2026", "03/03/2026", "2026-02-13"])) == [(2, "B", "ambiguous-date")]


@pytest.mark.parametrize(
    ("name", "encoding", "newline"),
    [
        ("Björk", "cp850", "\n"),
        ("Michał Wałęsa", "cp1250", "\n"),
        ("Иванов", "cp1251", "\n"),
        ("Björk", "mac-roman", "\r"),
    ],
)
def test_another_code_page_needs_the_encoding_option(name, encoding, newline):
    data = f"ref{newline}{name}{newline}".encode(encoding)

    with pytest.raises(UnreadableFile, match=r"Line 2 .* encoding option"):
        read(data)
    assert values(read(data, encoding=encoding), "ref") == [name]


@pytest.mark.parametrize(
    ("data", "refusal", "cause"),
    [
        (b"", EmptyFile, "empty"),
        (b",,\n,,\n", EmptyFile, "no filled cells"),
        (b"a,b\n1,2\n", UnreadableFile, "names the columns: ref, displayName"),
        (b'ref,name\na,"open\nb,"x"\n', UnreadableFile, "Row 2 has a quotation mark"),
        (b"ref\na\x00", UnreadableFile, "Line 2 has a zero byte"),
        (b"ref\n\xc3\x85sa\n\xc5sa", UnreadableFile, "Line 3 has the byte 0xC5"),
        (b"ref\n" + b"a\n" * 200_000, UnreadableFile, "200,000 rows"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", UnsupportedFormat, r"\.xls\b"),
        (b"<html><table>", UnsupportedFormat, "HTML"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_a_readable_table_is_refused_with_the_cause(data, refusal, cause):
    with pytest.raises(refusal, match=cause):
        read(data)


def test_wrong_options_are_refused_together():
    with pytest.raises(Invalid) as caught:
        read(TEXT, decimal_separator=";", date_order="DYM", encoding="zlib")

    assert [error.pointer for error in caught.value.errors] == ["/decimalSeparator", "/dateOrder", "/encoding"]
