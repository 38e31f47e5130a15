from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from app.api.routes.events import FeedPage
from tests.outbox.events import approved, backlog, feed, submitted
from tests.support.company import Company, ok, refusal
from tests.support.policies import standard_template
from tests.workers.running import drain, eventually, running


def test_the_feed_tells_an_approval_in_order(acme, db):
    invoice = approved(acme)
    drain(db)

    page = feed(acme)

    assert [item["eventType"].removeprefix("attestation.workflow.") for item in page["items"]] == [
        "submitted",
        *["step-activated", "task-decided"] * 3,
        "approved",
    ]
    assert page == {
        "items": [event | {"position": n, "streamEpoch": 1} for n, event in enumerate(acme.events(invoice), 1)],
        "next": 8,
        "streamEpoch": 1,
    }
    assert FeedPage.model_validate(page).model_dump(mode="json") == page


def test_a_reader_pages_to_the_end_and_stays_there(acme, db):
    approved(acme)
    drain(db)

    pages = [feed(acme, after=after, limit=5) for after in (0, 5, 8, 2**63 - 1)]

    assert [[item["position"] for item in page["items"]] for page in pages] == [[1, 2, 3, 4, 5], [6, 7, 8], [], []]
    assert [page["next"] for page in pages] == [5, 8, 8, 2**63 - 1]


def test_each_tenant_has_a_feed_of_its_own(acme, db):
    other = Company(acme.deployment)
    other.publishes(standard_template())
    ours, theirs = submitted(acme), submitted(other)
    drain(db)

    for company, invoice in ((acme, ours), (other, theirs)):
        found = [(item["position"], item["document"]["id"]) for item in feed(company)["items"]]
        assert found == [(1, invoice.id), (2, invoice.id)]


def test_the_feed_needs_its_scope_and_the_role_for_the_whole_tenant(company):
    company.hires("local", roles=[{"roleKey": "integration", "legalEntityRef": "entity-se"}])

    assert refusal(company.audrey.get("/events")) == (403, "missing-role")
    assert refusal(company.local.get("/events")) == (403, "missing-role")
    assert company.erp.with_token("read").get("/events").status_code == 403
    assert ok(company.erp.with_token("integrate").get("/events")) == {"items": [], "next": 0, "streamEpoch": 1}


def test_a_bad_parameter_is_named(company):
    wrong = [("after", -1), ("after", 2**63), ("after", "x"), ("limit", 0), ("limit", 201), ("epoch", "x"), ("from", 1)]
    for name, value in wrong:
        answer = company.erp.get("/events", **{name: value})
        assert answer.status_code in (400, 422)
        assert name in answer.json()["errors"][0]["pointer"]


@pytest.mark.parametrize(("epoch", "after", "resume_after"), [(2, 8, 5), (2, 3, 3), (1, 8, 0), (4, 8, 0)])
def test_after_a_restore_a_reader_is_sent_back_to_what_both_epochs_share(acme, db, epoch, after, resume_after):
    approved(acme)
    drain(db)
    acme.deployment.sql("update outbox_feeds set stream_epoch = 3, epoch_resume_after = 5")

    answer = acme.erp.get("/events", after=after, epoch=epoch)

    assert refusal(answer) == (409, "epoch-changed")
    assert (answer.json()["resumeAfter"], answer.json()["streamEpoch"]) == (resume_after, 3)
    resumed = feed(acme, after=resume_after, epoch=3)["items"][0]
    assert (resumed["position"], resumed["streamEpoch"]) == (resume_after + 1, 3)


def test_without_kafka_an_event_is_published_when_it_reaches_the_feed(acme, db):
    submitted(acme)
    assert len(backlog(acme)) == 2

    drain(db)

    assert backlog(acme) == []


def test_scenario_8_a_reader_misses_nothing_though_one_commit_is_slow(acme, db):
    invoices = [submitted(acme) for _ in range(20)]
    tasks = {item["document"]["id"]: item for item in acme.anna.inbox()}
    slow, others = invoices[0], invoices[1:]
    # The slow approval has written all its rows, and so has the lowest arrival numbers, when its commit stalls.
    acme.deployment.sql(f"""
        create function stall() returns trigger language plpgsql as
            'begin perform pg_advisory_xact_lock_shared(8); return null; end';
        create constraint trigger stall after insert on outbox_events initially deferred for each row
            when (new.document_id = '{slow.id}') execute function stall()
    """)
    read, together = [], Barrier(len(others))

    def has_read(count):
        read.extend(feed(acme, after=read[-1]["position"] if read else 0, limit=7)["items"])
        return len(read) >= count

    def approve(invoice):
        if invoice is not slow:
            together.wait(60)
        ok(acme.anna.tries_to_approve(tasks[invoice.id]))

    with running(db), running(db), ThreadPoolExecutor(20) as writers, acme.deployment.connect() as gate:
        gate.execute("select pg_advisory_lock(8)")
        approvals = [writers.submit(approve, slow)]
        eventually(lambda: gate.execute("select from pg_locks where objid = 8 and not granted").rowcount)
        approvals += [writers.submit(approve, invoice) for invoice in others]
        eventually(lambda: has_read(78))
        assert not approvals[0].done()

        gate.execute("select pg_advisory_unlock(8)")
        for approval in approvals:
            approval.result()
        eventually(lambda: has_read(80))

    assert [item["position"] for item in read] == list(range(1, 81))
    assert [item["document"]["id"] for item in read[-2:]] == [slow.id, slow.id]
    for invoice in invoices:
        told = [item["eventId"] for item in read if item["document"]["id"] == invoice.id]
        assert told == [event["eventId"] for event in acme.events(invoice)]
