import json
from decimal import Decimal

import pytest

from app.formats.documents import read_document
from app.formats.ecb import read_rates
from app.kernel.refusal import Refusal
from tests.support.published import SAMPLES, needs_samples

pytestmark = needs_samples


def listed(*folders):
    return [
        {**row, "path": listing.parent / row["file"]}
        for folder in folders
        for listing in SAMPLES.glob(f"{folder}/expected.jsonl")
        for row in map(json.loads, listing.read_text(encoding="utf-8").splitlines())
    ]


REFUSED = {
    "IT01234567890_FPR01.xml": ("unsupported-format", "FatturaPA"),
    "iso20022js/pain_001_v3_sepa.xml": ("invalid-payment-file", "ReqdExctnDt at line 27"),
    "moov/musterfile_pain.001_Nov2020.xml": ("invalid-payment-file", "NbOfTxs .* payments in the file is 8"),
    "rousseau/pain.001.001.09.xml": ("invalid-payment-file", "NbOfTxs .* payments in the file is 5"),
}


def readable(*folders):
    return pytest.mark.parametrize(
        "row", [row for row in listed(*folders) if row["file"] not in REFUSED], ids=lambda row: row["file"]
    )


@readable("einvoices", "einvoices-other")
def test_a_published_invoice_gives_its_values(row):
    file = read_document(row["path"].read_bytes())

    invoice = file.document
    # The listing counts elements. One sample's is empty, which gives a warning in place of a file.
    empty = sum(warning.message.endswith("is empty, so it was left out.") for warning in invoice.warnings)
    read = {
        "syntax": invoice.syntax,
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
        "embeddedAttachmentCount": sum(each.in_invoice for each in file.embedded) + empty,
    }
    assert read == {key: row[key] for key in read}
    assert file.container == row["container"].partition("+")[0]
    assert [invoice.gross_amount, invoice.payable_amount, invoice.tax_amount] == [
        row[key] and Decimal(row[key]) for key in ("grossAmount", "payableAmount", "taxAmount")
    ]


@readable("pain001", "pain001-other")
def test_a_published_payment_file_gives_its_values(row):
    file = read_document(row["path"].read_bytes()).document

    assert (file.syntax, file.message_id) == (row["syntax"], row["messageId"])
    assert len(file.payments) == row["transactionCount"]
    assert file.sums == {currency: Decimal(amount) for currency, amount in row["sums"].items()}
    assert file.is_salary == ("SALA" in row["categoryPurposes"])
    assert any(each.code == "control-sum-mismatch" for each in file.warnings) == (row["controlSumMatches"] is False)


@pytest.mark.parametrize(
    "row",
    [row for row in listed("einvoices-other", "pain001-other") if row["file"] in REFUSED],
    ids=lambda row: row["file"],
)
def test_a_near_miss_is_refused_with_its_cause(row):
    code, cause = REFUSED[row["file"]]

    with pytest.raises(Refusal, match=cause) as caught:
        read_document(row["path"].read_bytes())
    assert caught.value.code == code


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
