import pytest

from tests.support.company import ok, refusal
from tests.support.lifecycle import on_document
from tests.support.policies import payslip_of, step, template


@pytest.fixture
def payslip(company):
    company.publishes(template(step("payroll", "hanna"), types=["PAYSLIP"], employeeAcknowledgement=True))
    payslip = company.pia.submits(payslip_of("31000.00 SEK"))
    assert waiting(company.sam) == []
    assert company.hanna.approves(payslip, comment="Includes the bonus.")["workflowState"] == "APPROVED"
    return payslip


def waiting(person, state="OPEN"):
    return ok(person.get("/payslip-acknowledgements", state=state))["items"]


def answers(person, asked, command, **body):
    return person.post(f"/payslip-acknowledgements/{asked['acknowledgementId']}/{command}", body, etag=asked["etag"])


def test_only_the_employee_acknowledges_and_only_once(company, payslip):
    (asked,) = waiting(company.sam)
    assert ok(company.sam.get("/inbox/counts"))["acknowledgements"]["count"] == 1
    assert waiting(company.wanda) == []

    assert refusal(answers(company.pia, asked, "acknowledge")) == (403, "not-your-task")
    assert ok(answers(company.sam, asked, "acknowledge"))["state"] == "ACKNOWLEDGED"
    assert refusal(answers(company.sam, asked, "dispute", reason="Too late.")) == (409, "acknowledgement-closed")


def test_a_dispute_leaves_the_approval_standing_and_reaches_payroll(company, payslip):
    ok(answers(company.sam, *waiting(company.sam), "dispute", reason="Overtime is missing."))

    (disputed,) = waiting(company.pia, "DISPUTED")
    assert (payslip.state, disputed["disputeReason"]) == ("APPROVED", "Overtime is missing.")
    assert refusal(answers(company.sam, disputed, "resolve", reason="Never mind."))[0] == 403
    assert ok(answers(company.pia, disputed, "resolve", reason="It is paid next month."))["state"] == "RESOLVED"


def test_amending_the_payslip_closes_its_acknowledgement(company, payslip):
    ok(on_document(company.pia, payslip, "amend"))

    assert [row.state for row in company.rows("payslip_acknowledgements")] == ["CANCELLED"]


def test_the_employee_reads_no_comment_anywhere(company, payslip):
    run = f"/workflows/{payslip.workflow_id}"

    for path in (run, f"{run}/history", f"{run}/comments", f"{payslip.path}/history"):
        assert "bonus" not in str(ok(company.sam.get(path)))
    assert company.sam.post(f"{run}/comments", {"body": "Hello"}).status_code == 403
