"""Paying leaves evidence that verifies."""

from tests.support import paying
from tests.support.company import ok
from tests.support.evidence import ledger_faults, story_of
from tests.support.lifecycle import on_document


def test_a_proposal_and_the_invoice_that_it_pays_verify(deployment):
    """Approving a proposal locks its invoices after the decision is made, and time passes meanwhile."""
    company = paying.paying_company(deployment)
    invoice = paying.approved(company)
    proposal = paying.approved_proposal(company, paying.line(invoice))
    ok(paying.releases(company.erp, proposal, lineNo=1), 201)
    ok(on_document(company.wanda, invoice, "hold"))
    ok(paying.acknowledges(company.erp, proposal, "PAID"), 201)

    assert ledger_faults(company) == []
    assert all("was approved at" in story_of(each) for each in (invoice, proposal))
