import pytest
from structlog.testing import capture_logs

from app.db import jobs
from tests.attachments.files import comments_on, pdf, uploads, work
from tests.support import lifecycle
from tests.support.company import ok, refusal
from tests.support.policies import invoice_of, money, step, template
from tests.support.servers.clamav import EICAR, clamd_with

pytestmark = pytest.mark.slow
NEWLY_KNOWN = b"This turns out to be malware."


@pytest.fixture
def draft(guarded):
    return guarded.sam.drafts(invoice_of("100.00 SEK"))


@pytest.fixture(scope="module")
def updated():
    """A daemon with one more signature."""
    with clamd_with() as daemon:
        daemon.knows(NEWLY_KNOWN)
        daemon.restart()
        yield daemon.address


def submits_when_clean(draft, by=None):
    current = draft.read()
    body = {"documentVersionId": current["draftVersionId"], "whenClean": True}
    return (by or draft.reader).post(f"{draft.path}/submit", body, etag=current["etag"])


def result_of(person, accepted):
    return ok(person.get(f"/operations/{ok(accepted, 202)['operationId']}"))["result"]


def unroutable(company):
    return {
        item["documentId"]: item["refusal"]["code"] for item in ok(company.wanda.get("/unroutable-documents"))["items"]
    }


def found_infected_in_review(company, clamd, updated):
    invoice = company.sam.drafts(invoice_of("100.00 SEK"))
    file = uploads(company.sam, invoice, NEWLY_KNOWN)
    work(company, clamd)
    ok(invoice.tries_to_submit(), 201)
    assert file.rescan()["scanState"] == "CLEAN"
    return invoice, file, lambda: work(company, updated)


def test_a_file_is_neither_sealed_nor_served_until_it_has_passed(guarded, draft, clamd):
    file = uploads(guarded.sam, draft)
    send = {"json": {"documentVersionId": file.answer["draftVersionId"]}, "etag": file.answer["etag"], "key": "once"}

    early = guarded.sam.post(f"{draft.path}/submit", **send)
    assert (file.state, refusal(early), early.headers["retry-after"]) == ("PENDING", (409, "attachment-pending"), "2")
    assert refusal(guarded.sam.get(f"{file.path}/link")) == (409, "attachment-pending")

    work(guarded, clamd)

    assert (file.state, file.read()["scanEngineVersion"][:6]) == ("CLEAN", "ClamAV")
    assert file.download().content == b"A receipt."
    ok(guarded.sam.post(f"{draft.path}/submit", **send), 201)


@pytest.mark.parametrize(
    ("data", "state", "code"),
    [(EICAR, "INFECTED", "attachment-infected"), (pdf(password="x"), "QUARANTINED", "attachment-unscannable")],
    ids=["malware", "password"],
)
def test_a_file_that_fails_must_leave_the_draft(guarded, draft, clamd, data, state, code):
    uploads(guarded.sam, draft)
    file = uploads(guarded.sam, draft, data)
    work(guarded, clamd)

    refused = draft.tries_to_submit()

    assert (file.state, refusal(refused), refused.json()["attachmentIds"]) == (state, (422, code), [file.id])
    assert refusal(guarded.sam.get(f"{file.path}/link")) == refusal(submits_when_clean(draft)) == (422, code)
    ok(file.tries_to_remove())
    ok(draft.tries_to_submit(), 201)
    guarded.anna.approves(draft)


def test_a_file_on_a_comment_is_scanned_and_blocks_nothing(guarded, clamd):
    invoice = guarded.sam.submits(invoice_of("100.00 SEK"))
    file = uploads(guarded.anna, comments_on(guarded.anna, invoice), EICAR)
    assert refusal(guarded.sam.get(f"{file.path}/link")) == (409, "attachment-pending")

    work(guarded, clamd)

    assert refusal(guarded.sam.get(f"{file.path}/link")) == (422, "attachment-infected")
    guarded.anna.approves(invoice)


