"""What follows an approval, in few words. Each command gives the response, refused or not."""

import itertools

from tests.support.company import Company, ok
from tests.support.policies import document, invoice_of, money, step, template

IBAN = "SE4550000000058398257466"
OTHER_ACCOUNT = "5050-1055"
_numbers = itertools.count(1)


def paying_company(deployment):
    """Hanna alone approves everything, and `payer` is an integration that is cleared for payroll."""
    company = Company(deployment)
    company.hires("payer", roles=["integration"], kind="SERVICE", clearances=["PAYROLL"], employeeRef=None)
    company.publishes(template(step("one", "hanna"), types=["SUPPLIER_INVOICE", "PAYMENT_PROPOSAL", "PAYSLIP"]))
    return company


def approve(company, submitted):
    ok(company.hanna.tries_to_approve(submitted.task_of("hanna")))
    return submitted


def approved(company, amount="1000.00 SEK", **content):
    return approve(company, company.erp.submits(invoice_of(amount, **{"payeeAccounts": [IBAN]} | content)))


def line(invoice, amount="1000.00", **more):
    return {"amount": amount, "documentId": getattr(invoice, "id", invoice), "payeeAccount": IBAN, **more}


def proposal_of(*lines, **content):
    return document("PAYMENT_PROPOSAL", currency="SEK", lines=list(lines), **content)


def approved_proposal(company, *lines, **content):
    return approve(company, company.erp.submits(proposal_of(*lines, **content)))


def transfer(amount="1000.00 SEK", account=IBAN, **more):
    return {"amount": money(amount), "payeeAccount": account, **more}


def new_ref():
    return f"pay-{next(_numbers)}"


def releases(person, paid, amount="1000.00 SEK", account=IBAN, ref=None, key=None, **more):
    return person.post(f"{paid.path}/releases", transfer(amount, account, paymentRef=ref or new_ref(), **more), key=key)


def releases_all(person, proposal, ref=None, **body):
    return person.post(f"{proposal.path}/releases/batch", {"paymentRef": ref or new_ref(), **body})


def voids(person, release, reason="The bank turned it away."):
    return person.post(f"/releases/{release['releaseId']}/void", {"reason": reason})


def downstream(paid):
    return ok(paid.reader.get(f"{paid.path}/downstream"))


def remaining(paid):
    return [each["remaining"]["value"] for each in downstream(paid)["balances"]]


def approval_of(paid):
    """What an acknowledgement names."""
    found = downstream(paid)
    return {"eventId": found["approvalEventId"], "documentVersionId": found["approvedVersionId"]}


def acknowledges(person, paid, state, approval=None, **more):
    body = {**(approval or approval_of(paid)), "state": state, "downstreamRef": "V-1", **more}
    return person.post(f"{paid.path}/acknowledgements", body)


def fails(person, paid, **more):
    """Gives the id of the remediation case."""
    return ok(acknowledges(person, paid, "FAILED", **more), 201)["remediationCaseId"]


def on_case(person, case_id, command, reason="The account is open now."):
    return person.post(f"/remediation-cases/{case_id}/{command}", {"reason": reason})


def payable_in(company):
    """An approved invoice in a tenant that has the standard template."""
    invoice = company.erp.submits(invoice_of("1000.00 SEK", payeeAccounts=[IBAN]))
    for approver in (company.anna, company.fia):
        approver.approves(invoice)
    return invoice


def releases_file(person, proposal, file, ref=None):
    return person.post(f"{proposal.path}/releases/file", content=file, params={"paymentRef": ref or new_ref()})


def faults(response):
    return [(error["pointer"], error["code"]) for error in response.json()["errors"]]
