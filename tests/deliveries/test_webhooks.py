import base64
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from threading import Event

import pytest
import standardwebhooks
from structlog.testing import capture_logs

from app.downstream.webhooks import rules
from app.downstream.webhooks.errors import MOST_WEBHOOKS
from app.workers.dispatcher import LANES_PER_WEBHOOK
from tests.deliveries.office import LOOPBACK_ONLY, WITH_MAIL, anna_decides, invoice, workers
from tests.support.company import Company, ok, refusal
from tests.support.life import all_pages, faults
from tests.support.policies import claim_of
from tests.support.servers.receiver import receiving
from tests.support.stored import everything_of
from tests.workers.running import PATIENCE, eventually, worker_threads


@pytest.fixture
def acme(company):
    """An invoice has two events when submitted, and four once Anna has approved it."""
    anna_decides(company, types=["SUPPLIER_INVOICE", "EXPENSE_CLAIM"])
    return company


class Hook:
    def __init__(self, company, url, **more):
        self.erp, self.url = company.erp, url
        made = ok(self.erp.post("/webhooks", {"url": url, **more}), 201)
        self.path, self.secret, self.destination = f"/webhooks/{made['webhookId']}", made["secret"], made["destination"]

    def read(self):
        return ok(self.erp.get(self.path))

    def change(self, **fields):
        return ok(self.erp.put(self.path, {"url": self.url, **fields}, etag=self.read()["etag"]))

    def rotate(self, **body):
        return ok(self.erp.post(f"{self.path}/rotate-secret", body, etag=self.read()["etag"]))["secret"]

    def log(self, **params):
        return ok(self.erp.get(f"{self.path}/attempts", **params))["items"][::-1]


def failed(company, **params):
    return ok(company.erp.get("/failed-deliveries", **params))["items"]


def accepts(secret, request):
    try:
        return standardwebhooks.Webhook(secret).verify(request.body, request.headers)
    except standardwebhooks.WebhookVerificationError:
        return None


def test_the_standard_library_accepts_each_event_which_is_that_of_the_feed(acme, receiver, work):
    hook, document = Hook(acme, receiver.url + "?tenant=acme"), invoice(acme.erp)
    acme.anna.approves(document)

    work()

    verified = [accepts(hook.secret, request) for request in receiver.requests]
    assert [event | {"position": n} for n, event in enumerate(verified, 1)] == ok(acme.erp.get("/events"))["items"]
    assert [request.headers["webhook-id"] for request in receiver.requests] == [each["eventId"] for each in verified]
    assert {(each.path, each.headers["content-type"]) for each in receiver.requests} == {
        ("/hook?tenant=acme", "application/json")
    }
    assert [(each["eventSequence"], each["responseStatus"], each["errorCode"]) for each in hook.log()] == [
        (sequence, 204, None) for sequence in (1, 2, 3, 4)
    ]
    assert all_pages(acme.erp, f"{hook.path}/attempts", limit=3)[::-1] == hook.log()
    assert receiver.connections == 1


