import uuid

import pytest

from tests.support.company import ok, pointers
from tests.support.lifecycle import delegates, in_bulk
from tests.support.policies import claim_of, invoice_of, money, step, template


@pytest.fixture
def bulky(company):
    cap = {"maximumAmount": money("1000.00 SEK")}
    company.publishes(template(step("one", "anna"), types=["SUPPLIER_INVOICE", "EXPENSE_CLAIM"], bulk=cap))
    return company


def test_each_item_has_its_own_outcome_and_the_preview_foretells_it(bulky):
    bodies = [*map(invoice_of, ("100.00 SEK", "1000.00 SEK", "1000.01 SEK", "5.00 SEK")), claim_of("5.00 SEK")]
    documents = [bulky.erp.submits(body) for body in bodies]
    tasks = [*map(bulky.anna.task_for, documents), {"taskId": str(uuid.uuid4()), "etag": '"task:0"'}]
    tasks[3] |= {"etag": '"task:9"'}

    preview = ok(in_bulk(bulky.anna, tasks, query="?dryRun=true"))
    assert (preview["totals"], bulky.rows("workflow_decisions")) == ([money("1100.00 SEK")], [])
    done = in_bulk(bulky.anna, tasks, key="batch")

    assert [(each["status"], each.get("code")) for each in ok(done)["outcomes"]] == [
        (200, None),
        (200, None),
        (409, "bulk-not-allowed"),
        (412, "stale-version"),
        (409, "bulk-not-allowed"),
        (404, "not-found"),
    ]
    assert done.json()["outcomes"] == preview["outcomes"]
    assert [done.json()[count] for count in ("requested", "succeeded", "failed")] == [6, 2, 4]
    assert [document.state for document in documents] == ["APPROVED"] * 2 + ["IN_REVIEW"] * 3

    again = in_bulk(bulky.anna, tasks, key="batch")
    assert (again.content, again.headers["idempotent-replayed"]) == (done.content, "true")
    assert in_bulk(bulky.anna, tasks[:1], key="batch").status_code == 409


def test_a_retry_after_a_crash_reports_the_items_that_were_done(bulky):
    tasks = [bulky.anna.task_for(bulky.erp.submits(invoice_of("100.00 SEK"))) for _ in range(2)]
    first = ok(in_bulk(bulky.anna, tasks, key="batch"))
    bulky.deployment.sql("delete from idempotency_keys where tenant_id = %s and document_id is null", bulky.id)

    assert ok(in_bulk(bulky.anna, tasks, key="batch")) == first
    assert len(bulky.rows("workflow_decisions")) == 2


def test_bulk_is_the_templates_choice(acme):
    task = acme.anna.task_for(acme.erp.submits(invoice_of("1.00 SEK")))

    assert task["canBulk"] is False
    assert ok(in_bulk(acme.anna, [task]))["outcomes"][0]["code"] == "bulk-not-allowed"


def test_over_the_item_limit_nothing_runs(bulky):
    invoice = bulky.erp.submits(invoice_of("1.00 SEK"))
    padding = [{"taskId": str(uuid.uuid4()), "etag": '"task:0"'} for _ in range(100)]

    assert pointers(in_bulk(bulky.anna, [bulky.anna.task_for(invoice), *padding])) == {"/items"}
    assert invoice.state == "IN_REVIEW"


def test_rejecting_in_bulk_needs_a_reason_and_returns_the_documents(bulky):
    invoice = bulky.erp.submits(invoice_of("1.00 SEK"))
    tasks = [bulky.anna.task_for(invoice)]

    assert pointers(in_bulk(bulky.anna, tasks, "reject", comment=" ")) == {"/comment"}
    assert ok(in_bulk(bulky.anna, tasks, "reject", comment="Wrong period."))["succeeded"] == 1
    assert (invoice.state, invoice.read()["canEdit"]) == ("REJECTED", True)


def test_the_preview_knows_what_an_earlier_item_does_to_the_same_run(company):
    cap = {"maximumAmount": money("1000.00 SEK")}
    company.publishes(template(step("both", "anna", "carl", mode="ALL_OF"), bulk=cap))
    company.erp.submits(invoice_of("100.00 SEK"))
    ok(delegates(company.carl, company.anna), 201)
    tasks = company.anna.inbox()

    preview = ok(in_bulk(company.anna, tasks, query="?dryRun=true"))

    assert [each.get("code") for each in preview["outcomes"]] == [None, "already-counted"]
    assert preview["totals"] == [money("100.00 SEK")]
    assert ok(in_bulk(company.anna, tasks))["outcomes"] == preview["outcomes"]
