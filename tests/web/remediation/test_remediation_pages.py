import pytest

from app.web.pages.remediation import cases
from tests.support import paying
from tests.support.company import ok
from tests.support.lifecycle import on_document
from tests.support.paying import approved, fails
from tests.support.policies import payslip_of
from tests.web.checks import MARKUP, touring
from tests.web.support import Visitor


@pytest.fixture
def acme(deployment):
    return paying.paying_company(deployment)


def test_an_administrator_has_a_failure_tried_again_and_then_closes_it(acme):
    invoice = approved(acme, displayRef="F-77")
    fails(acme.erp, invoice, message="Account 6540 is closed.")
    case = Visitor(acme.wanda).open("/remediation").follow("F-77")

    assert case.press("Ask for another try", reason="ok").status == 422
    retried = case.press("Ask for another try", reason="It is open now.")
    assert "Being tried again" in retried.text
    assert invoice.read()["downstreamState"] == "NOT_STARTED"
    assert retried.press("Close without a change", reason="Posted by hand.").buttons == []

    stale = case.press("End the approval", reason="Wrong account.")
    assert (stale.status, invoice.state) == (409, "APPROVED")
    assert "Wrong account." in stale.alert
    assert "No open cases" in Visitor(acme.wanda).open("/remediation").text
    assert "F-77" in Visitor(acme.wanda).open("/remediation").follow("Resolved cases").text


def test_each_reader_is_offered_what_they_can_do_in_their_language(acme):
    invoice = approved(acme)
    release, path = ok(paying.releases(acme.erp, invoice), 201), f"/remediation/{fails(acme.erp, invoice)}"

    assert (Visitor(acme.audrey).open(path).buttons, Visitor(acme.olle).open(path).status) == ([], 404)
    assert "cannot be amended while a payment is released" in Visitor(acme.wanda).open(path).text
    ok(paying.voids(acme.erp, release))
    amended = Visitor(acme.wanda, language="sv").open(path).press("Upphäv attesten", reason="Fel konto.")

    assert "Dokumentet ändrat" in amended.text
    assert invoice.state == "DRAFT"


def test_the_lists_are_paged_and_filtered_and_leave_out_payslips(acme, clock, monkeypatch):
    monkeypatch.setattr(cases, "PAGE_SIZE", 1)
    payslips = [paying.approve(acme, acme.pia.submits(payslip_of("1.00 SEK"))) for _ in range(2)]
    fails(acme.payer, payslips[0])
    approved(acme, displayRef="F-old")
    clock.advance(hours=2)
    approved(acme, displayRef="F-new")

    first = Visitor(acme.wanda).open("/remediation/unacknowledged")

    assert first.texts("//tbody//a") == ["nordkabel · F-old"]
    assert "Supplier invoice" in first.text
    assert first.follow("Next page").texts("//tbody//a") == ["nordkabel · F-new"]
    assert "Next page" not in first.press("Show", hours="1").text
    assert "No open cases" in first.follow("Open cases").text


def test_the_pages_are_accessible_fit_a_phone_and_keep_text_as_text(acme, open_page):
    invoice, amended = approved(acme, supplierName=MARKUP), approved(acme, "18750.00 SEK", supplierName="Nordkabel AB")
    approved(acme, supplierName=MARKUP, dueDate="2027-01-29")
    ok(paying.voids(acme.erp, ok(paying.releases(acme.erp, invoice, ref=MARKUP), 201)))
    ok(paying.releases_all(acme.erp, paying.approved_proposal(acme, paying.line(invoice, "600.00"))), 201)
    case_id, old = fails(acme.erp, invoice, errorCode="ACCOUNT_CLOSED", message=MARKUP), paying.approval_of(amended)
    ok(on_document(acme.erp, amended, "amend"))
    ok(paying.acknowledges(acme.erp, amended, "PAID", old), 201)

    with touring(open_page, acme, "/remediation", "/remediation/unacknowledged", "/remediation/{}") as tour:
        tour.visit(acme.wanda, "/remediation", "remediation", markup=True)
        tour.visit(acme.wanda, "/remediation/unacknowledged", "unacknowledged", markup=True)
        tour.visit(acme.wanda, f"/remediation/{case_id}", "remediation-case", markup=True)
