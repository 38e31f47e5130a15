from threading import Event

from structlog.testing import capture_logs

from app.workers.loop import Loop
from tests.support.policies import invoice_of
from tests.workers.running import PATIENCE, eventually, running, worker_threads


def lock_out(deployment):
    """To the workers, and to nobody else, the database is down."""
    login = f"{deployment.name}_worker"
    deployment.sql(f"alter role {login} nologin")
    deployment.sql("select pg_terminate_backend(pid) from pg_stat_activity where usename = %s", login)
    return lambda: deployment.sql(f"alter role {login} login")


def test_a_loop_outlives_an_error_and_does_not_log_its_message():
    stopping, steps = Event(), []

    def step():
        steps.append(len(steps))
        if len(steps) == 3:
            stopping.set()
        raise KeyError("marker-word")

    with capture_logs() as logs:
        loop = Loop("test", step, stopping)
        loop.start()
        assert loop.join(PATIENCE)

    assert [(entry["event"], entry["cause"]) for entry in logs] == [("worker_step_failed", "KeyError")] * 3
    assert "marker-word" not in str(logs)


def test_the_workers_carry_on_after_a_database_outage(acme, deployment):
    with deployment.database("worker", pool_timeout=0.2) as db, capture_logs() as logs, running(db):
        let_in = lock_out(deployment)
        eventually(lambda: {entry.get("loop") for entry in logs} >= {"event-sequencer", "audit-sequencer"})
        acme.erp.submits(invoice_of("100.00 SEK"))
        assert len(acme.rows("outbox_events", "position is null")) == 2

        let_in()

        eventually(lambda: not acme.rows("outbox_events", "position is null"))
        eventually(lambda: not acme.rows("audit_events", "sequence_no is null"))


def test_stopping_does_not_wait_for_a_database_that_is_down(deployment):
    lock_out(deployment)
    with deployment.database("worker", pool_timeout=3600) as db, capture_logs() as logs, running(db):
        eventually(lambda: "attestary-event-sequencer" in worker_threads())

    assert "worker_left_behind" in {entry["event"] for entry in logs}
    # Closing the pool frees them.
    eventually(lambda: not worker_threads())


def test_stopped_workers_can_be_started_again(acme, db):
    with running(db) as workers:
        workers.stop()
        assert worker_threads() == []
        acme.erp.submits(invoice_of("100.00 SEK"))
        workers.start()
        eventually(lambda: not acme.rows("outbox_events", "position is null"))