def test_scans_outlast_an_outage_of_any_length_and_resume_by_themselves(guarded, draft):
    with clamd_with() as daemon:
        file, accepted = uploads(guarded.sam, draft), submits_when_clean(draft)
        daemon.kill()
        with capture_logs() as logs:
            for _ in range(jobs.MAX_ATTEMPTS + 2):
                work(guarded, daemon.address, hours=1)

        assert (file.state, file.read()["scanDelay"], draft.state) == ("PENDING", "scanner-unreachable", "DRAFT")
        assert sum(entry["event"] == "scan_delayed" for entry in logs) == jobs.MAX_ATTEMPTS + 2

        daemon.start()
        work(guarded, daemon.address, minutes=1)
        work(guarded, daemon.address, minutes=1)

    assert (file.state, file.read()["scanDelay"]) == ("CLEAN", None)
    assert result_of(guarded.sam, accepted) == {"outcome": "SUBMITTED", "workflowId": draft.workflow_id}


def test_a_worker_without_a_scanner_passes_nothing(guarded, draft):
    file = uploads(guarded.sam, draft)

    work(guarded, None)

    assert (file.state, file.read()["scanDelay"]) == ("PENDING", "no-scanner")


def test_a_blob_that_was_swapped_is_not_what_gets_scanned(guarded, draft, clamd):
    file = uploads(guarded.sam, draft, EICAR)
    blob = guarded.deployment.folder / file.key

    sound = blob.read_bytes()
    blob.write_bytes(b"x" * len(EICAR))
    work(guarded, clamd)
    assert (file.state, refusal(draft.tries_to_submit())) == ("ERROR", (409, "attachment-pending"))

    blob.write_bytes(sound)
    work(guarded, clamd, minutes=1)
    assert file.state == "INFECTED"


def test_files_from_before_there_was_a_scanner_are_scanned_once_there_is_one(acme, draft, clamd):
    file = uploads(acme.sam, draft, EICAR)
    assert refusal(acme.sam.post(f"{file.path}/rescan")) == (409, "no-scanner")

    ok(draft.tries_to_submit(acme.sam), 201)
    work(acme, None, days=30)
    assert (file.state, file.read()["scanDelay"]) == ("NOT_SCANNED", None)

    work(acme, clamd)

    assert (file.state, list(lifecycle.blocked(acme.wanda))) == ("INFECTED", [draft.workflow_id])


def test_nothing_approves_a_run_whose_file_is_later_found_infected(guarded, clamd, updated):
    invoice, file, scan = found_infected_in_review(guarded, clamd, updated)
    otto, task, link = lifecycle.operator(guarded), guarded.anna.task_for(invoice), file.link()["url"]
    emergency, tags = lifecycle.override_request(otto, invoice), (invoice.read()["etag"], invoice.workflow["etag"])

    scan()

    assert (invoice.read()["etag"], invoice.workflow["etag"]) == tags
    for attempt in (
        guarded.anna.tries_to_approve(task),
        lifecycle.on_run(otto, invoice, "override-approval", **emergency),
        lifecycle.on_run(guarded.wanda, invoice, "migrate", reason="New policy."),
    ):
        assert refusal(attempt) == (409, "unsafe-attachment")
    assert refusal(guarded.http.get(link)) == (422, "attachment-infected")
    listed = lifecycle.blocked(guarded.wanda)[invoice.workflow_id]
    assert (listed["reason"], [each["action"] for each in listed["remedies"]]) == (
        "UNSAFE_FILE",
        ["WITHDRAW", "CANCEL"],
    )
    assert [event["facts"]["scanState"] for event in lifecycle.happenings(invoice, "FILE_SCANNED")] == ["INFECTED"]

    guarded.anna.rejects(invoice)
    ok(invoice.tries_to_edit())
    assert refusal(invoice.tries_to_submit()) == (422, "attachment-infected")
    ok(file.tries_to_remove())
    ok(invoice.tries_to_submit(), 201)
    guarded.anna.approves(invoice)
    assert lifecycle.blocked(guarded.wanda) == {}


def test_a_false_alarm_is_lifted_by_a_scan_and_not_by_asking_for_one(guarded, clamd, updated):
    invoice, file, scan = found_infected_in_review(guarded, clamd, updated)
    scan()

    file.rescan()
    work(guarded, None)
    assert (file.state, list(lifecycle.blocked(guarded.wanda))) == ("INFECTED", [invoice.workflow_id])

    work(guarded, clamd, minutes=1)
    guarded.anna.approves(invoice)


