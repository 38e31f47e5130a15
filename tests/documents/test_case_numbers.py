from functools import partial

import pytest

from tests.support.company import ok, refusal
from tests.support.policies import invoice_of, owner, step, template
from tests.support.races import race, table_lock


@pytest.fixture
def numbering(company, clock):
    clock.freeze("2031-12-31T22:59:59Z")
    company.publishes(template(step("only", owner())))
    company.syncs(settings={"caseNumbers": True})
    return company


def number_of(company, **content):
    return ok(company.erp.tries_to_submit(invoice_of("1.00 SEK", **content)), 201)["caseNumber"]


def test_case_numbers_are_an_opt_in(acme):
    assert number_of(acme) is None


def test_each_legal_entity_counts_through_its_own_local_year(numbering, clock):
    old_year = [number_of(numbering), number_of(numbering, legalEntityRef="entity-de"), number_of(numbering)]
    clock.advance(seconds=1)

    assert old_year == ["2031-000001", "2031-000001", "2031-000002"]
    assert number_of(numbering) == "2032-000001"


def test_a_draft_a_refusal_and_a_resubmission_use_no_number(numbering):
    invoice = numbering.erp.submits(invoice_of("1.00 SEK"))
    assert numbering.erp.drafts(invoice_of("1.00 SEK")).read()["caseNumber"] is None
    assert refusal(numbering.erp.tries_to_submit(invoice_of("1.00 SEK", costCenterRef="cc-490")))[0] == 422
    numbering.anna.rejects(invoice)

    assert invoice.resubmit(projectRef="p-1")["caseNumber"] == "2031-000001"
    assert number_of(numbering) == "2031-000002"


def test_a_submission_that_fails_to_commit_gives_its_number_back(numbering, deployment):
    deployment.sql(f"alter table outbox_events add constraint jam check (tenant_id <> '{numbering.id}') not valid")
    try:
        assert numbering.erp.tries_to_submit(invoice_of("1.00 SEK")).status_code == 422
    finally:
        deployment.sql("alter table outbox_events drop constraint jam")

    assert (numbering.rows("documents"), number_of(numbering)) == ([], "2031-000001")


def test_submissions_at_once_leave_no_gap_and_no_repeat(numbering, deployment):
    submissions = [partial(number_of, numbering, supplierRef=f"supplier-{n}") for n in range(12)]

    numbers = race(deployment, table_lock("case_number_counters"), *submissions)

    assert sorted(numbers) == [f"2031-{n:06}" for n in range(1, 13)]
