"""Searching the ledger."""

import uuid
from datetime import UTC, datetime

import pytest
from psycopg import RawCursor

from app.queries.reports import ledger
from app.queries.reports.entries import Entries
from app.queries.reports.filters import EntryFilters
from app.queries.reports.source import Reach
from tests.support.books import entries, place_entries
from tests.support.company import ok, refusal
from tests.support.deployment import deployed
from tests.support.ledgers import fill_ledger
from tests.support.policies import invoice_of

DECEMBER = {"until": "2025-01-01T00:00:00Z"}


def test_an_entry_tells_who_did_what_from_where_and_has_its_place_in_the_chain(books):
    acme = books.company

    (entry,) = entries(acme.audrey, actorRef="cecilia", action="TASK_APPROVED")

    (stored,) = acme.rows("audit_events", "id = %s", entry["entryId"])
    assert (entry["position"], entry["hash"]) == (stored.sequence_no, f"sha256:{stored.event_hash.hex()}")
    assert (entry["actorName"], entry["address"], entry["channel"]) == ("Cecilia", "127.0.0.1", "API")
    assert (entry["documentId"], entry["facts"]["actingFor"]) == (books.approved.id, "Bo")


def test_pages_in_either_order_leave_no_position_out(books):
    oldest_first = entries(books.company.clara, limit=61, order="OLDEST_FIRST", **DECEMBER)

    assert [each["position"] for each in oldest_first] == list(range(1, len(oldest_first) + 1))
    assert entries(books.company.clara, limit=61, **DECEMBER) == oldest_first[::-1]
    assert len(oldest_first) == len(books.company.rows("audit_events", "occurred_at < '2025-01-01'")) > 122


@pytest.mark.parametrize("order", ["NEWEST_FIRST", "OLDEST_FIRST"])
def test_a_ledger_is_searched_in_stretches_and_a_page_may_end_before_it_is_full(books, monkeypatch, order):
    wanted = {"targetType": "DOCUMENT", "order": order, **DECEMBER}
    whole = entries(books.company.audrey, **wanted)
    monkeypatch.setattr("app.queries.reports.entries.STRETCH", 2)

    first = ok(books.company.audrey.get("/audit/entries", **wanted))

    assert (len(first["items"]) < len(whole) < 50, first["nextCursor"] is None) == (True, False)
    assert entries(books.company.audrey, **wanted) == whole


def test_each_filter_gives_the_entries_that_have_that_value(books):
    auditor = books.company.audrey
    everything = entries(auditor, **DECEMBER)
    (sample,) = (each for each in everything if each["actorRef"] == "cecilia" and each["action"] == "TASK_APPROVED")

    for name in ("actorRef", "action", "documentId", "workflowId", "requestId", "targetType", "targetId", "chain"):
        expected = [each for each in everything if each[name] == sample[name]]
        assert entries(auditor, **{name: sample[name]}, **DECEMBER) == expected, name
        assert 0 < len(expected) < len(everything)
    window = {"from": "2024-12-03T09:00:00.000Z", "until": "2024-12-05T23:30:00.000Z"}
    assert entries(auditor, **window) == [each for each in everything if each["occurredAt"] == window["from"]] != []
    assert entries(auditor, channel="WORKER", **DECEMBER) == entries(auditor, workflowId=str(uuid.uuid4())) == []


def test_entries_about_a_payslip_take_the_clearance_and_reading_them_is_itself_an_entry(books):
    acme, about = books.company, {"documentId": books.payslip.id}

    assert entries(acme.audrey, **about) == []
    assert books.payslip.id not in str(entries(acme.audrey))
    before = entries(acme.clara, **about)
    place_entries(acme)
    newest = entries(acme.clara, **about)[0]

    assert "WORKFLOW_SUBMITTED" in [each["action"] for each in before]
    assert (newest["action"], newest["actorRef"]) == ("RESTRICTED_READ", "clara")
    assert newest["facts"] == {"shown": "AUDIT_SEARCH"}


def test_an_auditor_of_one_legal_entity_sees_neither_other_entities_nor_the_configuration(books):
    assert {each["documentId"] for each in entries(books.company.dieter)} == {books.euros.id}


def test_only_auditors_search(books):
    assert refusal(books.company.wanda.get("/audit/entries")) == (403, "missing-role")


def test_the_answer_says_when_no_worker_is_placing_entries(acme, clock):
    acme.erp.submits(invoice_of("1.00 SEK"))
    clock.advance(seconds=11)

    def incomplete():
        paths = ("/audit/entries", "/reports/exceptions", "/reports/exceptions/totals")
        return {ok(acme.audrey.get(path))["incomplete"] for path in paths}

    assert incomplete() == {True}
    place_entries(acme)
    assert incomplete() == {False}


@pytest.fixture(scope="module")
def long_ledger(postgres_url):
    """In a database of its own, where no other test's workers have to get through it."""
    with deployed(postgres_url) as deployment:
        yield fill_ledger(deployment, 10_000)


def rows_touched(node):
    own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
    return (own if node.get("Relation Name") == "audit_events" else 0) + sum(map(rows_touched, node.get("Plans", ())))


@pytest.mark.parametrize("wanted", ["nothing", "actor", "action", "document", "request", "time"])
def test_a_search_reads_little_more_than_its_page_as_the_serving_role(long_ledger, wanted):
    (entry,) = long_ledger.rows("audit_events", "sequence_no = 3000")
    filters = {
        "nothing": {},
        "actor": {"actor_ref": "admin"},
        "action": {"action": "TENANT_CREATED"},
        "document": {"document_id": entry.document_id},
        "request": {"request_id": entry.request_id},
        "time": {"from_": entry.occurred_at, "until": entry.occurred_at.replace(microsecond=999_000)},
    }[wanted]

    tenant = uuid.UUID(long_ledger.id)

    def prepare(tx):
        source = Entries(tx, Reach(entities=None, clearances=[]), EntryFilters(**filters), datetime.now(UTC))
        first, last = ledger.positions(tx, source.filters)
        return source.statement, {"tenant": tenant, "first": first, "last": last, "limit": 50, **source.given}

    with long_ledger.deployment.database("app") as db:
        statement, params = db.run(tenant, prepare, snapshot=True)
    with long_ledger.deployment.connect("app") as serving:
        serving.execute("select set_config('attestary.tenant', %s, false)", [long_ledger.id])
        for each in [statement] + [ledger.POSITIONS_IN_PERIOD] * (wanted == "time"):
            explain, values = b"explain (analyze, format json) " + each.query, [params[name] for name in each.names]
            ((explained,),) = RawCursor(serving).execute(explain, values).fetchone()
            assert 0 < rows_touched(explained["Plan"]) <= 200, explained
