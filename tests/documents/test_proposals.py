import uuid

import pytest

from tests.support.company import ok, pointers, refusal
from tests.support.lifecycle import on_document, operator, overrides
from tests.support.paying import IBAN, approved, line, proposal_of
from tests.support.policies import invoice_of, payslip_of, step, template
from tests.support.races import document_lock, race


@pytest.fixture
def paying(company):
    company.publishes(template(step("one", "hanna"), types=["SUPPLIER_INVOICE", "PAYMENT_PROPOSAL", "PAYSLIP"]))
    return company


def test_every_line_that_does_not_match_its_document_is_named(paying):
    good, prepaid, held = approved(paying), approved(paying, payableAmount="400.00"), approved(paying)
    credit, foreign = approved(paying, isCredit=True), approved(paying, legalEntityRef="entity-de")
    waiting = paying.erp.submits(invoice_of("1000.00 SEK", payeeAccounts=[IBAN]))
    ok(on_document(paying.wanda, held, "hold"))
    lines = {
        None: line(good, "600.00", payeeAccount="se45 5000 0000 0583 9825 7466"),
        "amount-exceeds-approval": line(good, "400.01"),
        "payee-mismatch": line(prepaid, "400.00", payeeAccount="5050-1055"),
        "currency-mismatch": line(approved(paying), currency="EUR"),
        "on-hold": line(held),
        "not-approved": line(waiting),
        "entity-mismatch": line(foreign),
        "unknown-reference": line(str(uuid.uuid4())),
    }

    refused = paying.erp.tries_to_submit(proposal_of(*lines.values()))

    assert refusal(refused) == (422, "unpayable-lines")
    assert [(error["pointer"].split("/")[3], error["code"]) for error in refused.json()["errors"]] == [
        (str(index), code) for index, code in enumerate(lines) if code
    ]
    assert pointers(paying.erp.tries_to_submit(proposal_of(line(prepaid, "400.01"), line(credit)))) == {
        "/content/lines/0/amount",
        "/content/lines/1/amount",
    }
    paying.erp.submits(proposal_of(line(good), line(credit, "-1000.00"), {"amount": "5.00"}))


@pytest.mark.parametrize("change", ["amend", "hold"])
def test_the_lines_are_checked_again_at_the_final_approval_and_at_an_override(paying, change):
    invoice = approved(paying)
    proposal = paying.erp.submits(proposal_of(line(invoice)))

    ok(on_document(paying.wanda, invoice, change))

    assert refusal(paying.hanna.tries_to_approve(paying.hanna.task_for(proposal))) == (409, "proposal-outdated")
    assert refusal(overrides(operator(paying), proposal)) == (409, "proposal-outdated")
    assert paying.hanna.rejects(proposal)["workflowState"] == "REJECTED"


def test_an_amendment_that_commits_first_is_seen_by_the_approval_that_waits(paying):
    invoice = approved(paying)
    proposal = paying.erp.submits(proposal_of(line(invoice)))
    task, etag = paying.hanna.task_for(proposal), invoice.read()["etag"]

    amended, decided = race(
        paying.deployment,
        document_lock(invoice),
        lambda: paying.erp.post(f"{invoice.path}/amend", {"reason": "Wrong amount."}, etag=etag),
        lambda: paying.hanna.tries_to_approve(task),
        in_order=True,
    )

    assert (amended.status_code, refusal(decided), proposal.state) == (200, (409, "proposal-outdated"), "IN_REVIEW")


def test_approving_a_proposal_leaves_its_invoices_as_they_were(paying):
    invoice = approved(paying)
    before = invoice.read()

    assert paying.hanna.approves(paying.erp.submits(proposal_of(line(invoice))))["workflowState"] == "APPROVED"
    assert invoice.read() == before


def test_a_proposal_of_salaries_is_restricted_for_good_and_alone_can_pay_a_payslip(paying):
    payslip = paying.pia.submits(payslip_of("1000.00 SEK", payeeAccounts=[IBAN]))
    paying.hanna.approves(payslip)

    assert refusal(paying.erp.tries_to_submit(proposal_of(line(payslip), isPayroll=True))) == (
        403,
        "clearance-required",
    )
    assert paying.pia.tries_to_submit(proposal_of(line(payslip))).json()["errors"][0]["code"] == "unknown-reference"
    salaries = paying.pia.drafts(proposal_of(line(payslip), isPayroll=True))

    assert pointers(salaries.tries_to_edit(isPayroll=None)) == {"/content/isPayroll"}
    ok(salaries.tries_to_submit(), 201)
    assert paying.wanda.get(salaries.path).status_code == 404
