"""Each figure moves when what it stands for happens, and only then."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace
from uuid import UUID

import pytest
from prometheus_client import generate_latest
from structlog.testing import capture_logs

from app.db import jobs
from app.db.tx import PLATFORM
from app.kernel.refusal import Invalid, Unavailable
from app.kernel.telemetry import metrics
from app.outbox.model import KAFKA, Delivery
from app.outbox.service import delivery as streams
from app.workers.census import Census
from app.workers.job_runner import JobRunner
from app.workers.sequencer import sequence_events
from tests.attachments.files import scanning_api, uploads, work
from tests.deliveries.office import anna_decides, invoice
from tests.outbox.events import announce
from tests.support.lifecycle import operator, overrides
from tests.support.monitoring import Scrape
from tests.support.policies import invoice_of
from tests.workers.running import eventually

HOUR, DAY = 3600, 86_400


def counted():
    return Scrape(generate_latest(metrics.REGISTRY).decode())


def gauges(db, census=None):
    census = census or Census(db, Event())
    for part in census.parts:
        census.refresh(part)
    return Scrape(generate_latest(census).decode())


@pytest.fixture
def acme(company, clock):
    """The only tenant that is active or has anything queued, at a time that stands still."""
    others = (
        "update tenants set status = 'SUSPENDED' where id <> %s",
        "update outbox_streams set sent_sequence = last_sequence, due_at = null, attempt_count = 0, parked_at = null"
        " where tenant_id <> %s",
        "delete from jobs where tenant_id <> %s",
    )
    while sequence_events(company.deployment.worker_db):
        pass
    for statement in others:
        company.deployment.sql(statement, company.id)
    clock.freeze()
    anna_decides(company, {"deadline": {"basis": "ACTIVATED_AT", "after": "P2D"}})
    return company


def test_an_event_ages_until_it_is_sent_or_parked(acme, db, clock):
    def oldest(destination):
        return gauges(db)("outbox_oldest_unpublished_seconds", destination=destination)

    invoice(acme.erp)
    clock.advance(seconds=40)
    invoice(acme.erp)
    assert oldest("feed") == 40
    sequence_events(db)
    assert (oldest("feed"), oldest("notifications"), oldest(KAFKA)) == (0, 40, None)

    db.run(PLATFORM, lambda tx: streams.register(tx, KAFKA))
    clock.advance(seconds=30)
    assert (oldest(KAFKA), gauges(db)("outbox_waiting_streams", destination=KAFKA)) == (70, 2)

    before, (first, second) = counted(), db.run(PLATFORM, lambda tx: streams.claim(tx, KAFKA))
    outcomes = [Delivery(first, acknowledged=2), Delivery(second, error_code="TooLarge", refused=True)]
    db.run(PLATFORM, lambda tx: streams.settle(tx, outcomes))

    def more(name, **labels):
        return counted()(name, destination=KAFKA, **labels) - (before(name, destination=KAFKA, **labels) or 0)

    assert (oldest(KAFKA), gauges(db)("outbox_failing_streams", destination=KAFKA, state="parked")) == (0, 1)
    assert [more("outbox_attempts_total", outcome=each) for each in ("sent", "failed", "parked")] == [1, 0, 1]
    assert more("outbox_publish_delay_seconds_sum") == pytest.approx(140)


def test_tasks_overrides_and_approvals_are_counted_while_they_wait(acme, db, clock):
    before = counted()
    waiting, approved, overridden = (invoice(acme.erp) for _ in range(3))
    acme.anna.approves(approved)
    clock.reset()
    assert overrides(operator(acme), overridden).is_success
    clock.advance(days=3)
    found = gauges(db)

    assert (found("tasks_actionable"), found("tasks_overdue")) == (1, 1)
    assert (found("overrides_unreviewed"), found("approvals_unacknowledged")) == (1, 2)
    for age in ("task_oldest", "override_oldest_unreviewed", "approval_oldest_unacknowledged"):
        assert found(f"{age}_seconds") == pytest.approx(3 * DAY, abs=HOUR)
    assert found("job_delay_seconds", kind="step-timer") == pytest.approx(DAY, abs=HOUR)
    for kind, count in {"submitted": 3, "approved": 2, "overridden": 1, "rejected": 0}.items():
        assert counted()("events_total", type=kind) == before("events_total", type=kind) + count

    acme.anna.rejects(waiting)
    assert (gauges(db)("tasks_actionable"), gauges(db)("task_oldest_seconds")) == (0, 0)


def test_a_hold_after_a_restore_is_no_stall(acme, db, deployment, clock):
    invoice(acme.erp)
    sequence_events(db)
    invoice(acme.erp)
    clock.advance(minutes=10)

    def figures():
        read = gauges(db)
        ages = (read("outbox_oldest_unpublished_seconds", destination=each) for each in ("feed", "notifications"))
        return read("outbox_held_feeds"), *ages

    hold, others = "update outbox_feeds set held = %s where tenant_id = %s", figures()[0]
    deployment.sql(hold, True, acme.id)
    assert figures() == (others + 1, 0, 0)
    deployment.sql(hold, False, acme.id)
    assert figures() == (others, 600, 600)


def test_an_event_that_does_not_commit_is_not_counted(acme, db):
    before = counted()("events_total", type="noted") or 0

    with pytest.raises(Invalid):
        announce(db, acme, SimpleNamespace(id=str(UUID(int=7))), {})
    announce(db, acme, invoice(acme.erp), {})

    assert counted()("events_total", type="noted") == before + 1


def test_a_file_ages_through_a_scanners_outage_and_is_counted_once_withheld(acme, db, deployment):
    before = counted()("scans_total", result="no-verdict")
    with scanning_api(deployment) as http:
        guarded = acme.through(http)
        uploads(guarded.erp, guarded.erp.drafts(invoice_of("100.00 SEK")))

    work(acme, minutes=20)

    assert counted()("scans_total", result="no-verdict") == before + 1
    assert (gauges(db)("scan_oldest_seconds"), gauges(db)("files_withheld")) == (1200, 0)
    deployment.sql("update attachments set scan_state = 'INFECTED' where tenant_id = %s", acme.id)
    assert gauges(db)("files_withheld", state="infected") == 1


def test_a_job_that_uses_up_its_attempts_is_counted_from_zero(acme, db, clock):
    runner = JobRunner(db, {"doomed": lambda db, job: 1 / 0})
    assert counted()("job_attempts_total", kind="doomed", outcome="failed") == 0
    db.run(UUID(acme.id), lambda tx: jobs.enqueue(tx, "doomed", {}))

    while runner.run_due():
        clock.advance(days=1)

    outcomes = [counted()("job_attempts_total", kind="doomed", outcome=each) for each in ("retried", "failed")]
    assert outcomes == [jobs.MAX_ATTEMPTS - 1, 1]


def test_a_lock_wait_and_a_full_pool_show(acme, db, deployment):
    def lock(tx):
        tx.lock("contested")
        tx.await_locks()

    def hold(tx):
        lock(tx)
        waiter = threads.submit(small.run, PLATFORM, lock)
        eventually(lambda: gauges(db)("db_lock_waits") == 1)
        assert counted()("db_pool_in_use") == before("db_pool_in_use") + 2
        with pytest.raises(Unavailable):
            small.run(UUID(acme.id), lock, wait=0.01)
        return waiter

    before = counted()
    with deployment.database("worker", pool_size=1) as small, ThreadPoolExecutor() as threads:
        assert counted()("db_pool_size") == before("db_pool_size") + 1
        db.run(PLATFORM, hold).result()

    assert counted()("db_failures_total", cause="PoolTimeout") == before("db_failures_total", cause="PoolTimeout") + 1
    assert [counted()(name) - before(name) for name in ("db_pool_in_use", "db_pool_size")] == [0, 0]
    assert gauges(db)("db_lock_waits") == 0


def test_the_census_is_kept_between_readings_and_through_an_outage(acme, deployment, clock):
    with deployment.database("worker") as db:
        census = Census(db, Event())
        first = gauges(db, census)
        invoice(acme.erp)
        assert gauges(db, census).text == first.text
    clock.advance(minutes=5)

    with capture_logs() as logs:
        assert gauges(db, census).text == first.text

    assert [entry["part"] for entry in logs if entry["event"] == "census_failed"] == ["queues", "tenants"]
    assert first("census_timestamp_seconds", part="queues") == pytest.approx(clock().timestamp() - 300, abs=1)
