from datetime import timedelta
from threading import Event, Semaphore
from uuid import UUID

import pytest
from structlog.testing import capture_logs

from app.audit import service as audit
from app.audit.model import Fact
from app.db import jobs
from app.db.tx import PLATFORM
from app.kernel.ids import new_id
from app.workers.job_runner import LONGEST_RUN, THREADS_PER_KIND, JobRunner
from tests.workers.running import PATIENCE, drain, eventually, running, worker_threads

LEASE = jobs.LEASE.total_seconds()


@pytest.fixture
def command(company):
    """Runs a function of a transaction as the API would."""
    with company.deployment.database() as db:
        yield lambda work: db.run(UUID(company.id), work)


@pytest.fixture
def enqueue(command):
    return lambda kind, payload=None, **options: command(lambda tx: jobs.enqueue(tx, kind, payload or {}, **options))


def ring(db, job):
    """A handler whose effect is an audit entry. Nothing but the lease keeps it from being made twice."""

    def work(tx):
        audit.record(tx, audit.of_document(new_id()), None, [Fact("RANG", "JOB", job.id)])
        tx.flush()
        jobs.complete(tx, job)

    db.run(job.tenant_id, work)


def rung(company):
    return sorted(entry.target_id for entry in company.rows("audit_events", "action = 'RANG'"))


def claim(db, kind="bell"):
    return db.run(PLATFORM, lambda tx: jobs.claim(tx, {kind: 10}))


def the_job(company):
    (job,) = company.rows("jobs")
    return job


def test_each_job_fires_once_across_workers(company, db, command):
    ids = command(lambda tx: [jobs.enqueue(tx, "bell", {}) for _ in range(60)])

    with running(db, bell=ring), running(db, bell=ring), running(db, bell=ring):
        eventually(lambda: not company.rows("jobs", "state = 'WAITING'"))

    assert rung(company) == sorted(ids)
    assert {(job.state, job.attempt_count) for job in company.rows("jobs")} == {("DONE", 1)}
    assert worker_threads() == []


def test_a_job_waits_for_its_time_and_for_a_worker_that_knows_its_kind(company, db, enqueue, clock):
    job_id = enqueue("bell", {"tone": "high"}, due_at=clock() + timedelta(hours=1))
    seen = []

    drain(db, bell=ring)
    clock.advance(hours=1)
    drain(db, whistle=ring)
    assert the_job(company).attempt_count == 0

    drain(db, bell=lambda db, job: seen.append((job.id, str(job.tenant_id), job.kind, job.payload, job.attempt_count)))
    assert seen == [(job_id, company.id, "bell", {"tone": "high"}, 1)]
    assert the_job(company).state == "DONE"


def test_the_effect_of_a_worker_whose_lease_was_taken_over_is_undone(company, db, enqueue, clock):
    job_id = enqueue("bell")
    (stalled,) = claim(db)
    assert claim(db) == []
    clock.advance(seconds=LEASE)
    (successor,) = claim(db)

    with pytest.raises(jobs.LeaseLost):
        ring(db, stalled)
    with pytest.raises(jobs.LeaseLost):
        db.run(stalled.tenant_id, lambda tx: jobs.postpone(tx, stalled, tx.now))
    assert rung(company) == []

    ring(db, successor)
    assert rung(company) == [job_id]


def test_a_failing_job_is_retried_ever_later_and_then_given_up(company, db, enqueue, clock):
    clock.freeze()
    enqueue("bell", {"note": "marker-word"})
    waits = []

    def cracked(db, job):
        raise ValueError(job.payload)

    with capture_logs() as logs:
        drain(db, bell=cracked)
        while the_job(company).state == "WAITING":
            waits.append((the_job(company).due_at - clock()).total_seconds())
            clock.advance(seconds=waits[-1])
            drain(db, bell=cracked)

    assert waits == [5, 10, 20, 40, 80, 160, 320, 640, 1280]
    job = the_job(company)
    assert (job.state, job.attempt_count, job.last_error_code) == ("FAILED", 10, "ValueError")
    assert logs[-1]["event"] == "job_failed"
    assert "marker-word" not in str(logs)


