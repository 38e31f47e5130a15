import hashlib
import json
import re
from collections import Counter
from decimal import Decimal

import pytest

from tests.support.company import Document, ok, pointers, refusal
from tests.support.invoices import cii_invoice, ubl_attachment, ubl_invoice
from tests.support.pdfs import hybrid_pdf, plain_pdf
from tests.support.published import SAMPLES, needs_samples
from tests.support.stored import nothing_stored


def published(folder):
    """Each sample's path and expected values, or one skipped case where the samples are absent."""
    rows = [
        json.loads(line)
        for listing in SAMPLES.glob(f"{folder}/expected.jsonl")
        for line in listing.read_bytes().splitlines()
    ]
    absent = pytest.param(None, None, marks=needs_samples)
    return [pytest.param(SAMPLES / folder / row["file"], row, id=row["file"]) for row in rows] or [absent]


def importing(person, file, **query):
    return person.post("/documents/import", content=file, params={"legalEntityRef": "entity-se"} | query)


def test_an_imported_invoice_is_a_draft_that_can_be_approved(shared):
    file = ubl_invoice("F-1", "1250.00", lines=[("600.00", "Cable"), ("400.00", "Work")], payable="1000.00")

    draft = ok(importing(shared.sam, file, costCenterRef="cc-410"), 201)

    assert (draft["state"], draft["documentType"]) == ("DRAFT", "SUPPLIER_INVOICE")
    assert draft["externalRef"] == hashlib.sha256(file).hexdigest()
    assert draft["content"] == {
        "legalEntityRef": "entity-se",
        "costCenterRef": "cc-410",
        "displayRef": "F-1",
        "supplierRef": "SE556000000101",
        "supplierName": "Nordkabel AB",
        "grossAmount": "1250.00",
        "payableAmount": "1000.00",
        "taxAmount": "250.00",
        "currency": "SEK",
        "isCredit": False,
        "issueDate": "2026-12-22",
        "dueDate": "2027-01-29",
        "payeeAccounts": ["SE4550000000058398257466"],
        "lines": [{"amount": "600.00", "description": "Cable"}, {"amount": "400.00", "description": "Work"}],
    }
    invoice = Document(shared.sam, draft["documentId"])
    ok(invoice.tries_to_submit(), 201)
    shared.anna.approves(invoice)
    assert shared.fia.approves(invoice)["workflowState"] == "APPROVED"


@pytest.mark.parametrize(("gross", "credit_note"), [("18750.00", True), ("-18750.00", False)])
def test_a_credit_keeps_the_files_sign_and_needs_the_approvers_of_a_charge(shared, gross, credit_note):
    draft = ok(
        importing(shared.sam, ubl_invoice(f"C-{credit_note}", gross, credit_note=credit_note), costCenterRef="cc-410"),
        201,
    )
    credit = Document(shared.sam, draft["documentId"])

    ok(credit.tries_to_submit(), 201)

    assert draft["content"]["grossAmount"] == gross
    assert "budget" in credit.plan


def test_the_sender_can_name_the_supplier(shared):
    assert ok(importing(shared.sam, ubl_invoice("F-2"), supplierRef="S-17"), 201)["content"]["supplierRef"] == "S-17"


def test_the_same_file_again_is_the_same_document(shared):
    first = ok(importing(shared.erp, ubl_invoice("F-3")), 201)

    assert ok(importing(shared.erp, ubl_invoice("F-3")), 200)["documentId"] == first["documentId"]
    assert refusal(importing(shared.erp, ubl_invoice("F-3"), legalEntityRef="entity-de")) == (409, "external-ref-taken")


UNREADABLE = {
    "empty": (b"", "empty"),
    "cut short": (ubl_invoice()[:900], "XML"),
    "no number": (ubl_invoice(None), "/Invoice/ID"),
    "five decimals": (ubl_invoice(gross="1.00001"), "decimals"),
    "unknown currency": (ubl_invoice(currency="QQQ"), "currency"),
    "entities": (ubl_invoice().replace(b"?>", b'?><!DOCTYPE Invoice [<!ENTITY a "b">]>', 1), "DOCTYPE"),
    "deep nesting": (ubl_invoice(extra="<a>" * 64 + "</a>" * 64), "64"),
}


@pytest.mark.parametrize(("file", "cause"), UNREADABLE.values(), ids=UNREADABLE)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(shared, file, cause):
    with nothing_stored(shared):
        refused = importing(shared.sam, file)

    assert refusal(refused)[0] == 422
    assert cause in refused.text


def test_a_wrong_query_parameter_is_named_as_the_sender_gave_it(shared):
    assert pointers(shared.sam.post("/documents/import", content=ubl_invoice())) == {"/legalEntityRef"}
    refused = importing(shared.sam, ubl_invoice(), legalEntityRef="entity-no", costCenterRef="cc-1")
    assert pointers(refused) == {"/legalEntityRef", "/costCenterRef"}


