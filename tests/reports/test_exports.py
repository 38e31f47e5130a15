"""An export from request to download."""

import hashlib
import io
from collections import defaultdict
from decimal import Decimal

import openpyxl
import pytest

from app.queries.reports.reading import REPORTS
from app.records.exports import service
from tests.support.books import Export, amounts, entries, place_entries, report, totals, tries_to_export
from tests.support.company import ok, pointers, refusal
from tests.support.policies import invoice_of


@pytest.mark.parametrize("name", REPORTS)
def test_an_export_has_the_rows_and_totals_of_its_report(books, name):
    auditor = books.company.audrey

    export = Export(auditor, name).written(batch=4)

    assert export.rows() == report(auditor, name) != []
    assert export.read()["totals"] | {"asOf": None, "incomplete": False} == totals(auditor, name) | {"asOf": None}


def test_an_export_of_the_search_takes_its_filters(books):
    filters = {"actorRef": "anna", "order": "OLDEST_FIRST"}

    rows = Export(books.company.audrey, "audit", "CSV", **filters).written(batch=7).rows()

    assert [int(row["position"]) for row in rows] == [e["position"] for e in entries(books.company.audrey, **filters)]
    assert '"stepKey":"first"' in rows[0]["facts"]


@pytest.mark.parametrize(("file_format", "supplier"), [("CSV", "'=Nordkabel;' @AB"), ("XLSX", "=Nordkabel; @AB")])
def test_a_spreadsheets_amounts_add_up_to_the_control_totals(books, file_format, supplier):
    export = Export(books.company.audrey, "population", file_format).written()

    rows, sums = export.rows(), defaultdict(Decimal)
    for row in rows:
        sums[row["currency"]] += Decimal(str(row["amount"]))

    assert [f"{value:.2f} {currency}" for currency, value in sorted(sums.items())] == amounts(export.read()["totals"])
    assert supplier in [row["supplierName"] for row in rows]


def test_a_workbook_says_what_it_is_and_what_it_adds_up_to(books):
    data = Export(books.company.audrey, "unapproved", "XLSX", asOf="2024-12-05").written().download()

    summary = {row[0]: row[1:3] for row in openpyxl.load_workbook(io.BytesIO(data))["Summary"].values}

    assert (summary["Purpose"][0], summary["Filter asOf"][0], summary["Rows"][0]) == ("Year-end audit", "2024-12-05", 7)
    assert summary["SEK"] == (6, 958.1)
    assert "restricted documents are left out" in summary["Clearances"][0]


def test_an_export_is_an_operation_and_every_step_is_in_the_ledger(acme):
    acme.erp.submits(invoice_of("100.00 SEK"))
    export = Export(acme.audrey, "audit", purpose="Sample for the interim audit", action="WORKFLOW_SUBMITTED")
    later = acme.erp.submits(invoice_of("200.00 SEK"))
    assert export.response.headers["location"].endswith(f"/operations/{export.id}")
    assert (export.state, refusal(export.tries_to_download())) == ("QUEUED", (409, "export-not-ready"))

    answer = export.written().tries_to_download()
    ok(acme.audrey.request("DELETE", export.path), 204)

    # No worker had placed any entry, and the file still has what was committed before the request, and only that.
    assert (answer.text.count("\n"), later.id in answer.text) == (1, False)
    digest = f"sha256:{hashlib.sha256(answer.content).hexdigest()}"
    assert ok(acme.audrey.get(f"/operations/{export.id}"))["result"]["sha256"] == digest
    assert answer.headers["content-disposition"].endswith('.jsonl"')
    place_entries(acme)
    told = entries(acme.audrey, targetId=export.id, order="OLDEST_FIRST")
    assert [each["action"] for each in told] == [
        *("EXPORT_REQUESTED", "ACCESS_DENIED", "EXPORT_CREATED", "EXPORT_DOWNLOADED", "EXPORT_DELETED")
    ]
    assert {each["actorRef"] for each in told} == {"audrey"}
    assert told[0]["facts"]["details"]["filters"]["action"] == "WORKFLOW_SUBMITTED"
    assert (told[3]["facts"]["purpose"], told[3]["facts"]["details"]["sha256"]) == (
        "Sample for the interim audit",
        digest,
    )


