"""The workers' own reconciliation."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier, Event

import pytest

from app.db.tx import PLATFORM
from app.operations.reconcile.checks import CHECKS
from app.operations.reconcile.results import totals
from app.operations.reconcile.rounds import Rounds
from app.wiring.settings import Settings
from app.wiring.upkeep import keeping_up
from tests.reconcile import faults
from tests.reconcile.operating import attached, work_off
from tests.support.company import Company
from tests.support.deployment import deployed

EVERY = timedelta(minutes=15)


@pytest.fixture(scope="module")
def few_tenants(postgres_url):
    with deployed(postgres_url) as deployment:
        yield deployment


@pytest.fixture
def deployment(few_tenants):
    yield few_tenants
    few_tenants.clock.reset()
    few_tenants.sql("truncate upkeep_rounds, reconciliation_results")


@pytest.fixture
def db(deployment):
    with deployment.database("worker") as db:
        yield db


def counts(company):
    return {row.check_name: row.findings for row in company.rows("reconciliation_results") if row.findings}


def test_three_workers_make_each_round_once_and_again_after_the_interval(acme, deployment, db):
    faults.failed_job(acme)
    faults.missing_blob(Company(deployment))
    together = Barrier(3)

    def worker(_):
        together.wait()
        return Rounds(db, deployment.folder, EVERY).run_due()

    with ThreadPoolExecutor(3) as pool:
        made = sum(pool.map(worker, range(3)))

    # The platform has one too.
    assert made == len(deployment.sql("select id from tenants")) + 1
    assert counts(acme) == {"failed-job": 1}
    found = {total.check: total for total in db.run(PLATFORM, totals, snapshot=True)}
    assert set(found) == set(CHECKS)
    assert (found["missing-blob"].findings, found["missing-blob"].unchecked) == (1, 0)
    assert acme.rows("upkeep_rounds")[0].pruned_at
    deployment.clock.advance(minutes=14)
    assert Rounds(db, deployment.folder, EVERY).run_due() == 0
    deployment.clock.advance(minutes=2)
    assert Rounds(db, deployment.folder, EVERY).run_due() == made


def test_a_thorough_check_rests_while_it_is_clean_and_keeps_its_count_through_an_outage(company, deployment, db):
    attached(company)
    blob = deployment.folder / company.rows("attachments")[0].object_key

    def after(storage=deployment.folder, **later):
        deployment.clock.advance(**later)
        work_off(deployment)
        Rounds(db, storage, EVERY).run_due()
        (row,) = company.rows("reconciliation_results", "check_name = 'missing-blob'")
        return row.findings, row.error_code

    assert after() == (0, None)
    blob.unlink()
    assert after(minutes=16) == (0, None)
    assert after(hours=6) == (1, None)
    assert after(deployment.folder / "unmounted", minutes=16) == (1, "storage-unavailable")
    blob.write_bytes(b"Back.")
    assert after(minutes=16) == (0, None)


def test_a_round_that_is_stopped_is_left_to_the_next_worker(company, deployment, db):
    class StopsAtOnce(Event):
        def is_set(self):
            stopped = super().is_set()
            self.set()
            return stopped

    Rounds(db, deployment.folder, EVERY, StopsAtOnce()).run_due()

    assert deployment.sql("select * from reconciliation_results") == []
    assert Rounds(db, deployment.folder, EVERY).run_due() == len(deployment.sql("select * from upkeep_rounds"))


def test_a_worker_makes_its_rounds_by_itself(acme, deployment, db):
    faults.lost_timer(acme)
    settings = Settings(storage_dir=deployment.folder, reconcile_seconds=1)

    with deployment.connect() as connection:
        connection.execute("""
            create function tell() returns trigger language plpgsql as 'begin notify found; return null; end';
            create trigger tell after insert on reconciliation_results for each row
                when (new.check_name = 'lost-timer' and new.findings > 0) execute function tell();
            listen found
        """)
        with keeping_up(db, settings):
            assert list(connection.notifies(timeout=60, stop_after=1))

    assert counts(acme) == {"lost-timer": 1}