def test_the_original_is_kept_and_what_it_carried_is_extracted(shared):
    xml = ubl_invoice("F-4", extra=ubl_attachment(b"hours,8", "timesheet.csv", "text/csv"))
    file = hybrid_pdf(xml)

    draft = ok(importing(shared.sam, file, filename="F-4.pdf"), 201)

    kept = {each["filename"]: each["sha256"].removeprefix("sha256:") for each in draft["attachments"]}
    expected = {"F-4.pdf": file, "factur-x.xml": xml, "timesheet.csv": b"hours,8"}
    assert kept == {name: hashlib.sha256(data).hexdigest() for name, data in expected.items()}
    assert len(ok(importing(shared.sam, file), 200)["attachments"]) == 3


def test_the_order_and_the_credited_invoice_are_kept(shared):
    order = "<cac:OrderReference><cbc:ID>PO-18</cbc:ID></cac:OrderReference>"
    credited = "<cac:InvoiceDocumentReference><cbc:ID>F-1</cbc:ID></cac:InvoiceDocumentReference>"
    file = ubl_invoice("C-1", credit_note=True, extra=f"{order}<cac:BillingReference>{credited}</cac:BillingReference>")

    content = ok(importing(shared.sam, file), 201)["content"]

    assert (content["orderRef"], content["creditedInvoiceRefs"]) == ("PO-18", ["F-1"])


def test_a_plain_pdf_is_refused_with_the_way_to_send_it(shared):
    with nothing_stored(shared):
        assert refusal(importing(shared.sam, plain_pdf())) == (422, "no-invoice-data")


def _declared(text, encoding):
    return re.sub(r'encoding="[^"]*"', f'encoding="{encoding}"', text, count=1).encode(encoding)


SAVED_AS = {
    "UTF-16": lambda text: _declared(text, "UTF-16"),
    "Latin-1": lambda text: _declared(text, "ISO-8859-1"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("><", ">\r\n<").encode(),
    "other prefixes": lambda text: re.sub(r"\b(cbc|cac|ram|rsm)(?=[:=])", r"x\1", text).encode(),
}


@pytest.mark.parametrize("build", [ubl_invoice, cii_invoice])
@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_the_same_invoice_saved_another_way_has_the_same_content(shared, build, save):
    clean = build("F-5", seller_name="Ångström & Söner AB")
    other = save(clean.decode())

    first, second = (importing(shared.erp, file).json()["content"] for file in (clean, other))

    assert other != clean
    assert (second, second["supplierName"]) == (first, "Ångström & Söner AB")


@pytest.mark.parametrize(
    "content_type", [None, "application/json", "application/pdf", "text/plain; charset=utf-16", "???"]
)
def test_the_content_type_decides_nothing(shared, content_type):
    number = f"F-{content_type}"
    sent = shared.erp.post(
        "/documents/import",
        content=ubl_invoice(number),
        params={"legalEntityRef": "entity-se"},
        headers={"Content-Type": content_type},
    )

    assert ok(sent, 201)["content"]["displayRef"] == number


@pytest.mark.parametrize(("path", "row"), published("einvoices"))
def test_a_published_invoice_imports_with_its_values(shared, path, row):
    _assert_invoice(importing(shared.erp, path.read_bytes()), row)


@pytest.mark.parametrize(("path", "row"), published("pain001"))
def test_a_published_payment_file_imports_with_its_values(shared, path, row):
    if "SALA" in row["categoryPurposes"]:
        assert refusal(importing(shared.erp, path.read_bytes())) == (403, "clearance-required")
    _assert_payments(importing(shared.pia, path.read_bytes()), row)


@pytest.mark.parametrize(("path", "row"), [*published("einvoices-other"), *published("pain001-other")])
def test_a_near_miss_is_read_correctly_or_refused_with_the_cause(shared, path, row):
    response = importing(shared.pia, path.read_bytes())

    if row["syntax"] is None or row.get("countMatches") is False or response.status_code == 422:
        assert refusal(response) in ((422, "unsupported-format"), (422, "invalid-payment-file"))
    else:
        (_assert_payments if "messageId" in row else _assert_invoice)(response, row)


def _assert_invoice(response, row):
    assert response.status_code in (200, 201), response.text
    content = response.json()["content"]
    for name in ("grossAmount", "payableAmount", "taxAmount"):
        assert (content.get(name) and Decimal(content[name])) == (row[name] and Decimal(row[name])), name
    for name in ("issueDate", "dueDate", "currency", "payeeAccounts"):
        assert content.get(name) == row[name], name
    assert (content["displayRef"], content["supplierName"]) == (row["number"], row["sellerName"])
    assert (content["isCredit"], len(content["lines"])) == (row["kind"] == "credit_note", row["lineCount"])


def _assert_payments(response, row):
    document = ok(response, 201)
    content, sums = document["content"], Counter()
    for line in content["lines"]:
        sums[line["currency"]] += Decimal(line["amount"])
    assert (document["documentType"], document["restricted"]) == ("PAYMENT_PROPOSAL", "SALA" in row["categoryPurposes"])
    assert (content["displayRef"], len(content["lines"])) == (row["messageId"], row["transactionCount"])
    assert sums == {currency: Decimal(total) for currency, total in row["sums"].items()}
    if len(sums) == 1:
        assert Decimal(content["grossAmount"]) == sums[content["currency"]]
