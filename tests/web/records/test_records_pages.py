import json

import pytest

from tests.support import retention
from tests.support.policies import invoice_of
from tests.web.checks import MARKUP, touring
from tests.web.support import Visitor


@pytest.fixture
def shop(company):
    retention.manager(company)
    company.due = company.erp.drafts(invoice_of("1.00 SEK", displayRef=MARKUP))
    company.disputed = company.erp.drafts(invoice_of("1.00 SEK", supplierRef="in-dispute"))
    retention.years_pass(company)
    return company


def test_a_manager_sets_a_policy_holds_previews_erases_and_gets_the_certificate(shop):
    rita = Visitor(shop.rita)
    policies = rita.open("/records").follow("Retention policies")
    refused = policies.press("Save the policy", documentType="SUPPLIER_INVOICE", keepFor="101", basis="The act")
    assert (refused.status, "100 years" in refused.alert) == (422, True)
    assert "18 months" in refused.press("Save the policy", keepFor="18", unit="M").text

    stale = rita.open("/records/preview")
    held = rita.open("/records").press(
        "Place the legal hold", name="Dispute", reason="In court.", supplierRef="in-dispute"
    )
    assert "covers 1 document so far" in held.notice
    again = stale.press("Erase 2 documents", reason="The yearly purge.")
    assert (again.status, "Under a legal hold" in again.text) == (409, True)
    assert "1 to go" in again.press("Erase 1 document").text
    retention.purges(shop)

    certificate = json.loads(rita.open("/records/erasures").follow("Certificate").html)
    assert (certificate["documentsErased"], certificate["reason"]) == (1, "The yearly purge.")
    assert "No legal holds" in rita.open("/records").press("Release the hold", reason="Settled.").text
    assert "No retention policies" in rita.open("/records/policies").press("Retire the policy").text
    unattended = rita.open("/records/policies").press("Save the policy", keepFor="7", basis="Law", automatic="true")
    assert ("Erasing starts in a day" in unattended.notice, "Erased automatically" in unattended.text) == (True, True)


def test_an_auditor_reads_and_others_are_kept_out(shop):
    retention.keeps(shop.rita)
    retention.holds(shop.rita, supplierRef="in-dispute")

    shown = [Visitor(shop.audrey).open(f"/records{path}") for path in ("", "/policies", "/preview")]

    assert [(each.status, each.buttons) for each in shown] == [(200, []), (200, []), (200, ["Show"])]
    assert Visitor(shop.wanda).open("/records").status == 403


def test_the_pages_in_a_browser(open_page, shop):
    retention.keeps(shop.rita, basis=MARKUP)
    retention.holds(shop.rita, supplierRef="in-dispute", name=MARKUP, reason=MARKUP)

    with touring(
        open_page,
        shop,
        "/records",
        "/records/policies",
        "/records/preview",
        "/records/erasures",
        "/records/erasures/{}/certificate",
    ) as tour:
        for path, name in (("", "holds"), ("/policies", "retention-policies"), ("/preview", "erasure-preview")):
            tour.visit(shop.rita, f"/records{path}", name, markup=True)
        started = shop.rita.post("/erasures", retention.request_of(shop.rita) | {"reason": MARKUP}).json()
        retention.purges(shop)
        tour.visit(shop.rita, "/records/erasures", "erasures", markup=True)
        tour.fetch(shop.rita, f"/records/erasures/{started['operationId']}/certificate")
