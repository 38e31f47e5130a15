"""The submitters' pages over plain HTTP, and so without JavaScript."""

import re

import pytest

from app.dev.demo.files import examples_in
from tests.attachments.files import scanning_api
from tests.support.company import Document, ok
from tests.support.invoices import cii_invoice, ubl_invoice
from tests.support.payments import pain001
from tests.support.pdfs import hybrid_pdf, plain_pdf
from tests.support.policies import invoice_of, step, template
from tests.web.support import Visitor

SAVE, SUBMIT = "Save and see the route", "Submit for approval"
TYPED = {"supplierName": "Nordkabel AB", "displayRef": "F-1", "grossAmount": "1,250.50", "costCenterRef": "cc-410"}
PHOTO = ("IMG_1.jpg", b"\xff\xd8\xff\xe0 a photo")


def begins(person, file=None, kind="SUPPLIER_INVOICE", language="en"):
    start = Visitor(person, language=language).open("/submit")
    return start.press(start.buttons[-1], type=kind, entity="entity-se", files={"file": file} if file else None)


def document_at(shown, person):
    return Document(person, re.search("[0-9a-f-]{36}", shown.path)[0])


def files_of(document):
    return [file["filename"] for file in ok(document.reader.get(f"{document.path}/attachments"))["items"]]


def value(shown, name):
    return dict(shown.tree.xpath("//main//form")[0].form_values())[name]


def faulty(shown):
    return set(shown.tree.xpath("//*[@aria-invalid]/@name"))


def test_an_e_invoice_is_read_routed_submitted_returned_and_resubmitted(acme):
    form = begins(acme.sam, ("faktura.xml", ubl_invoice(gross="18750.00")))
    invoice = document_at(form, acme.sam)
    as_read = invoice.read()["content"]

    route = form.press(SAVE, costCenterRef="cc-410")

    assert invoice.read()["content"] == as_read | {"costCenterRef": "cc-410"}
    assert route.texts("//ol/li") == ["Substance Anna", "Budget Bo", "Finance final Fia, Filip One of them is enough."]
    assert (invoice.state, acme.anna.inbox()) == ("DRAFT", [])

    route.press(SUBMIT)
    route.press(SUBMIT)

    assert len(acme.rows("workflow_instances")) == 1
    assert "With Anna" in Visitor(acme.sam).open("/my-documents").text

    acme.anna.rejects(invoice, comment="This is for Facilities.")
    form = Visitor(acme.sam).open("/my-documents").follow("Correct and resubmit")
    assert "Anna sent this back This is for Facilities." in form.text
    form.press(SAVE, costCenterRef="cc-420").press(SUBMIT)

    assert (invoice.waiting_for, files_of(invoice)) == (["carl"], ["faktura.xml"])
    assert Visitor(acme.sam).open(f"/submit/{invoice.id}").path == invoice.path


def test_the_same_e_invoice_twice_is_one_document(acme):
    first, second = (begins(acme.sam, ("a.xml", ubl_invoice())) for _ in range(2))

    assert second.path == document_at(first, acme.sam).path


def test_a_plain_pdf_and_all_that_was_typed_outlive_a_refusal(acme):
    form = begins(acme.sam, ("scan.pdf", plain_pdf()))

    refused = form.press(SAVE, TYPED | {"grossAmount": "a lot", "displayRef": ""}, files={"files": PHOTO})

    assert (refused.status, faulty(refused)) == (422, {"grossAmount", "displayRef"})
    assert "Fill this in." in refused.alert
    assert (value(refused, "supplierName"), value(refused, "grossAmount")) == ("Nordkabel AB", "a lot")

    routes = [refused.press(SAVE, TYPED) for _ in range(2)]

    invoice = document_at(routes[0], acme.sam)
    assert routes[0].path == routes[1].path
    assert sorted(files_of(invoice)) == ["IMG_1.jpg", "scan.pdf"]
    assert invoice.read()["content"].items() >= {"grossAmount": "1250.50", "supplierRef": "Nordkabel AB"}.items()


def test_a_file_that_waited_too_long_is_asked_for_again_and_nothing_else_is(acme, clock):
    form = begins(acme.sam, PHOTO)
    clock.advance(minutes=40)

    refused = form.press(SAVE, TYPED)

    assert "IMG_1.jpg waited too long" in refused.alert
    assert acme.rows("documents") == []
    assert files_of(document_at(refused.press(SAVE, files={"files": PHOTO}), acme.sam)) == ["IMG_1.jpg"]


