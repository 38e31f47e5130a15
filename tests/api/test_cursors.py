import base64

import pytest

from tests.support.company import ok, refusal
from tests.support.policies import invoice_of
from tests.support.stored import acme_with_payroll

INVALID = (400, "invalid-cursor")


@pytest.fixture(scope="module")
def invoices(shared, shared_deployment):
    """Five, all due at the same instant."""
    shared_deployment.clock.freeze()
    made = [shared.erp.submits(invoice_of("100.00 SEK")) for _ in range(5)]
    shared_deployment.clock.reset()
    return made


@pytest.fixture
def cursor(shared, invoices, clock):
    clock.freeze("2031-03-03T10:00:00Z")
    return ok(shared.anna.get("/inbox", limit=2))["nextCursor"]


def pages(person, path, field="items", **params):
    while True:
        page = ok(person.get(path, **params))
        yield page[field]
        if page["nextCursor"] is None:
            return
        params["cursor"] = page["nextCursor"]


@pytest.mark.parametrize(("limit", "sizes"), [(1, [1] * 5), (2, [2, 2, 1]), (5, [5])])
def test_pages_give_each_item_once_even_when_deadlines_tie(shared, invoices, limit, sizes):
    found = list(pages(shared.anna, "/inbox", limit=limit))

    assert [len(page) for page in found] == sizes
    assert sorted(item["document"]["id"] for page in found for item in page) == sorted(each.id for each in invoices)


def test_history_is_paged_too(shared, invoices):
    path = f"/workflows/{invoices[0].workflow_id}/history"

    assert list(pages(shared.anna, path, "events", limit=1)) == [[event] for event in invoices[0].history]


def test_deciding_the_first_page_does_not_shift_the_second(acme):
    for _ in range(3):
        acme.erp.submits(invoice_of("100.00 SEK"))
    last = acme.anna.inbox()[2]
    first = ok(acme.anna.get("/inbox", limit=2))

    for task in first["items"]:
        ok(acme.anna.tries_to_approve(task))

    assert ok(acme.anna.get("/inbox", limit=2, cursor=first["nextCursor"]))["items"] == [last]


def test_a_cursor_is_bound_to_its_member_tenant_filter_limit_and_list(shared, deployment, cursor):
    assert refusal(shared.bo.get("/inbox", limit=2, cursor=cursor)) == INVALID
    assert refusal(acme_with_payroll(deployment).anna.get("/inbox", limit=2, cursor=cursor)) == INVALID
    assert refusal(shared.anna.get("/inbox", limit=2, state="all", cursor=cursor)) == INVALID
    assert refusal(shared.anna.get("/inbox", limit=3, cursor=cursor)) == INVALID
    assert refusal(shared.anna.get("/unroutable-documents", limit=2, cursor=cursor)) == INVALID
    ok(shared.anna.get("/inbox", limit=2, state="actionable", cursor=cursor))


def test_a_cursor_is_bound_to_the_run_whose_history_it_pages(shared, invoices):
    one, other = (f"/workflows/{each.workflow_id}/history" for each in invoices[:2])

    assert refusal(shared.anna.get(other, limit=1, cursor=ok(shared.anna.get(one, limit=1))["nextCursor"])) == INVALID


def test_a_cursor_that_was_changed_is_refused(shared, cursor):
    payload, signature = cursor.split(".")
    prolonged = base64.urlsafe_b64encode(b"[9" + base64.urlsafe_b64decode(payload + "==")[1:]).decode().rstrip("=")

    for changed in (f"{prolonged}.{signature}", payload, f"{payload}.", cursor[:-1], cursor + "å", "", "."):
        assert refusal(shared.anna.get("/inbox", limit=2, cursor=changed)) == INVALID, changed


def test_a_cursor_lasts_fifteen_minutes_and_works_in_any_process(shared, deployment, cursor, clock):
    clock.advance(minutes=15, seconds=-1)
    with deployment.serve() as http:
        ok(shared.through(http).anna.get("/inbox", limit=2, cursor=cursor))

    clock.advance(seconds=1)
    assert refusal(shared.anna.get("/inbox", limit=2, cursor=cursor)) == INVALID
