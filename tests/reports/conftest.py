"""One company's December, which the tests that only read share."""

from types import SimpleNamespace

import pytest

from tests.support import lifecycle
from tests.support.books import place_entries
from tests.support.company import Company, ok
from tests.support.policies import above, claim_of, document, invoice_of, money, payslip_of, step, template


@pytest.fixture(scope="session")
def books(shared_deployment):
    try:
        return _december(shared_deployment)
    finally:
        shared_deployment.clock.reset()


def _december(deployment):
    clock, made = deployment.clock, SimpleNamespace()
    clock.freeze("2024-12-02T09:00:00Z")
    acme = made.company = Company(deployment)
    erp = acme.erp
    acme.hires("clara", roles=["auditor"], clearances=["PAYROLL"])
    acme.syncs(
        members=[
            {
                "ref": "dieter",
                "subject": "dieter",
                "displayName": "Dieter",
                "roles": [{"roleKey": "auditor", "legalEntityRef": "entity-de"}],
            }
        ],
        legalEntities=[{"ref": "entity-us", "name": "Acme Inc", "currency": "USD", "timeZone": "America/New_York"}],
        exchangeRates=[{"date": "2024-12-02", "from": "EUR", "to": "SEK", "rate": "11"}],
    )
    first = step("first", "anna", deadline={"basis": "ACTIVATED_AT", "after": "P2D"})
    acme.publishes(template(first, step("second", "bo"), types=["SUPPLIER_INVOICE", "PAYMENT_PROPOSAL"]))
    acme.publishes(template(step("payroll", "hanna"), key="payroll", types=["PAYSLIP"]))
    small = {"autoApprove": {"maximumAmount": money("500 SEK")}}
    claims = step("claim", "anna", includeWhen=above("500 SEK"))
    acme.publishes(template(claims, key="claims", types=["EXPENSE_CLAIM"], **small))

    made.approved = erp.submits(invoice_of("1000.10 SEK", supplierName="=Nordkabel; @AB", dueDate="2025-01-29"))
    made.credit = erp.submits(invoice_of("200.00 SEK", isCredit=True))
    made.euros = erp.submits(invoice_of("300.00 EUR", legalEntityRef="entity-de"))
    made.returned, made.refused = erp.submits(invoice_of("40.00 SEK")), erp.submits(invoice_of("50.00 SEK"))
    made.cancelled, made.amended = erp.submits(invoice_of("60.00 SEK")), erp.submits(invoice_of("70.00 SEK"))
    made.overridden = erp.submits(invoice_of("80.00 SEK"))
    made.american = erp.submits(invoice_of("90.00 USD", legalEntityRef="entity-us"))
    made.draft = erp.drafts(invoice_of("5.00 SEK"))
    made.automatic = erp.submits(claim_of("400.00 SEK"))
    lines = [{"amount": "11.00"}, {"amount": "22.00"}, {"amount": "3.00", "currency": "EUR"}]
    made.proposal = erp.submits(document("PAYMENT_PROPOSAL", currency="SEK", lines=lines))
    made.payslip = acme.pia.submits(payslip_of("41234.56 SEK"))
    deleted = erp.drafts(invoice_of("6.00 SEK"))
    ok(erp.request("DELETE", deleted.path, etag=deleted.read()["etag"]), 204)

    clock.freeze("2024-12-03T09:00:00Z")
    for each in (made.approved, made.amended, made.american):
        acme.anna.approves(each)
    acme.anna.rejects(made.returned)
    acme.anna.rejects(made.refused, disposition="FINAL")
    ok(lifecycle.on_run(erp, made.cancelled, "cancel", reason="Sent twice."))
    ok(lifecycle.reassigns(acme.anna, acme.anna.task_for(made.credit), acme.carl))
    ok(lifecycle.reassigns(acme.hanna, acme.hanna.task_for(made.payslip), *acme.hires("hugo", clearances=["PAYROLL"])))
    acme.bo.approves(made.amended)

    # Half an hour into the sixth in Stockholm, and still the fifth in New York and in UTC.
    clock.freeze("2024-12-05T23:30:00Z")
    ok(lifecycle.delegates(acme.bo, acme.cecilia), 201)
    acme.cecilia.approves(made.approved)
    acme.bo.approves(made.american)

    clock.freeze("2024-12-10T09:00:00Z")
    ok(lifecycle.on_document(erp, made.amended, "amend"))
    made.late = erp.submits(invoice_of("7.00 SEK"))
    acme.changes("admin", roles=["tenant-admin", "reviewer"])

    clock.reset()
    ok(lifecycle.overrides(lifecycle.operator(acme, "odile"), made.overridden))
    place_entries(acme)
    return made
