"""Who sees a back-test, and how it runs as an operation."""

from functools import partial

import pytest

from app.analysis.service import backtest
from app.db import jobs
from app.db.tx import PLATFORM
from app.queries import past_runs
from tests.support.company import ok, refusal
from tests.support.life import Backtest, recorded, work_off
from tests.support.policies import invoice_of, payslip_of, step, template
from tests.support.races import race, table_lock

TYPES = ["SUPPLIER_INVOICE", "PAYSLIP"]


@pytest.fixture
def draft(company):
    """It adds a step to every document."""
    company.changes("bo", clearances=["PAYROLL"])
    company.publishes(template(step("review", "hanna"), types=TYPES))
    return company.drafts_template(template(step("review", "hanna"), step("more", "bo"), types=TYPES))


@pytest.fixture
def worker(deployment):
    with deployment.database("worker") as db:
        yield db


def claim(worker, company):
    claimed = worker.run(PLATFORM, lambda tx: jobs.claim(tx, {backtest.KIND: 100}))
    return next((job for job in claimed if str(job.tenant_id) == company.id), None)


def invoices(company, count):
    return [company.erp.submits(invoice_of(f"{number + 1}.00 SEK")).id for number in range(count)]


def erase(company, document):
    company.deployment.sql(
        "update contents set body = null, erased_at = now() where tenant_id = %s and document_id = %s",
        company.id,
        document.id,
    )


def test_references_and_amounts_are_shown_only_for_documents_the_reader_sees(company, draft):
    company.changes("paula", roles=["policy-editor", "submitter"])
    own = company.paula.submits(invoice_of("7654.32 SEK", displayRef="F-own"))
    others = company.erp.submits(invoice_of("8765.43 SEK", displayRef="F-other"))
    test = Backtest(company.paula, draft).run()

    shown = test.changes[own.id]["document"]
    assert (shown["displayRef"], shown["grossAmount"]) == ("F-own", {"value": "7654.32", "currency": "SEK"})
    assert (test.changes[others.id]["document"], test.changes[others.id]["stepsAdded"]) == (None, ["more"])
    stored = str(company.rows("backtest_changes") + company.rows("operations") + company.rows("jobs"))
    assert not [text for text in ("7654.32", "8765.43", "F-own", "F-other", "Hanna", "nordkabel") if text in stored]

    company.changes("paula", roles=["policy-editor", "auditor"])
    assert test.changes[others.id]["document"]["displayRef"] == "F-other"


def test_restricted_documents_are_in_no_count_or_list_without_the_clearance(company, draft):
    (invoice,) = invoices(company, 1)
    payslip = company.pia.submits(payslip_of("41000.00 SEK"))
    company.changes("petra", clearances=["PAYROLL"])

    uncleared, cleared = Backtest(company.paula, draft).run(), Backtest(company.petra, draft).run()

    assert (uncleared.operation["progress"], list(uncleared.changes)) == ({"done": 1, "total": 1}, [invoice])
    assert Backtest(company.paula, draft, documentType="PAYSLIP").run().totals["compared"] == 0
    assert (cleared.totals["compared"], cleared.changes[payslip.id]["document"]) == (2, None)
    assert recorded(company, "RESTRICTED_READ").count({"shown": "BACKTEST"}) == 1


def test_losing_a_clearance_closes_the_backtests_that_drew_on_it(company, draft):
    company.pia.submits(payslip_of("41000.00 SEK"))
    company.changes("paula", clearances=["PAYROLL"])
    everything = Backtest(company.paula, draft).run()
    only_invoices = Backtest(company.paula, draft, documentType="SUPPLIER_INVOICE").run()

    company.changes("paula", clearances=[])

    for path in (everything.path, everything.changes_path):
        assert refusal(company.paula.get(path)) == (403, "clearance-lost")
    assert only_invoices.totals["compared"] == 0


