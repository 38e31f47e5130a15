import json
from decimal import Decimal
from pathlib import Path

import pytest

from app.formats.ecb import read_rates
from app.formats.errors import UnsupportedFormat
from app.formats.invoices import read_invoice

SAMPLES = Path(__file__).parents[3] / "shared" / "samples"

pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the published samples are not beside this checkout")


def listed(*folders):
    return [
        {**row, "path": listing.parent / row["file"]}
        for folder in folders
        for listing in SAMPLES.glob(f"{folder}/expected.jsonl")
        for row in map(json.loads, listing.read_text(encoding="utf-8").splitlines())
    ]


def is_plain_ubl(row):
    return (row.get("syntax"), row.get("container")) == ("ubl", "xml")


@pytest.mark.parametrize("row", list(filter(is_plain_ubl, listed("einvoices"))), ids=lambda row: row["file"])
def test_a_published_ubl_file_gives_its_values(row):
    invoice = read_invoice(row["path"].read_bytes())

    read = {
        "kind": "credit_note" if invoice.is_credit else "invoice",
        "typeCode": invoice.type_code,
        "number": invoice.number,
        "issueDate": str(invoice.issue_date),
        "dueDate": invoice.due_date and str(invoice.due_date),
        "currency": invoice.currency,
        "sellerName": invoice.seller_name,
        "buyerName": invoice.buyer_name,
        "payeeName": invoice.payee_name,
        "payeeAccounts": list(invoice.payee_accounts),
        "lineCount": len(invoice.lines),
    }
    assert read == {key: row[key] for key in read}
    assert [invoice.gross_amount, invoice.payable_amount, invoice.tax_amount] == [
        row[key] and Decimal(row[key]) for key in ("grossAmount", "payableAmount", "taxAmount")
    ]


@pytest.mark.parametrize(
    "row",
    [row for row in listed("einvoices", "einvoices-other", "pain001") if not is_plain_ubl(row)],
    ids=lambda row: row["file"],
)
def test_a_published_file_of_another_format_is_refused_by_name(row):
    with pytest.raises(UnsupportedFormat, match=r"format is .*(CII|PDF|SBDH|pain\.001|FatturaPA)"):
        read_invoice(row["path"].read_bytes())


@pytest.mark.parametrize(
    ("file", "count", "first"),
    [
        ("eurofxref.csv", 29, "2026-04-13 USD 1.1684"),
        ("eurofxref-hist.zip", 217555, "2026-04-13 USD 1.1684"),
        ("exchange_rates.xml", 32, "2018-06-11 USD 1.1790"),
        ("exchange_rates_90_day.xml", 1952, "2018-06-11 USD 1.179"),
    ],
)
def test_a_published_rate_file_gives_every_rate(file, count, first):
    rates = read_rates((SAMPLES / "ecb" / file).read_bytes())

    assert (len(rates), f"{rates[0].day} {rates[0].currency} {rates[0].rate}") == (count, first)
