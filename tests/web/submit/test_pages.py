"""The submitters' pages in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.attachments.files import uploads
from tests.support.invoices import ubl_invoice
from tests.support.pdfs import plain_pdf
from tests.support.policies import invoice_of, owner, role, step, template
from tests.web.checks import MARKUP, touring
from tests.web.support import session_cookie


def test_every_page_is_accessible_fits_and_keeps_markup_as_text(company, open_page):
    """In Swedish, whose words are the longer. The journey goes through these pages in English."""
    labels = {"en": MARKUP, "sv": MARKUP}
    company.publishes(template(step("first", owner(), labels=labels), step("finance", role("finance-approver"))))
    sam, lines = company.sam, [{"amount": "1000.00", "description": MARKUP}]
    returned, draft, _ = (sam.drafts(invoice_of("1250.00 SEK", supplierName=MARKUP, lines=lines)) for _ in range(3))
    uploads(sam, returned, filename=MARKUP)
    uploads(sam, draft, filename=MARKUP)
    returned.tries_to_submit()
    company.anna.rejects(returned, comment=MARKUP)
    sam.submits(invoice_of("18750.00 SEK", supplierName="Nordkabel AB"))
    stuck = sam.tries_to_submit(invoice_of("90.00 SEK", costCenterRef="cc-490")).json()["documentId"]

    with touring(
        open_page,
        company,
        "/submit",
        "/submit/new",
        "/submit/{}",
        "/submit/{}/route",
        "/my-documents",
        language="sv",
    ) as tour:
        tour.visit(sam, "/my-documents", "my-documents", markup=True)
        tour.visit(sam, f"/submit/{returned.id}", "submit-correct", markup=True)
        tour.visit(sam, f"/submit/{draft.id}/route", "submit-route", markup=True)
        tour.visit(sam, f"/submit/{stuck}/route", "submit-no-route")
        page = tour.visit(sam, "/submit", "submit-start")
        page.set_input_files("[name=file]", {"name": MARKUP.replace('"', ""), "mimeType": "image/png", "buffer": b"x"})
        page.select_option("[name=type]", "RECEIPT")
        page.click("main button.primary")
        page.fill("[name=displayRef]", MARKUP)
        page.press("[name=displayRef]", "Enter")
        expect(page.get_by_role("alert")).to_be_visible()
        expect(page.locator("[name=displayRef]")).to_have_value(MARKUP)
        tour.check("submit-refused")


@pytest.mark.parametrize(
    ("name", "data", "typed"),
    [
        ("faktura.xml", ubl_invoice(), {}),
        (
            "scan.pdf",
            plain_pdf(),
            {"Supplier": "Nordkabel", "Invoice number (required)": "7", "Total with tax (required)": "9"},
        ),
    ],
    ids=["read", "typed"],
)
def test_an_invoice_is_submitted_on_a_phone_without_javascript(acme, open_page, name, data, typed):
    page = open_page(375, javascript=False, base_url=str(acme.http.base_url))
    page.context.add_cookies([session_cookie(acme.sam)])

    page.goto(f"/app/{acme.slug}/submit")
    page.get_by_label("Drop a file here").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})
    page.get_by_label("Company").select_option("entity-se")
    page.get_by_role("button", name="Continue").click()
    for label, value in typed.items():
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_label("Cost centre").first.select_option("cc-410")
    page.get_by_role("button", name="Save and see the route").click()
    assert "Who will approve it" in page.inner_text("main")
    page.get_by_role("button", name="Submit for approval").click()

    expect(page.get_by_role("status").first).to_have_text("Submitted.")
    assert len(acme.anna.inbox()) == 1