def test_scenario_12_an_event_that_is_always_refused_holds_only_its_document(acme, receiver, work, clock):
    hook, poisoned = Hook(acme, receiver.url), invoice(acme.erp)
    acme.anna.approves(poisoned)
    poison = acme.events(poisoned)[2]["eventId"]
    receiver.answer = lambda request: 500 if request.json["eventId"] == poison else 204
    clock.freeze()

    with capture_logs() as logs:
        for wait in rules.RETRIES:
            work()
            (waiting,) = failed(acme)
            assert (waiting["state"], waiting["dueAt"][:19]) == ("RETRYING", (clock() + wait).isoformat()[:19])
            clock.advance(seconds=wait.total_seconds())
        innocent = invoice(acme.erp)
        acme.anna.approves(innocent)
        work()
    clock.advance(days=3)
    work()

    assert receiver.sequences(innocent) == [1, 2, 3, 4]
    assert receiver.sequences(poisoned) == [1, 2, *[3] * 10]
    (parked,) = failed(acme, state="PARKED", destination=hook.destination)
    assert (parked["documentId"], parked["eventId"], parked["waitingEvents"]) == (poisoned.id, poison, 2)
    assert (parked["attemptCount"], parked["lastErrorCode"], hook.read()["parkedDocuments"]) == (10, "http-500", 1)
    assert failed(acme, state="RETRYING") == failed(acme, destination="kafka") == []
    assert [each["attemptNo"] for each in hook.log(outcome="failed", documentId=poisoned.id)] == [*range(1, 11)]
    assert [str(entry["event_id"]) for entry in logs if entry["event"] == "outbox_stream_parked"] == [poison]

    receiver.answer, receiver.requests[:] = lambda request: 200, []
    replay = {"destination": hook.destination, "documentId": poisoned.id}
    assert ok(acme.erp.post("/failed-deliveries/replay", replay | {"documentId": innocent.id})) == {"streams": 0}
    assert ok(acme.erp.post("/failed-deliveries/replay", replay)) == {"streams": 1}
    work()

    assert (receiver.sequences(poisoned), failed(acme)) == ([3, 4], [])
    assert len(acme.rows("audit_events", "action = 'DELIVERIES_REPLAYED'")) == 2


def test_a_plain_no_parks_at_the_third_attempt_and_again_after_a_vain_replay(acme, receiver, work, clock):
    receiver.answer = lambda request: 422
    Hook(acme, receiver.url), invoice(acme.erp), invoice(acme.erp)
    for _ in range(5):
        work()
        clock.advance(minutes=1)
    ok(acme.erp.post("/failed-deliveries/replay", {}))
    work()

    listed = all_pages(acme.wanda, "/failed-deliveries", limit=1)
    assert [(each["state"], each["attemptCount"]) for each in listed] == [("PARKED", 4)] * 2
    assert faults(acme.erp.post("/failed-deliveries/replay", {"destination": "kafak"})) == {
        ("/destination", "unknown-destination")
    }


def test_receivers_that_hang_delay_no_other_webhook_or_tenant(acme, receiver, db, deployment):
    other, released = Company(deployment, WITH_MAIL), Event()
    anna_decides(other)
    with receiving() as hanging:
        hanging.answer = lambda request: released.wait(PATIENCE) and 204
        stuck = [Hook(acme, hanging.url) for _ in range(3)]
        Hook(acme, receiver.url), Hook(other, receiver.url)
        earlier = [invoice(acme.erp) for _ in range(LANES_PER_WEBHOOK + 1)]
        running = workers(db, egress=replace(LOOPBACK_ONLY, timeout=PATIENCE))
        running.start()
        try:
            eventually(lambda: len(hanging.requests) == len(stuck) * LANES_PER_WEBHOOK)
            later = [invoice(acme.erp), invoice(other.erp)]

            eventually(lambda: all(receiver.sequences(each) == [1, 2] for each in (*earlier, *later)))

            assert len(hanging.requests) == len(stuck) * LANES_PER_WEBHOOK
            released.set()
            eventually(lambda: not any(hook.read()["waitingDocuments"] for hook in stuck))
        finally:
            released.set()
            running.stop()
    assert {tuple(sorted(hanging.sequences(each))) for each in earlier} == {(1, 1, 1, 2, 2, 2)}
    assert worker_threads() == []


def test_two_workers_keep_each_documents_order_at_a_receiver_that_often_fails(acme, receiver, db, monkeypatch):
    monkeypatch.setattr(rules, "RETRIES", (timedelta(milliseconds=1),) * 9)
    failed_once = set()

    def fail_every_other_event_once(request):
        is_new = request.json["document"]["eventSequence"] % 2 and request.json["eventId"] not in failed_once
        failed_once.add(request.json["eventId"])
        return 500 if is_new else 204

    receiver.answer = fail_every_other_event_once
    Hook(acme, receiver.url)
    both = [workers(db, egress=replace(LOOPBACK_ONLY, timeout=PATIENCE)) for _ in range(2)]
    with ExitStack() as stack:
        for each in both:
            each.start()
            stack.callback(each.stop)
        documents = [invoice(acme.erp) for _ in range(5)]
        for document in documents:
            ok(acme.anna.tries_to_approve(document.task_of("anna")))
        eventually(lambda: len(receiver.requests) >= 6 * len(documents))

    assert [receiver.sequences(each) for each in documents] == [[1, 1, 2, 3, 3, 4]] * len(documents)


