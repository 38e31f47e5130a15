from app.wiring.retention import eraser_faults, erasing
from app.wiring.settings import Settings
from app.workers.job_runner import JobRunner
from tests.support.company import ok
from tests.support.deployment import MASTER_KEY
from tests.support.policies import invoice_of
from tests.support.retention import starts, years_pass


def test_only_a_worker_with_the_erasers_login_carries_out_an_erasure(shop, deployment):
    shop.erp.drafts(invoice_of("1.00 SEK"))
    years_pass(shop)
    path = starts(shop.rita)

    def state_after_work(eraser):
        settings = Settings(master_keys=MASTER_KEY, storage_dir=deployment.folder, eraser_database_url=eraser)
        with erasing(settings) as handlers, deployment.database("worker") as db:
            runner = JobRunner(db, handlers)
            while runner.run_due():
                pass
        return ok(shop.rita.get(path))["state"]

    assert [state_after_work(each) for each in (None, deployment.url("eraser"))] == ["UNDER_WAY", "COMPLETED"]


def test_another_login_in_the_erasers_place_is_refused_by_name(deployment):
    (fault,) = eraser_faults(Settings(eraser_database_url=deployment.url("worker")))

    assert fault.startswith("ATTESTARY_ERASER_DATABASE_URL: ")
    assert "only a member of attestary_eraser" in fault
