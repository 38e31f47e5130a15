"""An auditor in the browser: searching, reading reports, exporting, and taking evidence away."""

import re
import shlex
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from app.cli.main import cli
from app.queries.reports import reading
from app.web.pages.audit import asking
from tests.support import lifecycle
from tests.support.books import place_entries, rows_in, run_export_jobs
from tests.support.company import ok
from tests.support.policies import invoice_of, payslip_of
from tests.support.stored import acme_with_payroll
from tests.web.checks import MARKUP, touring
from tests.web.support import Visitor


@pytest.fixture(scope="module")
def books(shared_deployment):
    acme = acme_with_payroll(shared_deployment)
    acme.hires("clara", roles=["auditor"], clearances=["PAYROLL"])
    approved = acme.erp.submits(invoice_of("8750.50 SEK", displayRef="F-1", supplierName="Nordkabel AB"))
    credit = acme.erp.submits(invoice_of("1200.00 SEK", displayRef="K-2", isCredit=True, supplierName=MARKUP))
    ok(lifecycle.delegates(acme.anna, acme.cecilia), 201)
    acme.cecilia.approves(approved)
    acme.fia.approves(approved)
    ok(lifecycle.reassigns(acme.anna, acme.anna.task_for(credit), acme.carl, reason=MARKUP))
    ok(lifecycle.overrides(lifecycle.operator(acme, "oskar"), acme.erp.submits(invoice_of("300.00 SEK"))))
    acme.erp.drafts(invoice_of("99.00 EUR", legalEntityRef="entity-de"))
    acme.changes("admin", roles=["tenant-admin", "reviewer"])
    acme.changes("carl", displayName=MARKUP)
    acme.carl.approves(credit)
    payslip = acme.pia.submits(payslip_of("41234.56 SEK"))
    place_entries(acme)
    return SimpleNamespace(company=acme, approved=approved, payslip=payslip)


def test_an_auditor_searches_and_follows_an_entry_to_its_request(books):
    found = Visitor(books.company.audrey).open("/audit").press("Search", actorRef="cecilia", action="TASK_APPROVED")

    (entry,) = found.texts("//main//ol/li")
    assert "Cecilia approved" in entry
    assert '"actingFor": "Anna"' in entry
    assert "STEP_ACTIVATED" in found.follow("req-").text


def test_the_days_of_a_period_are_whole_and_local(company, clock):
    for instant, name in (("2031-03-01T22:59:59Z", "Before"), ("2031-03-01T23:00:00Z", "First")):
        clock.freeze(instant)
        company.changes("olle", displayName=name)
    for instant, name in (("2031-03-02T22:59:59Z", "Last"), ("2031-03-02T23:00:00Z", "After")):
        clock.freeze(instant)
        company.changes("olle", displayName=name)
    place_entries(company)

    day = {"from": "2031-03-02", "until": "2031-03-02", "action": "MEMBER_CHANGED"}
    shown = Visitor(company.audrey).open("/audit", **day)

    assert [re.findall(r'"displayName": "(\w+)"', each) for each in shown.texts("//pre")] == [
        ["Last", "First"],
        ["First", "Before"],
    ]


def test_a_wrong_filter_is_explained_beside_its_field_and_gives_no_report(books):
    auditor = Visitor(books.company.audrey)

    misspelt = auditor.open("/audit/reports/exceptions", actorRef="ana")
    impossible = auditor.open("/audit", until="2026-02-30")

    assert (misspelt.status, impossible.status) == (422, 422)
    assert "Member's ref : There is no member 'ana'. Did you mean 'anna'?" in misspelt.alert
    assert misspelt.tree.xpath("//input[@aria-invalid]/@value") == ["ana"]
    assert "Last day : Choose a date" in impossible.alert
    assert not misspelt.tree.xpath("//table")
    assert auditor.open("/audit/reports/profit").status == 404


def test_a_report_pages_and_its_totals_cover_every_page(books, monkeypatch):
    monkeypatch.setattr(asking, "PAGE_SIZE", 3)

    first = Visitor(books.company.audrey).open("/audit/reports")

    assert "1 row in EUR 99.00 EUR 3 rows in SEK 7,850.50 SEK" in first.text
    assert "-1,200.00 SEK" in first.text
    assert len(first.follow("Next page").tree.xpath("//main/table/tbody/tr")) == 1
    monkeypatch.setattr(reading, "MOST_ADDED_UP", 1)
    assert "too many rows to add up" in first.press("Show").text