def test_an_outage_is_probed_ever_more_seldom_whatever_the_backlog(acme, receiver, work, clock):
    receiver.answer = lambda request: 503
    hook, documents, now = Hook(acme, receiver.url), [invoice(acme.erp) for _ in range(6)], clock.freeze()

    work()
    assert (len(receiver.requests), hook.read()["waitingDocuments"]) == (4, 6)
    clock.advance(seconds=1)
    work()
    assert len(receiver.requests) == 5

    receiver.answer = lambda request: (429, {"Retry-After": "600"})
    clock.advance(seconds=2)
    work()
    assert hook.read()["restingUntil"][:19] == (now + timedelta(seconds=603)).isoformat()[:19]

    receiver.answer, receiver.requests[:] = lambda request: 204, []
    clock.advance(seconds=599)
    work()
    assert receiver.requests == []
    clock.advance(seconds=1)
    work()
    assert [receiver.sequences(each) for each in documents] == [[1, 2]] * 6


def test_a_receiver_that_is_gone_is_paused_and_misses_nothing(acme, receiver, work, clock):
    receiver.answer = lambda request: 410
    hook, document = Hook(acme, receiver.url), invoice(acme.erp)
    work()
    acme.anna.approves(document)
    clock.advance(days=2)
    work()
    assert (len(receiver.requests), hook.read()["paused"]) == (1, True)
    assert len(acme.rows("audit_events", "action = 'WEBHOOK_PAUSED'")) == 1

    with receiving() as moved:
        hook.change(url=moved.url)
        work()

    assert moved.sequences(document) == [1, 2, 3, 4]


def test_filters_choose_by_event_and_document_type(acme, receiver, work):
    Hook(acme, receiver.url + "/outcomes", eventTypes=["attestation.workflow.approved"])
    Hook(acme, receiver.url + "/claims", eventTypes=["attestation.workflow.*"], documentTypes=["EXPENSE_CLAIM"])
    acme.anna.approves(invoice(acme.erp))
    acme.erp.submits(claim_of("100.00 SEK"))

    work()

    assert sorted((each.path, each.json["eventType"].rpartition(".")[2]) for each in receiver.requests) == [
        ("/hook/claims", "step-activated"),
        ("/hook/claims", "submitted"),
        ("/hook/outcomes", "approved"),
    ]
    assert [each["waitingDocuments"] for each in all_pages(acme.erp, "/webhooks", limit=1)] == [0, 0]


def test_a_new_webhook_starts_at_the_present_and_can_be_sent_the_past(acme, receiver, work):
    first, second = invoice(acme.erp), invoice(acme.erp)
    work()
    hook = Hook(acme, receiver.url)
    acme.anna.approves(first)
    work()
    assert (receiver.sequences(first), receiver.sequences(second)) == ([3, 4], [])

    assert ok(acme.erp.post(f"{hook.path}/resend", {"after": 0, "documentId": first.id})) == {"documents": 1}
    work()
    assert ok(acme.erp.post(f"{hook.path}/resend", {"after": 3})) == {"documents": 2}
    work()

    assert (receiver.sequences(first), receiver.sequences(second)) == ([3, 4, 1, 2, 3, 4, 3, 4], [2])


