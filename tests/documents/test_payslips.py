"""A payslip needs the PAYROLL clearance in every read, list, error and replay, and each reading is on record."""

import json

import pytest

from tests.support.company import Document, ok, refusal
from tests.support.policies import invoice_of, payslip_of
from tests.support.stored import access_entries, content_of, tables_holding

SALARY = "31415.92"


@pytest.fixture
def payslip(payroll):
    return payroll.pia.submits(payslip_of(f"{SALARY} SEK", displayRef="L-12", supplierRef="agency"))


def test_even_creating_one_needs_the_clearance(shared):
    for person in (shared.sam, shared.erp):
        assert refusal(person.post("/documents", payslip_of("1.00 SEK"))) == (403, "clearance-required")


def test_an_approver_who_loses_the_clearance_loses_sight_of_the_task(payroll, payslip):
    task = payroll.hanna.task_for(payslip)

    payroll.changes("hanna", clearances=[])

    assert payroll.hanna.inbox(state="all") == []
    assert (
        refusal(payroll.hanna.get(payslip.path)) == refusal(payroll.hanna.tries_to_approve(task)) == (404, "not-found")
    )


def test_a_replay_needs_the_clearance_as_much_as_a_read(payroll):
    body = payslip_of(f"{SALARY} SEK")
    assert SALARY in payroll.pia.post("/documents", body, key="k").text

    payroll.changes("pia", clearances=[])

    assert refusal(payroll.pia.post("/documents", body, key="k")) == (404, "not-found")


def test_a_replay_shows_an_employee_no_more_than_their_own_record(payroll):
    body = payslip_of(f"{SALARY} SEK", employee="sam")
    payslip = Document(payroll.pia, ok(payroll.pia.post("/documents", body, key="k"), 201)["documentId"])
    payslip.resubmit(employeeRef="E-pia", grossAmount="100.00")
    payroll.hanna.approves(payslip)

    payroll.changes("pia", clearances=[])

    assert SALARY not in payroll.pia.post("/documents", body, key="k").text


def test_an_error_tells_the_uncleared_nothing_of_it(payroll):
    body = payslip_of(f"{SALARY} SEK")
    payslip = payroll.pia.drafts(body)

    collision = payroll.erp.post("/documents", invoice_of("1.00 SEK") | {"externalRef": body["externalRef"]})

    assert refusal(collision) == (409, "external-ref-taken")
    assert payslip.id not in collision.text
    assert refusal(payslip.tries_to_edit(payroll.wanda)) == refusal(payslip.tries_to_submit(payroll.erp))
    assert refusal(payslip.tries_to_submit(payroll.erp)) == (404, "not-found")


def test_one_that_cannot_be_routed_is_listed_only_for_the_cleared(company):
    stuck = company.pia.tries_to_submit(payslip_of(f"{SALARY} SEK")).json()["documentId"]

    assert [item["documentId"] for item in ok(company.pia.get("/unroutable-documents"))["items"]] == [stuck]
    for person in (company.wanda, company.audrey, company.erp, company.sam):
        assert ok(person.get("/unroutable-documents", limit=1)) == {"items": [], "nextCursor": None}
    assert len(access_entries(company, company.pia, "RESTRICTED_READ")) == 1


def test_the_employee_sees_the_approved_version_alone_and_no_comments(payroll):
    payslip = payroll.pia.submits(payslip_of(f"{SALARY} SEK", employee="olle"))
    first_run = payslip.workflow_id
    payroll.hanna.rejects(payslip, comment="marker: wrong person")
    payslip.resubmit(employeeRef="E-sam", grossAmount="100.00")
    payroll.hanna.approves(payslip, comment="marker: paid too much")
    run = f"/workflows/{payslip.workflow_id}"

    shown = [ok(payroll.sam.get(path)) for path in (payslip.path, f"{payslip.path}/versions/2", run, f"{run}/history")]

    assert shown[0]["content"]["grossAmount"] == "100.00"
    assert "marker" in str(payslip.history)
    assert not any(secret in json.dumps(shown) for secret in ("marker", SALARY))
    for path in (f"{payslip.path}/versions/1", f"/workflows/{first_run}", f"/workflows/{first_run}/history"):
        assert payroll.sam.get(path).status_code == 404
    assert payroll.olle.get(payslip.path).status_code == 404


def test_every_reading_is_audited(payroll, payslip):
    run, hanna = f"/workflows/{payslip.workflow_id}", payroll.hanna

    readings = [
        hanna.get(path) for path in (payslip.path, f"{payslip.path}/versions/1", run, f"{run}/history", "/inbox")
    ]
    task = payslip.task_of("hanna")
    ok(hanna.tries_to_approve(task, key="k"))
    readings.append(hanna.tries_to_approve(task, key="k"))

    entries = access_entries(payroll, hanna, "RESTRICTED_READ")
    assert [entry.request_id for entry in entries] == [reading.headers["x-request-id"] for reading in readings]
    assert {str(entry.document_id) for entry in entries} == {payslip.id}
    assert SALARY not in str([content_of(payroll, entry.id) for entry in entries])


def test_reading_an_invoice_is_not_audited(shared):
    shared.erp.submits(invoice_of("1.00 SEK")).read()

    assert access_entries(shared, shared.erp, "RESTRICTED_READ") == []


def test_its_amount_is_in_no_plain_column_and_no_event(payroll, payslip):
    invoice = payroll.erp.submits(invoice_of("100.50 SEK"))
    payroll.hanna.rejects(payslip, reasonCode="SICK_PAY_WRONG")

    amounts = {str(row.document_id): (row.gross_amount, row.currency) for row in payroll.rows("document_versions")}

    assert amounts == {payslip.id: (None, None), invoice.id: (100.5, "SEK")}
    assert tables_holding(payroll, SALARY) <= {"contents", "idempotency_keys", "document_summaries"}
    assert not any(secret in json.dumps(payroll.events(payslip)) for secret in (SALARY, "SICK_PAY", "Sam", "E-sam"))
