import psycopg
import pytest

from tests.support.policies import invoice_of, payslip_of
from tests.support.stored import acme_with_payroll


@pytest.fixture(scope="module")
def busy(shared_deployment):
    """A tenant with a draft, an approved and a rejected document, and one in review."""
    company = acme_with_payroll(shared_deployment)
    company.draft = company.erp.drafts(invoice_of("100.00 SEK"))
    company.approved, company.open = (company.erp.submits(invoice_of("100.00 SEK")) for _ in range(2))
    company.anna.approves(company.approved, comment="Received.")
    company.fia.approves(company.approved)
    company.rejected = company.pia.submits(payslip_of("31000.00 SEK"))
    company.hanna.rejects(company.rejected)
    return company


@pytest.fixture
def attempt(busy):
    """Runs statements under a login, pinned to the tenant, and undoes them. Gives the error, or the last row count."""

    def attempt(login, *statements):
        with busy.deployment.connect(login) as connection, connection.transaction(force_rollback=True):
            connection.execute("select set_config('attestary.tenant', %s, true)", [busy.id])
            try:
                count = [connection.execute(statement).rowcount for statement in statements][-1]
                connection.execute("set constraints all immediate")
            except psycopg.Error as error:
                return error
            return count

    return attempt
