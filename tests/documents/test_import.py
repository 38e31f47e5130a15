import hashlib
import json
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.company import Document, ok, pointers, refusal
from tests.support.invoices import ubl_invoice
from tests.support.stored import nothing_stored

SAMPLES = Path(__file__).parents[3] / "shared" / "samples" / "einvoices"
PLAIN_UBL = [
    row
    for listing in SAMPLES.glob("expected.jsonl")
    for row in map(json.loads, listing.read_text(encoding="utf-8").splitlines())
    if (row["syntax"], row["container"]) == ("ubl", "xml")
]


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
    assert {place.rpartition("/")[2] for place in pointers(refused)} == {"legalEntityRef", "costCenterRef"}


@pytest.mark.skipif(not PLAIN_UBL, reason="the published samples are not beside this checkout")
@pytest.mark.parametrize("row", PLAIN_UBL, ids=lambda row: row["file"])
def test_a_published_ubl_file_imports_with_its_values(shared, row):
    response = importing(shared.erp, (SAMPLES / row["file"]).read_bytes())

    assert response.status_code in (200, 201), response.text
    content = response.json()["content"]
    for name in ("grossAmount", "payableAmount", "taxAmount"):
        assert (content.get(name) and Decimal(content[name])) == (row[name] and Decimal(row[name])), name
    for name in ("issueDate", "dueDate", "currency", "payeeAccounts"):
        assert content.get(name) == row[name], name
    assert (content["displayRef"], content["supplierName"]) == (row["number"], row["sellerName"])
    assert (content["isCredit"], len(content["lines"])) == (row["kind"] == "credit_note", row["lineCount"])