def test_only_its_requester_reaches_it_and_only_with_a_policy_role(company, draft):
    test = Backtest(company.paula, draft)

    for other in (company.petra, company.admin, company.audrey):
        for response in (other.get(test.path), other.get(test.changes_path), other.post(f"{test.path}/cancel")):
            assert refusal(response) == (404, "not-found")
    assert recorded(company, "BACKTEST_REQUESTED") == [{"drafts": [{"templateKey": "policy", "versionNo": 2}]}]
    company.changes("paula", roles=[])
    assert refusal(company.paula.get(test.path)) == (403, "missing-role")


def test_erased_documents_are_skipped_and_leave_the_list(company, draft):
    early, late = (company.erp.submits(invoice_of(amount)) for amount in ("1.00 SEK", "2.00 SEK"))
    erase(company, early)
    test = Backtest(company.paula, draft).run()
    assert (test.operation["progress"], list(test.changes)) == ({"done": 1, "total": 1}, [late.id])

    erase(company, late)

    assert test.changes == {}


def test_it_resumes_after_a_workers_death_and_counts_each_document_once(company, draft, worker, clock):
    submitted = invoices(company, 5)
    test = Backtest(company.paula, draft)
    backtest.run_slice(worker, claim(worker, company), size=2)
    assert (test.operation["state"], test.operation["progress"]) == ("RUNNING", {"done": 2, "total": 5})

    presumed_dead = claim(worker, company)
    clock.advance(seconds=jobs.LEASE.total_seconds() + 1)
    backtest.run_slice(worker, claim(worker, company), size=2)
    with pytest.raises(jobs.LeaseLost):
        backtest.run_slice(worker, presumed_dead, size=2)

    assert test.operation["progress"] == {"done": 4, "total": 5}
    assert (test.run(slice_size=2).totals["byChange"], list(test.changes)) == ({"STEPS_ADDED": 5}, submitted)


def test_two_workers_that_finish_the_same_slice_store_it_once(company, draft, worker, clock):
    invoices(company, 3)
    test = Backtest(company.paula, draft)
    slow = claim(worker, company)
    clock.advance(seconds=jobs.LEASE.total_seconds() + 1)

    def stores(job):
        try:
            backtest.run_slice(worker, job, size=2)
        except jobs.LeaseLost:
            return False
        return True

    attempts = partial(stores, slow), partial(stores, claim(worker, company))
    assert race(company.deployment, table_lock("operations"), *attempts) == [False, True]
    assert test.run().totals["changed"] == len(test.changes) == 3


def test_large_documents_make_smaller_slices(company, draft, worker, monkeypatch):
    invoices(company, 3)
    test = Backtest(company.paula, draft)
    monkeypatch.setattr(past_runs, "_BYTES_AT_A_TIME", 1)

    backtest.run_slice(worker, claim(worker, company))

    assert test.operation["progress"] == {"done": 1, "total": 3}
    assert test.run().totals["compared"] == 3


def test_cancelling_stops_even_the_slice_under_way(company, draft, worker):
    submitted = invoices(company, 3)
    test = Backtest(company.paula, draft)
    backtest.run_slice(worker, claim(worker, company), size=1)
    under_way = claim(worker, company)

    ok(company.paula.post(f"{test.path}/cancel"), 204)

    with pytest.raises(jobs.LeaseLost):
        backtest.run_slice(worker, under_way, size=1)
    work_off(company.deployment)
    assert (test.operation["state"], test.totals, list(test.changes)) == ("CANCELLED", None, submitted[:1])
    assert refusal(company.paula.post(f"{test.path}/cancel")) == (409, "operation-ended")


def test_a_backtest_whose_workers_keep_dying_ends_as_failed(company, draft, worker, clock):
    test = Backtest(company.paula, draft)

    while claim(worker, company):
        clock.advance(seconds=jobs.LEASE.total_seconds() + 1)

    operation = test.operation
    assert (operation["state"], operation["error"]["code"]) == ("FAILED", "operation-failed")
    assert operation["finishedAt"] is not None