def test_a_resend_or_a_deletion_during_a_request_has_the_last_word(acme, receiver, work, clock):
    hook, document = Hook(acme, receiver.url), invoice(acme.erp)

    def resend_during_the_second(request):
        if len(receiver.requests) == 2:
            ok(acme.erp.post(f"{hook.path}/resend", {"after": 0}))
        return 204

    receiver.answer = resend_during_the_second
    work()
    clock.advance(minutes=1)
    work()
    assert receiver.sequences(document) == [1, 2, 1, 2]

    deletion = {"etag": hook.read()["etag"], "key": "delete-once"}
    receiver.answer = lambda request: acme.erp.request("DELETE", hook.path, **deletion).status_code
    acme.anna.approves(document)
    work()
    invoice(acme.erp)
    work()

    # The receiver answered twice with the deletion's status, the second time as a replay.
    assert (len(receiver.requests), refusal(acme.erp.get(hook.path))) == (6, (404, "not-found"))
    assert acme.rows("outbox_streams", "destination = %s", hook.destination) == acme.rows("webhook_attempts") == []


def test_an_old_secret_signs_until_its_overlap_ends(acme, receiver, work, clock):
    hook = Hook(acme, receiver.url, eventTypes=["attestation.workflow.submitted"])

    def accepted_by(*secrets):
        invoice(acme.erp)
        work()
        return [bool(accepts(secret, receiver.requests[-1])) for secret in secrets]

    second = hook.rotate(overlapSeconds=120)
    assert accepted_by(hook.secret, second) == [True, True]
    clock.advance(seconds=120)
    assert accepted_by(hook.secret, second) == [False, True]
    assert accepted_by(second, hook.rotate(overlapSeconds=0)) == [False, True]


def test_a_secret_is_told_once_and_never_stored_in_the_clear(acme, receiver):
    body = {"url": receiver.url + "/token-of-the-receiver"}
    made, again = (ok(acme.erp.post("/webhooks", body, key="once"), 201) for _ in range(2))

    assert made == again
    assert "secret" not in ok(acme.erp.get(f"/webhooks/{made['webhookId']}"))
    stored, key = str(everything_of(acme)), made["secret"].removeprefix("whsec_")
    assert made["webhookId"] in stored
    for hidden in (key.encode(), base64.b64decode(key), b"token-of-the-receiver"):
        assert hidden.hex() not in stored
        assert hidden.decode("latin-1") not in stored


def test_a_secret_that_cannot_be_opened_is_a_visible_failure(acme, receiver, work):
    Hook(acme, receiver.url), invoice(acme.erp)
    acme.deployment.sql("update webhooks set sealed_secret = sealed_url where tenant_id = %s", acme.id)

    work()

    assert ([each["lastErrorCode"] for each in failed(acme)], receiver.requests) == (["cannot-decrypt"], [])


def test_a_held_feed_holds_webhooks_and_the_log_forgets(acme, receiver, work, clock):
    hook = Hook(acme, receiver.url, paused=True)
    document = invoice(acme.erp)
    work()
    acme.deployment.sql("update outbox_feeds set held = true")
    hook.change()
    work()
    assert receiver.requests == []

    acme.deployment.sql("update outbox_feeds set held = false where tenant_id = %s", acme.id)
    work()
    clock.advance(days=31)
    acme.anna.approves(document)
    work()

    assert (receiver.sequences(document), [each["eventSequence"] for each in hook.log()]) == ([1, 2, 3, 4], [3, 4])


def test_mistakes_are_named_all_at_once_and_the_number_is_bounded(acme, receiver):
    wrong = {
        "url": f"https://[::1]:{receiver.port}/hook",
        "eventTypes": ["attestation.workflow.aproved"],
        "documentTypes": ["INVOICE"],
        "paused": True,
    }
    answer = acme.erp.post("/webhooks", wrong)

    assert faults(answer) == {
        ("/url", "address-not-allowed"),
        ("/eventTypes", "unknown-event-type"),
        ("/documentTypes", "unknown-document-type"),
    }
    assert "Did you mean 'attestation.workflow.approved'?" in answer.text
    for _ in range(MOST_WEBHOOKS):
        Hook(acme, receiver.url)
    assert refusal(acme.erp.post("/webhooks", {"url": receiver.url})) == (409, "too-many-webhooks")
