from datetime import date
from decimal import Decimal

import pytest

from app.formats.ecb import EcbRate, read_rates
from app.formats.errors import EmptyFile, UnreadableFile, UnsupportedFormat
from tests.formats.rates import DAILY_CSV, DAILY_XML, HISTORIC_CSV
from tests.formats.tables import zipped

DAY = date(2026, 12, 22)
RATES = (EcbRate(DAY, "USD", Decimal("1.25")), EcbRate(DAY, "SEK", Decimal(11)))


@pytest.mark.parametrize(
    "data",
    [DAILY_CSV, DAILY_XML, zipped({"eurofxref.csv": DAILY_CSV}), b"\xef\xbb\xbf" + DAILY_CSV.replace(b"\n", b"\r\n")],
    ids=["csv", "xml", "zip", "saved on windows"],
)
def test_each_daily_layout_gives_the_same_rates(data):
    assert read_rates(data) == RATES


def test_the_history_skips_currencies_that_were_not_quoted():
    assert read_rates(HISTORIC_CSV) == (*RATES, EcbRate(date(2026, 12, 21), "USD", Decimal("1.24")))


def test_every_bad_value_is_listed_by_row_and_column():
    rows = ["Date,USD,SEK", "2026-12-22,0,NaN", "01/02/2026,1,-1", "2026-12-18,1", "2026-12-18,2,1", "2026-12-17,1,2,3"]

    with pytest.raises(UnreadableFile, match='Row 2, column USD: "0" is not a rate') as caught:
        read_rates("\n".join(rows).encode())

    assert [(error.pointer, error.code) for error in caught.value.errors] == [
        ("/2/USD", "invalid-rate"),
        ("/2/SEK", "invalid-rate"),
        ("/3/Date", "invalid-date"),
        ("/3/SEK", "invalid-rate"),
        ("/4/SEK", "invalid-rate"),
        ("/5/USD", "repeated"),
        ("/6/SEK", "ragged-row"),
    ]


@pytest.mark.parametrize(
    ("data", "refusal", "cause"),
    [
        (DAILY_XML.replace(b"11.00", b"11,00"), UnreadableFile, 'Row 5, column SEK: "11,00"'),
        (DAILY_CSV.replace(b"SEK", b"Krona"), UnreadableFile, "Row 1, column Krona"),
        (b"ref,name\n", UnreadableFile, 'not "Date"'),
        (b"Date,USD\n", EmptyFile, "no rates"),
        (b"<rates/>", UnsupportedFormat, "no ECB Cube"),
        (b"%PDF-1.7", UnsupportedFormat, "PDF"),
        (zipped({"a.csv": DAILY_CSV, "b.csv": DAILY_CSV}), UnreadableFile, "2 CSV or XML files"),
        (zipped({"a.csv": bytes(9 * 2**20)}), UnreadableFile, "more than 8 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_refused_with_the_cause(data, refusal, cause):
    with pytest.raises(refusal, match=cause):
        read_rates(data)
