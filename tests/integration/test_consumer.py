"""The consumer of examples/, and the route with which it fills gaps."""

import os
import re
import subprocess
import sys
from uuid import uuid4

import pytest

from app.client import Client
from app.dev.demo.company import SLUG
from examples.consumer.sources import read_feed
from tests.outbox.events import approved, submitted
from tests.support.commands import ROOT
from tests.support.company import ok, refusal
from tests.support.policies import payslip_of, step, template
from tests.workers.running import drain


def when_idle(idle):
    return idle


def applied(consumer, document):
    rows = consumer.books.run("select sequence from applied where document_id = ? order by rowid", document.id)
    return [sequence for (sequence,) in rows]


def payables(consumer):
    return [document_id for (document_id,) in consumer.books.run("select document_id from payables")]


@pytest.fixture
def invoice(acme, db):
    invoice = approved(acme)
    drain(db)
    return invoice


def test_a_documents_events_are_the_feeds_once_they_are_published(acme, db):
    submitted(acme)
    invoice = approved(acme)
    path = f"/documents/{invoice.id}/events"
    assert ok(acme.erp.get(path, after=2)) == {"items": [], "next": 2, "streamEpoch": 1}
    drain(db)

    page = ok(acme.erp.get(path, after=2, limit=3))

    assert (page["items"], page["next"]) == (ok(acme.erp.get("/events", after=4, limit=3))["items"], 5)
    assert refusal(acme.anna.get(path)) == (403, "missing-role")
    assert refusal(acme.olle.get(path)) == (404, "not-found")


def test_a_payslips_events_need_no_clearance_and_its_draft_stays_hidden(acme, db):
    acme.publishes(template(step("payroll", "hanna"), key="payroll", types=["PAYSLIP"]))
    sent = acme.pia.submits(payslip_of("31000.00 SEK"))
    draft = ok(acme.pia.post("/documents", payslip_of("32000.00 SEK")), 201)
    drain(db)

    assert ok(acme.erp.get(f"/documents/{sent.id}/events"))["next"] == 2
    assert refusal(acme.erp.get(f"/documents/{draft['documentId']}/events")) == (404, "not-found")


def test_an_amended_approval_leaves_the_books(acme, db, invoice, consumer):
    read_feed(consumer, when_idle)
    assert payables(consumer) == [invoice.id]
    ok(acme.erp.post(f"{invoice.path}/amend", {"reason": "Wrong sum."}, etag=ok(acme.erp.get(invoice.path))["etag"]))
    drain(db)

    read_feed(consumer, when_idle)

    assert (payables(consumer), consumer.books.counts()) == ([], {"applied": 9})


def test_duplicates_gaps_old_sequences_and_rubbish_are_each_handled_and_counted(invoice, consumer):
    events = consumer.client.events().items
    impostor, foreign = (events[0].model_copy(update={name: uuid4()}) for name in ("event_id", "tenant_id"))

    consumer.take([events[0], events[0], events[7], events[4], impostor, foreign, b"\xff not JSON"], {})
    consumer.take(events, {})

    assert (applied(consumer, invoice), payables(consumer)) == ([1, 2, 3, 4, 5, 6, 7, 8], [invoice.id])
    assert consumer.books.counts() == {
        "applied": 8,
        "duplicates": 9,
        "ahead of their turn": 2,
        "gaps filled": 1,
        "quarantined": 2,
        "of other tenants": 1,
    }


def test_a_gap_that_cannot_be_filled_blocks_only_its_document(acme, db, invoice, consumer):
    other = submitted(acme)
    drain(db)
    events, working = consumer.client.events().items, consumer.client

    with Client(str(acme.http.base_url), acme.slug, "expired") as consumer.client:
        consumer.take(events[7:], {})
    assert (applied(consumer, invoice), applied(consumer, other), payables(consumer)) == ([], [1, 2], [])

    consumer.client = working
    consumer.take([], {})
    assert payables(consumer) == [invoice.id]


def test_an_effect_that_fails_leaves_no_trace_of_its_batch(invoice, consumer):
    consumer.books.run("create trigger jam before insert on payables begin select raise(abort, 'full'); end")
    with pytest.raises(Exception, match="full"):
        read_feed(consumer, when_idle)
    assert (applied(consumer, invoice), consumer.books.bookmark("feed")) == ([], None)

    consumer.books.run("drop trigger jam")
    read_feed(consumer, when_idle)
    assert consumer.books.counts() == {"applied": 8}


def test_after_a_restore_it_goes_back_to_the_last_shared_position(acme, invoice, consumer):
    read_feed(consumer, when_idle)
    acme.deployment.sql(
        "update outbox_feeds set stream_epoch = 2, epoch_resume_after = 5 where tenant_id = %s", acme.id
    )

    read_feed(consumer, when_idle)

    assert (consumer.books.counts(), consumer.books.bookmark("epoch")) == ({"applied": 8, "duplicates": 3}, 2)


def test_an_approval_that_is_given_again_after_a_restore_replaces_the_first(invoice, consumer):
    events = consumer.client.events().items
    later = events[-1].document.model_copy(update={"event_sequence": len(events) + 1})
    again = events[-1].model_copy(update={"event_id": uuid4(), "document": later, "stream_epoch": 2})

    consumer.take([*events, again], {})

    assert consumer.books.run("select approval_event_id from payables") == [(str(again.event_id),)]


def test_the_command_reads_the_feed_and_a_replay_changes_nothing(acme, invoice, tmp_path):
    command = [sys.executable, "-m", "examples.consumer", "--url", str(acme.http.base_url), "--tenant", acme.slug]
    command += ["--books", tmp_path / "books.sqlite", "--once", "--replay"]
    environment = os.environ | {"ATTESTARY_TOKEN": acme.deployment.token("erp")}

    said = [subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True).stdout for _ in "12"]

    assert [each.split() for each in said] == [["8", "applied"], ["8", "applied", "8", "duplicates"]]


def test_the_readme_names_the_tenant_that_dev_sets_up():
    assert set(re.findall(r"--tenant (\S+)", (ROOT / "examples/consumer/README.md").read_text())) == {SLUG}
