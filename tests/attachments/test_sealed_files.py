import hashlib

import psycopg
import pytest
import rfc8785

from tests.attachments.files import comments_on, kept, names, tries_to_upload, uploads, work
from tests.support.company import ok, refusal
from tests.support.lifecycle import corrects, on_document, on_run
from tests.support.policies import document, invoice_of, payslip_of, step, template


def version(of, number):
    return ok(of.reader.get(f"{of.path}/versions/{number}"))


def with_file(person, body, data=b"A receipt."):
    draft = person.drafts(body)
    file = uploads(person, draft, data)
    ok(draft.tries_to_submit(), 201)
    return draft, file


def test_a_versions_one_hash_covers_its_files(acme):
    invoice, file = with_file(acme.sam, invoice_of("100.00 SEK"))

    sealed = version(invoice, 1)

    assert sealed["sealed"]["attachments"] == [
        {
            "attachmentId": file.id,
            "filename": "receipt.txt",
            "mediaType": "text/plain",
            "sizeBytes": 10,
            "sha256": f"sha256:{hashlib.sha256(b'A receipt.').hexdigest()}",
        }
    ]
    digest = f"sha256:{hashlib.sha256(rfc8785.dumps(sealed['sealed'])).hexdigest()}"
    assert digest == sealed["contentSha256"] == invoice.workflow["snapshot"]["document"]["contentSha256"]
    assert [each["scanState"] for each in sealed["attachments"]] == ["NOT_SCANNED"]


def test_scenario_15_swapping_a_file_on_an_approved_time_report_needs_a_new_approval(company):
    company.publishes(template(step("manager", "anna"), types=["TIME_REPORT"]))
    hours = document("TIME_REPORT", employeeRef="E-sam", periodStart="2026-12-01", periodEnd="2026-12-31")
    report, sheet = with_file(company.sam, hours, b"160 hours")
    company.anna.approves(report)
    approved, first_run = version(report, 1), report.workflow_id

    attempts = (
        tries_to_upload(company.sam, report, b"190 hours"),
        sheet.tries_to_remove(),
        report.tries_to_edit(lines=[{"amount": "0", "description": "Overtime"}]),
    )
    assert [refusal(attempt) for attempt in attempts] == [(409, "not-editable")] * 3
    assert (report.state, version(report, 1)) == ("APPROVED", approved)

    ok(on_document(company.sam, report, "amend"))
    ok(sheet.tries_to_remove())
    swapped = uploads(company.sam, report, b"190 hours")
    ok(report.tries_to_submit(), 201)
    work(company, hours=2)

    assert (report.state, report.waiting_for) == ("IN_REVIEW", ["anna"])
    assert report.workflow_id != first_run
    assert version(report, 1) == approved
    assert version(report, 2)["contentSha256"] != approved["contentSha256"]
    assert (sheet.download(company.anna).content, swapped.download().content) == (b"160 hours", b"190 hours")
    changed = ok(company.anna.get(f"{report.path}/versions/2/differences"))
    assert [
        [file["attachmentId"] for file in changed[side]] for side in ("removedAttachments", "addedAttachments")
    ] == [
        [sheet.id],
        [swapped.id],
    ]


def test_every_next_version_starts_with_the_same_files(company):
    company.publishes(template(step("only", "anna", correctableFields=["costCenterRef"]), requireAttachment=True))
    invoice, _ = with_file(company.sam, invoice_of("100.00 SEK"))

    company.anna.rejects(invoice)
    invoice.resubmit(projectRef="P-2")
    assert corrects(company.anna, invoice, costCenterRef="cc-420").is_success
    ok(on_run(company.sam, invoice, "withdraw", reason="Too early."))
    ok(invoice.tries_to_submit(), 201)
    ok(on_run(company.sam, invoice, "cancel", reason="Not ours."))
    ok(on_document(company.sam, invoice, "amend"))
    ok(invoice.tries_to_submit(), 201)

    manifests = [version(invoice, number)["sealed"]["attachments"] for number in range(1, 6)]
    assert (len(manifests[0]), manifests) == (1, [manifests[0]] * 5)


def test_an_upload_after_a_rejection_opens_the_next_version(acme):
    invoice, _ = with_file(acme.sam, invoice_of("100.00 SEK"))
    acme.anna.rejects(invoice)

    added = uploads(acme.sam, invoice, filename="order.txt").answer
    ok(acme.sam.post(f"{invoice.path}/submit", {"documentVersionId": added["draftVersionId"]}, etag=added["etag"]), 201)

    assert [names(version(invoice, n)) for n in (1, 2)] == [["receipt.txt"], ["receipt.txt", "order.txt"]]
    assert len(ok(acme.sam.get(f"{invoice.path}/attachments", versionNo=1))["items"]) == 1


