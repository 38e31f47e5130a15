"""A tenant with a template for each kind of run."""

from datetime import timedelta

from tests.support import lifecycle as life
from tests.support.company import Company
from tests.support.policies import above, invoice_of, member, money, role, step, template


def routed(key, *steps, **more):
    """A template for the invoices of the project with its name."""
    rule = {"priority": 100, "all": [{"field": "projectRef", "operator": "EQ", "value": key}]}
    return template(*steps, key=key, matching=rule, **more)


def after(action, **more):
    return [{"after": "PT4H", "action": action, **more}]


CAP = {"autoApprove": {"maximumAmount": money("100.00 EUR")}}
TEMPLATES = [
    routed(
        "plain",
        step("substance", "anna", correctableFields=["costCenterRef"]),
        step("final", role("finance-approver", maximumAmount=money("50000.00 SEK")), requireAuthority=True),
    ),
    routed("quorum", step("board", "anna", "bo", "carl", member("cecilia", required=False), mode="QUORUM", quorum=2)),
    routed("skips", step("one", "anna"), step("two", "anna"), step("three", "bo"), skipRepeatedApprover=True),
    routed("moves", step("one", "anna", escalation=after("REASSIGN", to=member("bo")))),
    routed("widens", step("one", "anna", escalation=after("ADD_APPROVER", to=member("bo")))),
    routed("returns", step("one", "anna", escalation=after("RETURN_TO_OWNER"))),
    routed("lapses", step("one", "anna", escalation=after("APPROVE")), **CAP),
    routed("small", step("one", "anna", includeWhen=above("500.00 SEK")), **CAP),
    template(step("payroll", "hanna"), key="payroll", types=["PAYSLIP"]),
]


def firm_in(deployment):
    company = Company(deployment)
    yesterday = str((deployment.clock() - timedelta(days=1)).date())
    company.syncs(exchangeRates=[{"date": yesterday, "from": "EUR", "to": "SEK", "rate": "11.00"}])
    life.grants(company, "fia", "30000.00 SEK")
    life.grants(company, "filip", "3000.00 EUR")
    for definition in TEMPLATES:
        company.publishes(definition)
    company.invoice = lambda key, amount="400.00 SEK": company.sam.submits(invoice_of(amount, projectRef=key))
    return company
