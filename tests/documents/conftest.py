import pytest

from tests.support.stored import acme_with_payroll


@pytest.fixture(scope="module")
def shared(shared_deployment):
    """One tenant for a module's tests, where each minds its own documents."""
    return acme_with_payroll(shared_deployment)


@pytest.fixture
def payroll(deployment):
    """A fresh tenant that also approves payslips."""
    return acme_with_payroll(deployment)