def test_a_request_needs_a_purpose_and_filters_that_its_report_has(books):
    auditor = books.company.audrey

    assert pointers(tries_to_export(auditor, "audit", "PDF", purpose="  ")) == {"/format", "/purpose"}
    assert pointers(tries_to_export(auditor, "ageing", asOf="2024-12-05", limit=5)) == {
        "/filters/asOf",
        "/filters/limit",
    }
    assert pointers(tries_to_export(auditor, "audit", actorRef="nobody")) == {"/filters/actorRef"}
    assert refusal(tries_to_export(books.company.wanda, "audit")) == (403, "missing-role")


def test_a_payslip_is_exported_only_with_the_clearance_and_its_read_is_on_record_once(books):
    acme, payslip = books.company, books.payslip.id

    uncleared, cleared = Export(acme.audrey, "population"), Export(acme.clara, "audit", documentId=payslip)
    cleared.written(batch=2)
    place_entries(acme)

    assert payslip.encode() not in uncleared.download()
    assert "41234" not in str(uncleared.read())
    assert {row["documentId"] for row in cleared.rows()} == {payslip}
    reads = entries(acme.clara, documentId=payslip, action="RESTRICTED_READ")
    assert [each["actorRef"] for each in reads if each["facts"].get("exportId") == cleared.id] == ["clara"]
    # A colleague learns of the export and its purpose, but neither which payslip it names nor how many rows it has.
    told = entries(acme.audrey, targetId=cleared.id)
    assert [(each["facts"]["purpose"], "details" in each["facts"]) for each in told] == [("Year-end audit", False)] * 2
    assert all("details" in each["facts"] for each in entries(acme.clara, targetId=cleared.id))
    assert (
        refusal(acme.audrey.get(cleared.path)) == refusal(acme.audrey.get(f"{cleared.path}/file")) == (404, "not-found")
    )


def test_an_export_is_locked_when_its_requester_may_no_longer_see_what_it_holds(books):
    acme = books.company
    (auditor,) = acme.hires("lena", roles=["auditor"], clearances=["PAYROLL"])
    payslips, invoices = (Export(auditor, "population", documentType=each) for each in ("PAYSLIP", "SUPPLIER_INVOICE"))
    payslips.written()

    acme.changes("lena", clearances=[])
    locked = payslips.read()
    assert (locked["state"], locked["rows"], locked["totals"], locked["file"]) == ("OUT_OF_REACH", None, None, None)
    assert refusal(payslips.tries_to_download()) == (403, "export-out-of-reach")
    assert refusal(auditor.get(f"/operations/{payslips.id}")) == (403, "clearance-lost")
    assert invoices.rows()

    acme.changes("lena", roles=[{"roleKey": "auditor", "legalEntityRef": "entity-de"}])
    assert refusal(invoices.tries_to_download()) == (403, "export-out-of-reach")
    german = Export(auditor, "population").written()
    assert [row["documentId"] for row in german.rows()] == [books.euros.id]
    assert [each["state"] for each in ok(auditor.get("/audit/exports"))["items"]] == ["READY", *["OUT_OF_REACH"] * 2]

    acme.changes("lena", roles=[])
    assert refusal(german.tries_to_download()) == (403, "missing-role")


def test_one_member_cannot_fill_the_queue(company, monkeypatch):
    monkeypatch.setattr(service, "MOST_UNDER_WAY", 1)
    first = Export(company.audrey, "ageing")

    assert refusal(tries_to_export(company.audrey, "ageing")) == (409, "too-many-exports")
    ok(company.audrey.request("DELETE", first.path), 204)
    assert Export(company.audrey, "ageing").written().rows() == []
    assert first.state == "DELETED"