def test_no_deadline_approves_past_malware(guarded, clamd, updated):
    on_timeout = step("only", "anna", escalation=[{"after": "PT4H", "action": "APPROVE"}])
    cap = {"maximumAmount": money("500.00 SEK")}
    guarded.publishes(template(on_timeout, priority=900, autoApprove=cap))
    invoice, _, scan = found_infected_in_review(guarded, clamd, updated)
    sound = guarded.sam.submits(invoice_of("100.00 SEK"))
    scan()

    guarded.deployment.clock.advance(hours=5)
    lifecycle.run_timers(guarded.deployment)

    assert (invoice.state, sound.state) == ("IN_REVIEW", "APPROVED")
    assert [event["facts"]["reason"] for event in lifecycle.happenings(invoice, "ESCALATION_FAILED")] == ["UNSAFE_FILE"]


def test_submit_when_clean_submits_once_as_its_requester(guarded, draft, clamd):
    uploads(guarded.sam, draft)
    first, second = submits_when_clean(draft), submits_when_clean(draft, guarded.erp)
    assert first.headers["location"].endswith(f"/operations/{first.json()['operationId']}")
    assert result_of(guarded.sam, first) is None

    work(guarded, clamd)
    work(guarded, clamd, minutes=1)

    (run,) = guarded.rows("workflow_instances")
    results = {guarded.sam.id: result_of(guarded.sam, first), guarded.erp.id: result_of(guarded.erp, second)}
    assert results.pop(str(run.submitted_by_membership_id)) == {"outcome": "SUBMITTED", "workflowId": str(run.id)}
    assert list(results.values()) == [{"outcome": "REFUSED", "code": "already-submitted"}]
    assert (draft.waiting_for, unroutable(guarded)) == (["anna"], {})


def test_submit_when_clean_with_nothing_to_wait_for_is_a_plain_submission(draft):
    assert ok(submits_when_clean(draft), 201)["workflowId"] == draft.workflow_id


@pytest.mark.parametrize(
    ("data", "meanwhile", "code"),
    [
        (EICAR, lambda company, draft: None, "attachment-infected"),
        (b"Fine.", lambda company, draft: ok(draft.tries_to_edit(grossAmount="9000.00")), "draft-changed"),
        (b"Fine.", lambda company, draft: uploads(company.wanda, draft), "draft-changed"),
        (b"Fine.", lambda company, draft: company.changes("sam", roles=[]), "submitter-gone"),
        (b"Fine.", lambda company, draft: company.changes("sam", status="SUSPENDED"), "submitter-gone"),
        (b"Fine.", lambda company, draft: company.changes("anna", roles=[]), "no-eligible-approver"),
    ],
    ids=["malware", "edited", "another file", "role lost", "suspended", "no approver"],
)
def test_a_submission_that_cannot_go_ahead_lands_in_the_unroutable_list(guarded, draft, clamd, data, meanwhile, code):
    uploads(guarded.sam, draft, data)
    ok(submits_when_clean(draft), 202)

    meanwhile(guarded, draft)
    work(guarded, clamd)
    work(guarded, clamd, minutes=1)

    assert (unroutable(guarded), guarded.rows("workflow_instances")) == ({draft.id: code}, [])
    assert [row.result for row in guarded.rows("operations")] == [{"outcome": "REFUSED", "code": code}]


@pytest.mark.parametrize("cancelled", ["operation", "document"])
def test_a_waiting_submission_can_be_called_off(guarded, draft, clamd, cancelled):
    guarded.changes("sam", roles=[{"roleKey": "submitter", "legalEntityRef": "entity-se"}])
    sam = guarded.sam.with_token("read", "submit")
    uploads(sam, draft)
    path = f"/operations/{ok(submits_when_clean(draft, sam), 202)['operationId']}"

    answer = sam.post(f"{path}/cancel") if cancelled == "operation" else lifecycle.on_document(sam, draft, "cancel")
    work(guarded, clamd)
    work(guarded, clamd, minutes=1)

    assert answer.is_success, answer.text
    assert ok(sam.get(path))["finishedAt"] is not None
    assert (unroutable(guarded), guarded.rows("workflow_instances")) == ({}, [])