def test_a_required_attachment_is_asked_for_on_submission_and_on_migration(company):
    company.publishes(template(step("only", "anna")))
    bare, (backed, _) = company.sam.submits(invoice_of("1.00 SEK")), with_file(company.sam, invoice_of("2.00 SEK"))
    uploads(company.sam, comments_on(company.sam, bare))
    company.publishes(template(step("only", "bo"), requireAttachment=True))
    draft = company.sam.drafts(invoice_of("3.00 SEK"))

    assert refusal(on_run(company.wanda, bare, "migrate", reason="New policy.")) == (422, "attachment-required")
    assert on_run(company.wanda, backed, "migrate", reason="New policy.").is_success
    assert refusal(draft.tries_to_submit()) == (422, "attachment-required")
    uploads(company.sam, draft)
    assert draft.read()["routingRefusal"] is None
    ok(draft.tries_to_submit(), 201)


@pytest.mark.parametrize(
    "change",
    [
        "delete from attachments",
        "update attachments set removed_in_version_no = 1",
        "update attachments set sha256 = sha256('other')",
        "update attachments set first_version_no = 2",
        "update attachments set scan_state = 'CLEAN'",
    ],
)
def test_the_database_keeps_a_sealed_file_in_its_version_and_an_unscanned_one_unclean(acme, change):
    with_file(acme.sam, invoice_of("100.00 SEK"))

    with acme.deployment.connect("app") as connection:
        connection.execute("select set_config('attestary.tenant', %s, false)", [acme.id])
        with pytest.raises((psycopg.IntegrityError, psycopg.errors.InsufficientPrivilege)):
            connection.execute(change)


def test_a_file_on_a_comment_is_outside_the_hash_and_seen_like_its_comment(acme):
    invoice = acme.sam.submits(invoice_of("100.00 SEK"))
    before = (version(invoice, 1), invoice.read())
    open_comment = comments_on(acme.anna, invoice)
    closed_comment = comments_on(acme.wanda, invoice, visibility="ADMIN_AND_AUDIT")

    quote = uploads(acme.anna, open_comment, filename="quote.txt")
    suspicion = uploads(acme.wanda, closed_comment, filename="suspicion.txt")

    def sees(person):
        comments = ok(person.get(f"/workflows/{invoice.workflow_id}/comments"))["items"]
        told = ok(person.get(f"{invoice.path}/history"))["events"]
        files = [event["facts"]["filename"] for event in told if event["type"] == "COMMENT_FILE_ATTACHED"]
        assert [name for comment in comments for name in names(comment)] == files
        return files

    assert (version(invoice, 1), invoice.read()) == before
    assert (sees(acme.sam), sees(acme.audrey)) == (["quote.txt"], ["quote.txt", "suspicion.txt"])
    assert quote.download(acme.sam).content == suspicion.download(acme.audrey).content == b"A receipt."
    for path in (suspicion.path, f"{suspicion.path}/link"):
        assert refusal(acme.sam.get(path)) == (404, "not-found")
    assert refusal(tries_to_upload(acme.sam, open_comment)) == (403, "not-your-comment")
    assert refusal(tries_to_upload(acme.sam, closed_comment)) == (404, "not-found")
    acme.anna.rejects(invoice)
    assert refusal(quote.tries_to_remove(acme.sam)) == (404, "not-found")
    assert len(kept(acme)) == 2


def test_an_employee_sees_the_files_of_their_approved_payslip_and_no_others(company):
    company.publishes(template(step("payroll", "hanna"), types=["PAYSLIP"]))
    payslip, someone_elses = with_file(company.pia, payslip_of("30000.00 SEK", "carl"))
    company.hanna.rejects(payslip)
    ok(someone_elses.tries_to_remove())
    own = uploads(company.pia, payslip, b"Sam's salary", "sam.txt")
    payslip.resubmit(employeeRef="E-sam")
    remark = uploads(company.hanna, comments_on(company.hanna, payslip))
    assert refusal(company.sam.get(own.path)) == (404, "not-found")

    company.hanna.approves(payslip)

    assert names(ok(company.sam.get(payslip.path))) == ["sam.txt"]
    assert own.download(company.sam).content == b"Sam's salary"
    assert "receipt.txt" not in company.sam.get(f"{payslip.path}/history").text
    assert refusal(company.sam.get(f"{payslip.path}/attachments", versionNo=1)) == (404, "not-found")
    for viewer, file in (
        (company.sam, someone_elses),
        (company.sam, remark),
        (company.carl, someone_elses),
        (company.wanda, own),
    ):
        assert refusal(viewer.get(f"{file.path}/link")) == (404, "not-found")
