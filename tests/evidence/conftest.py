import pytest

from tests.attachments.files import uploads
from tests.evidence.firm import firm_in
from tests.support.company import ok
from tests.support.policies import invoice_of


@pytest.fixture(scope="module")
def firm(shared_deployment):
    return firm_in(shared_deployment)


@pytest.fixture
def approved(acme):
    """An invoice with a file, approved by Anna and Fia."""
    invoice = acme.sam.drafts(invoice_of("400.00 SEK"))
    invoice.file = uploads(acme.sam, invoice)
    ok(invoice.tries_to_submit(), 201)
    acme.anna.approves(invoice, comment="Delivered.")
    acme.fia.approves(invoice)
    return invoice