def test_a_retry_can_succeed(company, db, enqueue, clock):
    job_id = enqueue("bell")

    drain(db, bell=lambda db, job: 1 / 0)
    clock.advance(seconds=5)
    drain(db, bell=ring)

    assert (rung(company), the_job(company).state, the_job(company).attempt_count) == ([job_id], "DONE", 2)


def test_a_job_that_keeps_killing_its_worker_is_given_up(company, db, enqueue, clock):
    enqueue("bell")
    for _ in range(jobs.MAX_ATTEMPTS):
        assert len(claim(db)) == 1
        clock.advance(seconds=LEASE)

    assert claim(db) == []
    assert (the_job(company).state, the_job(company).last_error_code) == ("FAILED", "lease-expired")


def test_work_in_slices_never_runs_out_of_attempts(company, db, enqueue):
    enqueue("export", {"page": 1})
    pages = []

    def export(db, job):
        pages.append(page := job.payload["page"])
        if page < 25:
            db.run(job.tenant_id, lambda tx: jobs.postpone(tx, job, tx.now, {"page": page + 1}))

    drain(db, export=export)

    assert (pages, the_job(company).state) == (list(range(1, 26)), "DONE")


def test_a_dedupe_key_names_one_job_even_after_it_is_done(company, db, enqueue):
    first = enqueue("bell", {"n": 1}, dedupe_key="noon")
    assert enqueue("bell", {"n": 2}, dedupe_key="noon") == first
    drain(db, bell=ring)
    assert enqueue("bell", {"n": 3}, dedupe_key="noon") == first
    drain(db, bell=ring)

    assert (rung(company), the_job(company).payload) == ([first], {"n": 1})
    assert enqueue("whistle", dedupe_key="noon") != first


def test_a_cancelled_job_has_no_effect_until_it_is_queued_again(company, db, enqueue, command):
    job_id = enqueue("bell", dedupe_key="noon")
    (under_way,) = claim(db)

    command(lambda tx: jobs.cancel(tx, "bell", "noon"))

    with pytest.raises(jobs.LeaseLost):
        ring(db, under_way)
    assert (rung(company), the_job(company).state) == ([], "CANCELLED")

    enqueue("bell", {"again": True}, dedupe_key="noon")
    drain(db, bell=ring)
    assert (rung(company), the_job(company).payload) == ([job_id], {"again": True})


def test_long_jobs_do_not_hold_up_short_ones(company, db, enqueue):
    started, release = Semaphore(0), Event()
    for _ in range(THREADS_PER_KIND + 2):
        enqueue("export")

    def export(db, job):
        started.release()
        release.wait(PATIENCE)

    with running(db, export=export, bell=ring):
        assert all(started.acquire(timeout=PATIENCE) for _ in range(THREADS_PER_KIND))
        job_id = enqueue("bell")
        assert eventually(lambda: rung(company)) == [job_id]
        assert len(company.rows("jobs", "kind = 'export' and claim_id is not null")) == THREADS_PER_KIND
        release.set()
        eventually(lambda: not company.rows("jobs", "state <> 'DONE'"))


def test_a_running_jobs_lease_is_renewed_until_it_is_taken_to_hang(db, enqueue, clock):
    clock.freeze()
    enqueue("export")
    release = Event()
    runner = JobRunner(db, {"export": lambda db, job: release.wait(PATIENCE)})
    assert runner.step()

    for _ in range(5):
        clock.advance(seconds=LEASE / 2)
        assert claim(db, "export") == []
        assert not runner.step()

    clock.advance(seconds=LONGEST_RUN.total_seconds())
    assert runner.step()
    release.set()
    runner.wait_for_running()
