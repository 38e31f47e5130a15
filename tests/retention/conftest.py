import pytest

from tests.support import retention
from tests.support.company import Company
from tests.support.policies import step, template


@pytest.fixture
def shop(deployment):
    """Anna alone approves invoices and Hanna payslips. Rita manages records, and keeps both for a year."""
    company = Company(deployment)
    company.publishes(template(step("only", "anna")))
    company.publishes(template(step("pay", "hanna"), key="pay", types=["PAYSLIP"], employeeAcknowledgement=True))
    rita = retention.manager(company)
    company.policy = retention.keeps(rita)
    retention.keeps(rita, "PAYSLIP")
    return company
