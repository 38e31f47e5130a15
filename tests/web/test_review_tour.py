"""Every page of the shell, the inbox, the review and out of office, with markup wherever a user writes."""

from tests.attachments.files import pdf
from tests.support.company import ok
from tests.support.lifecycle import asks, delegates, on_run
from tests.support.policies import payslip_of
from tests.web.checks import MARKUP, touring
from tests.web.scenes import invoice, payslip_policy, two_steps

LINES = [
    {"amount": "1000.00", "description": MARKUP, "costCenterRef": "cc-410", "accountRef": "5410"},
    {"amount": "250.00", "description": "x" * 90, "costCenterRef": "cc-420"},
]


def test_every_page_is_accessible_fits_a_small_phone_and_keeps_markup_as_text(open_page, company):
    acme = two_steps(company, first={"labels": {"en": MARKUP}})
    payslip_policy(acme)
    acme.changes("sam", displayName=MARKUP)
    marked = invoice(acme, MARKUP, lines=LINES, files=[(f"{MARKUP}.pdf", pdf(2))], attributes={"note": MARKUP})
    acme.anna.rejects(marked, comment=MARKUP)
    marked.resubmit(projectRef=MARKUP)
    ok(on_run(acme.carl, marked, "comments", body=MARKUP), 201)
    invoice(acme, "Å" * 200, dueDate="2020-01-01", orderMismatch=True, amount="999999999999999.9999 SEK")
    invoice(acme)
    ok(asks(acme.anna, paused := invoice(acme), acme.sam, MARKUP), 201)
    acme.hanna.approves(payslip := acme.pia.submits(payslip_of("31000.00 SEK")))
    ok(delegates(acme.anna, acme.bo, documentTypes=["RECEIPT"]), 201)
    task = f"{marked.path}/tasks/{acme.anna.task_for(marked)['taskId']}"
    file = f"{marked.path}/files/{marked.read()['attachments'][0]['attachmentId']}"

    with touring(
        open_page,
        acme,
        "",
        "/_start",
        "/signed-out",
        "/inbox",
        "/inbox/next",
        "/inbox/bulk",
        "/away",
        "/documents",
        "/documents/{}",
        "/documents/{}/history",
        "/documents/{}/files/{}",
        "/documents/{}/files/{}/preview",
        "/documents/{}/files/{}/pages/{}",
        "/documents/{}/tasks/{}/ask",
        "/documents/{}/tasks/{}/correct",
        "/documents/{}/tasks/{}/hand-over",
        "/documents/{}/runs/{}/add-approver",
        "/documents/{}/runs/{}/pass-question",
    ) as tour:
        page = tour.visit(acme.anna, "/inbox", "inbox", markup=True)
        tour.open(acme.anna, marked.path)
        page.get_by_role("link", name="Next page").click()
        page.get_by_text("Page 2 of 2").wait_for()
        tour.check("review", markup=True)
        page.emulate_media(color_scheme="dark")
        tour.check("review-dark")
        tour.visit(acme.anna, "/inbox", "inbox-dark")
        page.emulate_media(color_scheme="light")
        for action in ("ask", "correct", "hand-over"):
            tour.visit(acme.anna, f"{task}/{action}", action, markup=True)
        tour.visit(acme.anna, f"{marked.path}/runs/{marked.workflow_id}/add-approver", "add-approver", markup=True)
        tour.visit(acme.anna, f"{marked.path}/history", "history", markup=True)
        tour.visit(acme.anna, f"{file}/pages/1", "viewer", markup=True)
        tour.visit(acme.anna, "/documents", "documents", markup=True)
        tour.visit(acme.anna, "/documents?minimumAmount=ten", "documents-refused", status=422)
        tour.visit(acme.anna, "/away", "away")
        tour.visit(acme.anna, "/inbox/bulk", "bulk", markup=True)
        page.get_by_role("button", name="Choose all").click()
        page.get_by_role("button", name="Review the selection").click()
        page.get_by_role("heading", name="Check before you approve").wait_for()
        tour.check("bulk-summary", markup=True)
        acme.anna.approves(marked)
        page.get_by_role("button", name="Approve 2 documents").click()
        page.get_by_role("heading", name="Some were not approved").wait_for()
        tour.check("bulk-outcome", markup=True)
        for redirecting in ("", "/inbox/next", file, f"{file}/preview"):
            tour.fetch(acme.anna, redirecting, status=303)

        tour.visit(acme.sam, paused.path, "question", markup=True)
        tour.visit(acme.sam, f"{paused.path}/runs/{paused.workflow_id}/pass-question", "pass-question")
        tour.visit(acme.sam, payslip.path, "payslip", markup=True)
        tour.visit(None, "/app/_start", "start")
        tour.visit(None, "/signed-out", "signed-out")
        tour.visit(None, "/nowhere", "not-found", status=404)
