import pytest

from app.execution.service import runs
from app.queries import inbox, recent_runs
from tests.support.company import ok
from tests.support.lifecycle import adds, asks, delegates, on_document, on_investigation, reassigns, revokes
from tests.support.policies import invoice_of, payslip_of, step, template


@pytest.fixture
def loads(monkeypatch):
    """How many runs each load has asked the database for."""
    sizes, load = [], runs.load
    monkeypatch.setattr(runs, "load", lambda tx, wanted: sizes.append(len(wanted)) or load(tx, wanted))
    monkeypatch.setattr(inbox, "_recent", recent_runs.RecentRuns())
    return sizes


def test_an_inbox_loads_only_the_runs_that_have_changed_or_are_restricted(company, loads):
    company.publishes(template(step("one", "hanna"), types=["SUPPLIER_INVOICE", "PAYSLIP"]))
    first, *_ = [company.erp.submits(invoice_of("1.00 SEK")) for _ in range(3)]

    def loaded():
        loads.clear()
        company.hanna.inbox()
        return sum(loads)

    assert (loaded(), loaded()) == (3, 0)
    ok(on_document(company.wanda, first, "hold"))
    assert (loaded(), loaded()) == (1, 0)
    company.pia.submits(payslip_of("1.00 SEK"))
    assert (loaded(), loaded()) == (1, 1)


def test_no_more_is_kept_than_there_is_room_for(acme, loads, monkeypatch):
    for _ in range(3):
        acme.erp.submits(invoice_of("1.00 SEK"))
    sizes = [len(row.body) for row in acme.rows("contents", "kind = 'SNAPSHOT'")]
    monkeypatch.setattr(recent_runs, "MOST_BYTES", sum(sizes[:2]))
    loads.clear()

    assert len(acme.anna.inbox()) == len(acme.anna.inbox()) == 3
    assert loads == [3, 1]


def test_every_change_shows_at_once_in_an_inbox_that_was_read_before_it(company, monkeypatch):
    company.publishes(template(step("one", "anna", "bo", mode="ALL_OF")))
    document = company.erp.submits(invoice_of("1.00 SEK"))
    lent = ok(delegates(company.anna, company.carl), 201)

    def inboxes():
        return [getattr(company, ref).inbox(state="all") for ref in ("anna", "carl", "fia")]

    shown = inboxes()
    for change in (
        lambda: on_document(company.wanda, document, "hold"),
        lambda: asks(company.bo, document, company.sam),
        lambda: on_investigation(company.bo, document, "withdraw", reason="Found out."),
        lambda: company.bo.approves(document),
        lambda: adds(company.anna, document, company.fia),
        lambda: company.changes("fia", roles=[]),
        lambda: revokes(company.anna, lent),
        lambda: reassigns(company.anna, company.anna.task_for(document), company.carl),
    ):
        change()
        before, shown = shown, inboxes()
        with monkeypatch.context() as patched:
            patched.setattr(inbox, "_recent", recent_runs.RecentRuns())
            assert before != shown == inboxes()


def test_a_delegates_search_loads_the_runs_that_it_judges_together(acme, loads):
    documents = [acme.erp.submits(invoice_of("1.00 SEK")) for _ in range(3)]
    ok(delegates(acme.anna, acme.carl), 201)
    loads.clear()

    assert len(ok(acme.carl.get("/documents"))["items"]) == len(documents)
    assert loads == [3]