def test_a_waiting_file_is_of_no_use_to_a_colleague(acme):
    address = begins(acme.sam, PHOTO).response.url

    assert "IMG_1.jpg" in Visitor(acme.sam).open(address.raw_path.decode()).text
    assert "IMG_1.jpg" not in Visitor(acme.anna).open(address.raw_path.decode()).text


@pytest.mark.parametrize(
    ("file", "kind", "said"),
    [
        (("odd.xml", b"<Faktura xmlns='urn:odd'/>"), "SUPPLIER_INVOICE", "could not be read as an e-invoice"),
        (("hotel.pdf", hybrid_pdf(cii_invoice())), "EXPENSE_CLAIM", "Expense claim"),
    ],
)
def test_a_file_that_is_not_read_goes_along_to_the_form(acme, file, kind, said):
    form = begins(acme.sam, file, kind)

    assert (form.path, said in form.text, file[0] in form.text) == ("/submit/new", True, True)


def test_an_empty_file_is_refused_in_words(acme):
    assert "The file is empty" in begins(acme.sam, ("nothing.pdf", b""), "RECEIPT").alert


def test_salaries_need_the_clearance_whatever_they_are_said_to_be(acme):
    salaries = ("pay.xml", pain001(purpose="SALA"))

    assert "Payslip" not in Visitor(acme.sam).open("/submit").text
    assert Visitor(acme.sam).open("/submit/new", type="PAYSLIP").status == 404
    assert begins(acme.sam, salaries, "RECEIPT").status == 403
    assert document_at(begins(acme.pia, salaries).press(SAVE), acme.pia).read()["content"]["isPayroll"] is True


def test_lines_are_added_and_removed_and_a_fault_stands_beside_its_own_row(acme):
    form = begins(acme.sam).press("Add a line", TYPED, files={"files": PHOTO}).press("Add a line").press("Add a line")
    lines = {"lines.0.amount": "1", "lines.1.amount": "250", "lines.2.amount": "x", "lines.2.costCenterRef": "cc-420"}

    refused = form.press(SAVE, lines | {"removeLines[]": "0"})
    route = refused.press(SAVE, {"lines.2.amount": "750"})

    invoice = document_at(route, acme.sam)
    assert faulty(refused) == {"lines.2.amount"}
    assert [line["amount"] for line in invoice.read()["content"]["lines"]] == ["250", "750"]
    assert route.texts("//ol/li")[0] == "Substance Anna, Carl All of them must approve."
    assert files_of(invoice) == ["IMG_1.jpg"]


@pytest.mark.parametrize("language", ["en", "sv"])
@pytest.mark.parametrize("count", [2, 60])
def test_saving_an_untouched_form_changes_nothing(acme, language, count):
    lines = [{"amount": "1000.125", "description": " Two\nlines ", "taxCodeRef": "MP1"}] * count
    more = {"orderMismatch": True, "isCredit": False, "attributes": {"deep": [{"a": 1}]}, "payeeAccounts": ["A", "B"]}
    draft = acme.sam.drafts(invoice_of("1250.50 SEK", lines=lines, **more))
    before, form = draft.read()["content"], Visitor(acme.sam, language=language).open(f"/submit/{draft.id}")

    assert form.press(form.buttons[-1]).path.endswith("/route")
    assert draft.read()["content"] == before


def test_files_are_swapped_in_one_save(acme):
    form = begins(acme.sam, PHOTO).press(SAVE, TYPED).follow("Edit")
    (old,) = form.tree.xpath("//input[@name='removeFiles[]']/@value")

    route = form.press(SAVE, {"removeFiles[]": old}, files={"files": ("sharper.jpg", PHOTO[1])})

    assert files_of(document_at(route, acme.sam)) == ["sharper.jpg"]


def test_a_stale_form_overwrites_nothing_and_keeps_what_was_typed(acme):
    draft = acme.sam.drafts(invoice_of("100.00 SEK"))
    form, route = (Visitor(acme.sam).open(f"/submit/{draft.id}{end}") for end in ("", "/route"))
    ok(draft.tries_to_edit(acme.wanda, grossAmount="200.00"))

    refused = form.press("Add a line").press(SAVE, projectRef="P-18")

    assert (refused.status, value(refused, "projectRef"), route.press(SUBMIT).status) == (412, "P-18", 412)
    assert (draft.state, draft.read()["content"]["grossAmount"]) == ("DRAFT", "200.00")


