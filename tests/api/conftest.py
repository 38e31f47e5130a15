import pytest

from tests.support.policies import invoice_of
from tests.support.stored import acme_with_payroll


@pytest.fixture(scope="module")
def shared(shared_deployment):
    """One tenant for a module's tests, where each minds its own documents."""
    return acme_with_payroll(shared_deployment)


@pytest.fixture
def invoice(shared):
    return shared.erp.submits(invoice_of("18750.00 SEK"))


@pytest.fixture
def task(invoice):
    """Anna's, in the first of three steps."""
    return invoice.task_of("anna")
