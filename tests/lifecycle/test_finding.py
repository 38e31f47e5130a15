import re
from pathlib import Path

import pytest

import app
from app.queries import sentences
from tests.support.company import ok
from tests.support.policies import claim_of, invoice_of, payslip_of, step, template


def test_search_finds_by_words_facts_and_ranges_and_only_what_one_sees(company):
    company.publishes(template(step("one", "hanna"), types=["SUPPLIER_INVOICE", "PAYSLIP"]))
    cable = company.sam.submits(
        invoice_of("18750.00 SEK", displayRef="F-7731", supplierName="Ångström Kabel AB", dueDate="2027-01-29")
    )
    paper = company.anna.drafts(
        invoice_of("-90.50 EUR", displayRef="100%_off", supplierRef="papper", costCenterRef="cc-420")
    )
    payslip = company.pia.submits(payslip_of("18750.00 SEK"))

    def found(person=company.wanda, **filters):
        return [item["documentId"] for item in ok(person.get("/documents", **filters))["items"]]

    assert found() == [paper.id, cable.id]
    assert found(company.sam) == found(q="angstr KAB") == found(q="f7731") == found(dueFrom="2027-01-29") == [cable.id]
    assert (
        found(state="DRAFT")
        == found(costCenterRef="cc-420")
        == found(maximumAmount="90.50")
        == found(ownerRef="anna")
        == [paper.id]
    )
    assert found(q="%") == found(q="kabel papper") == found(company.olle) == []
    assert found(company.hanna, documentType="PAYSLIP") == [payslip.id]
    assert found(company.hanna, minimumAmount="18750") == [cable.id]

    ok(paper.tries_to_edit(supplierRef="kontor"))
    assert (found(supplierRef="papper"), found(supplierRef="kontor")) == ([], [paper.id])
    assert company.wanda.get("/documents", state="LOST").status_code == 422


def test_inbox_filters_and_counts_agree(company, monkeypatch):
    company.publishes(template(step("one", "anna"), types=["SUPPLIER_INVOICE", "EXPENSE_CLAIM"]))
    for body in (invoice_of("1.00 SEK"), invoice_of("1.00 EUR", legalEntityRef="entity-de"), claim_of("1.00 SEK")):
        company.erp.submits(body)

    for filters, count in (
        ({}, 3),
        ({"documentType": "EXPENSE_CLAIM"}, 1),
        ({"legalEntityRef": "entity-se"}, 2),
        ({"purpose": "X"}, 0),
    ):
        assert len(company.anna.inbox(**filters)) == count
        assert ok(company.anna.get("/inbox/counts", **filters))["actionable"] == {
            "count": count,
            "exact": True,
            "label": str(count),
        }

    company.changes("anna", roles=[{"roleKey": "reviewer", "legalEntityRef": "entity-de"}])
    counts = ok(company.anna.get("/inbox/counts"))
    assert (counts["actionable"]["count"], counts["blocked"]["count"]) == (1, 2)
    monkeypatch.setattr("app.api.routes.inbox.COUNTED", 2)
    assert ok(company.anna.get("/inbox/counts"))["actionable"]["label"] == "1+"


def test_a_documents_history_spans_its_runs_in_the_readers_language(acme):
    acme.changes("anna", displayName="Anna {actor} <b>")
    invoice = acme.sam.submits(invoice_of("4000.00 SEK"))
    acme.anna.rejects(invoice)
    invoice.resubmit(projectRef="P-18")

    history = ok(acme.sam.request("GET", f"{invoice.path}/history", headers={"Accept-Language": "sv-SE, en;q=0.8"}))

    assert len({event["workflowId"] for event in history["events"]} - {None}) == 2
    assert "Anna {actor} <b> avslog steget substance." in [event["message"] for event in history["events"]]
    (saved,) = (event for event in history["events"] if event["type"] == "DRAFT_SAVED")
    assert [change["after"] for change in saved["facts"]["changes"]] == ["P-18"]
    assert not any("…" in event["message"] for event in history["events"])


@pytest.mark.parametrize(
    ("header", "language"),
    [("", "en"), ("sv", "sv"), ("de, sv;q=0.5", "sv"), ("en, sv", "en"), ("sv;q=0", "en"), ("sv;q=x", "en")],
)
def test_the_language_follows_accept_language(header, language):
    assert sentences.preferred(header) == language


def test_everything_a_run_notes_has_its_sentence():
    source = "".join(path.read_text() for path in (Path(app.__file__).parent / "execution").rglob("*.py"))
    noted = set(re.findall(r'\.note\(\s*"([A-Z_]+)"', source))

    assert "STEP_ACTIVATED" in noted
    assert noted - set(sentences.SENTENCES) == {"STEP_UP_PROVED"}