def test_a_routing_refusal_is_explained_first_and_can_be_passed_to_the_administrators(acme):
    route = begins(acme.sam).press(SAVE, TYPED, currency="jpy")

    assert "no recent exchange rate" in route.text
    assert (SUBMIT in route.buttons, ok(acme.wanda.get("/unroutable-documents"))["items"]) == (False, [])

    route.press("Ask an administrator for help")

    assert len(ok(acme.wanda.get("/unroutable-documents"))["items"]) == 1
    assert "in the administrators' list" in Visitor(acme.sam).open("/my-documents").follow("See why").text


def test_a_duplicate_is_found_before_submitting_and_also_if_it_arrives_meanwhile(acme):
    route = begins(acme.sam).press(SAVE, TYPED)
    acme.erp.submits(invoice_of("5.00 SEK", displayRef="F-1", supplierRef="nordkabel ab"))

    refused = route.press(SUBMIT)

    assert (refused.status, SUBMIT in refused.buttons) == (409, False)
    assert "Another document has this supplier and number" in refused.text


def test_the_route_shows_while_files_are_scanned_and_submitting_waits_for_them(acme, deployment):
    with scanning_api(deployment) as http:
        route = begins(acme.through(http).sam, PHOTO).press(SAVE, TYPED)
        route.press(SUBMIT)

    assert ("Substance Anna" in route.text, "still being checked" in route.text) == (True, True)
    assert [row.kind for row in acme.rows("operations")] == ["submit-when-clean"]


PERIOD = {"periodStart": "2027-02-01", "periodEnd": "2027-02-05"}
KINDS = {
    "RECEIPT": {"grossAmount": "1 250,50"},
    "EXPENSE_CLAIM": {"grossAmount": "1 250,50"},
    "TIME_REPORT": PERIOD,
    "PAYSLIP": PERIOD | {"grossAmount": "1 250,50", "employeeRef": "E-sam"},
    "PAYMENT_PROPOSAL": {"lines.0.amount": "10", "lines.0.payeeAccount": "5050-1055"},
    "LEAVE_REQUEST": PERIOD | {"attributes.leaveType": "vacation", "attributes.days": "4,5"},
    "PURCHASE_REQUEST": {"grossAmount": "1 250,50", "costCenterRef": "cc-410"}
    | {"attributes.category": "other", "attributes.justification": "Stolar.", "attributes.contractMonths": "12"},
}


def test_every_kind_of_document_can_be_typed_in_swedish(company):
    for example in examples_in("document-types"):
        assert company.petra.put(f"/document-types/{example['typeKey']}", example["definition"]).is_success
    company.publishes(template(step("check", "hanna"), types=KINDS))

    contents = {}
    for kind, typed in KINDS.items():
        route = begins(company.pia, kind=kind, language="sv").press("Spara och se attestvägen", typed)
        route.press("Skicka för attest")
        contents[kind] = document_at(route, company.pia).read()["content"]

    assert len(company.hanna.inbox()) == len(KINDS)
    assert (contents["RECEIPT"]["grossAmount"], contents["RECEIPT"]["employeeRef"]) == ("1250.50", "E-pia")
    assert contents["LEAVE_REQUEST"]["attributes"] == {"leaveType": "vacation", "days": 4.5}


def test_only_its_keeper_edits_a_draft_and_my_list_holds_only_mine(acme):
    drafts = [acme.sam.drafts(invoice_of("1.00 SEK")) for _ in range(21)]

    first = Visitor(acme.sam).open("/my-documents")

    assert [len(each.texts("//main//li")) for each in (first, first.follow("Next page"))] == [20, 1]
    assert "Nothing here" in Visitor(acme.anna).open("/my-documents").text
    assert {Visitor(acme.anna).open(f"/submit/{drafts[0].id}{end}").status for end in ("", "/route")} == {404}
    assert Visitor(acme.carl).open("/submit").status == 403


def test_the_company_is_never_guessed_but_is_remembered(acme):
    first = Visitor(acme.sam).open("/submit")
    acme.sam.drafts(invoice_of("1.00 SEK"))

    assert (value(first, "entity"), faulty(first.press("Continue"))) == ("", {"entity"})
    assert value(Visitor(acme.sam).open("/submit"), "entity") == "entity-se"


def test_a_document_is_withdrawn_corrected_and_submitted_again(acme):
    invoice = acme.sam.submits(invoice_of("100.00 SEK"))
    withdrawn = Visitor(acme.sam).open(invoice.path).press("Take the document back", reason="Wrong amount.")

    withdrawn.follow("Correct and resubmit").press(SAVE, grossAmount="110").press(SUBMIT)

    assert (invoice.waiting_for, invoice.read()["content"]["grossAmount"]) == (["anna"], "110")
    assert len(acme.rows("workflow_instances")) == 2
