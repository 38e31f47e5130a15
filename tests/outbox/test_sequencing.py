from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from uuid import UUID

import pytest

from app.audit import sequencing as ledger
from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import PLATFORM
from app.kernel.ids import new_id
from app.outbox.model import KAFKA, Delivery
from app.outbox.service import delivery, sequencing, subscriptions
from app.workers.sequencer import sequence_events
from tests.outbox.events import announce, feed, stream, submitted
from tests.support.company import Company
from tests.support.policies import standard_template
from tests.workers.running import drain


@pytest.fixture
def other(deployment):
    company = Company(deployment)
    company.publishes(standard_template())
    return company


def claim(db, destination=KAFKA, **options):
    return db.run(PLATFORM, lambda tx: delivery.claim(tx, destination, **options))


def test_audit_positions_are_gapless_though_one_commit_is_slow_and_one_is_undone(acme, db):
    meet = Barrier(2, timeout=60)

    def slowly(tx):
        audit.record(tx, audit.of_document(new_id()), None, [Fact("SLOW", "DOCUMENT")])
        tx.flush()
        meet.wait()
        meet.wait()

    def in_vain(tx):
        audit.record(tx, audit.of_document(new_id()), None, [Fact("UNDONE", "DOCUMENT")])
        tx.flush()
        raise LookupError

    with ThreadPoolExecutor(1) as pool:
        pool.submit(db.run, UUID(acme.id), slowly)
        meet.wait()
        with pytest.raises(LookupError):
            db.run(UUID(acme.id), in_vain)
        invoice = submitted(acme)
        drain(db)
        meet.wait()
    drain(db)

    entries = acme.rows("audit_events", "true order by sequence_no")
    assert [entry.sequence_no for entry in entries] == list(range(1, len(entries) + 1))
    assert entries[-1].action == "SLOW"
    assert entries[-1].arrival_no < entries[-2].arrival_no
    chain = [entry.chain_no for entry in entries if str(entry.subject_id) == invoice.id]
    assert len(chain) > 1
    assert chain == sorted(chain)


@pytest.mark.parametrize("module", [sequencing, ledger], ids=["events", "audit"])
def test_a_second_sequencer_passes_a_busy_tenant_by(acme, other, db, module):
    submitted(acme)
    submitted(other)

    def while_placing_one(tx):
        assert module.sequence(tx, 1) == 1
        return db.run(UUID(acme.id), module.sequence), db.run(UUID(other.id), module.sequence)

    same_tenant, other_tenant = db.run(UUID(acme.id), while_placing_one)

    assert same_tenant == 0
    assert other_tenant > 0
    assert db.run(PLATFORM, module.waiting_tenants) == [UUID(acme.id)]


def test_the_sequencer_does_not_wait_for_a_documents_lock(acme, db):
    submitted(acme)
    with acme.deployment.connect() as command, command.transaction():
        command.execute("select from documents for update")
        drain(db)

    assert feed(acme)["next"] == 2


def test_a_tenants_backlog_does_not_hold_up_anothers_sequencing(acme, other, db):
    announce(db, acme, submitted(acme), *[{}] * (2 * sequencing.BATCH))
    submitted(other)

    sequence_events(db)

    assert [len(each.rows("outbox_events", "position > 0")) for each in (acme, other)] == [sequencing.BATCH, 2]
    drain(db)
    events = acme.rows("outbox_events")
    assert [event.position for event in events] == [event.document_event_sequence for event in events]


def test_a_fault_in_one_tenant_does_not_stop_anothers_sequencing(acme, other, db):
    submitted(acme)
    submitted(other)
    acme.deployment.sql(f"alter table outbox_feeds add check (tenant_id <> '{acme.id}' or last_position = 0)")

    drain(db)

    assert (feed(acme)["next"], feed(other)["next"]) == (0, 2)


def test_a_tenants_older_backlog_gets_only_its_share_of_a_claim(acme, other, db):
    for _ in range(5):
        submitted(acme)
    drain(db)
    submitted(other)
    drain(db)

    assert sorted(str(each.tenant_id) for each in claim(db, streams=4)) == sorted([acme.id, acme.id, other.id])


def test_events_that_arrive_during_a_lease_wait_for_it_and_are_not_forgotten(acme, db):
    invoice = submitted(acme)
    drain(db)
    (held,) = claim(db)
    acme.anna.approves(invoice)
    drain(db)
    assert claim(db) == []

    db.run(PLATFORM, lambda tx: delivery.settle(tx, [Delivery(held, acknowledged=2)]))

    assert [event.sequence for event in claim(db)[0].events] == [3, 4]


def test_each_destination_has_a_stream_of_its_own(acme, db):
    invoice = submitted(acme)
    db.run(UUID(acme.id), lambda tx: subscriptions.subscribe(tx, "archive", paused=False))
    drain(db)

    (held,) = claim(db, "archive")
    db.run(PLATFORM, lambda tx: delivery.settle(tx, [Delivery(held, acknowledged=2)]))

    assert claim(db, "archive") == []
    assert stream(acme, invoice).sent_sequence == 0
    assert len(claim(db)) == 1


def test_a_held_feed_publishes_nothing_until_it_is_resumed(acme, db):
    invoice = submitted(acme)
    drain(db)
    acme.deployment.sql("update outbox_feeds set held = true, stream_epoch = 2")
    acme.anna.approves(invoice)
    drain(db)

    assert (feed(acme)["next"], claim(db)) == (2, [])
    assert acme.rows("audit_events", "sequence_no is null") == []

    acme.deployment.sql("update outbox_feeds set held = false")
    drain(db)
    assert feed(acme)["next"] == 4
    assert [b'"streamEpoch": 2' in event.body for event in claim(db)[0].events] == [True] * 4