def test_a_payslip_is_on_no_page_without_the_clearance(books):
    for path in ("/audit", "/audit/reports/population", "/audit/reports/unapproved", "/audit/reports/ageing"):
        assert books.payslip.id not in Visitor(books.company.audrey).open(path).html
        assert books.payslip.id in Visitor(books.company.clara).open(path).html
    assert Visitor(books.company.audrey).open(f"/audit/documents/{books.payslip.id}").status == 404
    assert Visitor(books.company.wanda).open("/audit").status == 403


def test_an_export_takes_the_filters_on_the_screen_and_needs_a_purpose(books):
    acme = books.company
    shown = Visitor(acme.clara).open("/audit/reports/population").press("Show", state="APPROVED")

    refused = shown.press("Start the export", purpose="x", format="CSV")
    assert (refused.status, refused.tree.xpath("//input[@aria-invalid]/@name")) == (422, ["purpose"])
    queued = refused.press("Start the export", purpose="Year-end audit")
    assert "Queued" in queued.text
    run_export_jobs(acme.deployment)
    ready = queued.follow("Refresh")

    assert [row["amount"] for row in rows_in(ready.follow("Download").response.content, "CSV")] == ["8750.50", "300.00"]
    assert "9,050.50 SEK" in ready.text
    assert "Deleted" in ready.press("Delete").text
    assert ready.follow("Download").status == 410


def test_the_command_on_the_evidence_page_verifies_the_pack_beside_it(books, tmp_path, monkeypatch):
    shown = Visitor(books.company.audrey).open("/audit/reports/population").follow("Evidence F-1")
    program, *arguments = shlex.split(shown.texts("//pre")[0])

    pack = shown.follow("Download the evidence").response
    (tmp_path / re.search('filename="(.+)"', pack.headers["content-disposition"])[1]).write_bytes(pack.content)
    monkeypatch.chdir(tmp_path)
    verified = CliRunner().invoke(cli, arguments)

    assert (program, verified.exit_code) == ("attestary", 0), verified.output
    assert "Cecilia" in verified.output


def test_the_pages_speak_swedish(books):
    shown = Visitor(books.company.audrey, language="sv").open("/audit/reports/exceptions")

    for words in ("Avvikelser", "Kontrollsummor", "Attest av ersättare", "I stället för Anna", "8 750,50 SEK"):
        assert words in shown.text


def test_every_page_is_accessible_and_an_export_shows_when_it_is_ready(books, open_page):
    acme = books.company
    with touring(
        open_page,
        acme,
        "/audit",
        "/audit/reports",
        "/audit/reports/{}",
        "/audit/exports",
        "/audit/exports/{}",
        "/audit/exports/{}/file",
        "/audit/documents/{}",
        "/audit/documents/{}/evidence",
    ) as tour:
        tour.fetch(acme.audrey, "/audit/reports", status=303)
        tour.visit(acme.audrey, f"/audit/documents/{books.approved.id}", "audit-evidence")
        tour.fetch(acme.audrey, f"/audit/documents/{books.approved.id}/evidence")
        tour.visit(acme.audrey, "/audit?actorRef=carl", "audit-search", markup=True)
        for name in ("population", "unapproved", "ageing", "cycle-time"):
            assert tour.fetch(acme.audrey, f"/audit/reports/{name}").tree.xpath("//main/table/tbody/tr")
        page = tour.visit(acme.audrey, "/audit/reports/exceptions", "audit-exceptions", markup=True)

        page.get_by_text("Export", exact=True).click()
        page.get_by_label("Purpose").fill(MARKUP)
        page.get_by_role("button", name="Start the export").click()
        expect(page.get_by_text("Queued")).to_be_visible(timeout=30_000)
        run_export_jobs(acme.deployment)
        expect(page.get_by_role("link", name="Download")).to_be_visible(timeout=30_000)
        tour.check("audit-export", markup=True)
        assert len(rows_in(tour.fetch(acme.audrey, f"{urlsplit(page.url).path}/file").response.content, "XLSX")) == 4
        tour.visit(acme.audrey, "/audit/exports", "audit-exports", markup=True)
