import pytest

from tests.support import paying
from tests.support.company import ok, pointers, refusal
from tests.support.lifecycle import on_document
from tests.support.paying import acknowledges, approval_of, approved, fails, on_case
from tests.support.policies import document, payslip_of, step, template
from tests.support.stored import event_types
from tests.web.support import Visitor


def told(answer):
    found = ok(answer, 201)
    assert found["applied"] == (found["outcome"] == "APPLIED")
    return found["outcome"], found["downstreamState"]


def case_of(acme, case_id):
    return ok(acme.wanda.get(f"/remediation-cases/{case_id}"))


def listed(person, **filters):
    return [each["caseId"] for each in ok(person.get("/remediation-cases", limit=200, **filters))["items"]]


def test_acknowledgements_move_only_the_downstream_state_and_only_forward(acme):
    invoice = approved(acme)
    run, states = invoice.workflow, ("EXPORT_PENDING", "POSTED", "EXPORTED", "POSTED", "PAID")

    assert [told(acknowledges(acme.erp, invoice, state)) for state in states] == [
        ("APPLIED", "EXPORT_PENDING"),
        ("APPLIED", "POSTED"),
        ("BACKWARD", "POSTED"),
        ("REPEATED", "POSTED"),
        ("APPLIED", "PAID"),
    ]

    assert (invoice.state, invoice.read()["downstreamState"], invoice.workflow) == ("APPROVED", "PAID", run)
    assert tuple(each["state"] for each in ok(acme.erp.get(f"{invoice.path}/acknowledgements"))["items"]) == states
    assert [each["downstream"]["state"] for each in acme.events(invoice) if "downstream" in each] == [
        "EXPORT_PENDING",
        "POSTED",
        "PAID",
    ]


def test_an_acknowledgement_names_an_event_of_the_document_its_version_and_a_state_of_its_type(acme):
    invoice, other = approved(acme), approval_of(approved(acme))

    assert pointers(acknowledges(acme.erp, invoice, "PAYROLL_FINALIZED", other, downstreamRef=None)) == {
        "/state",
        "/eventId",
        "/downstreamRef",
    }
    assert pointers(acknowledges(acme.erp, invoice, "PAID", documentVersionId=other["documentVersionId"])) == {
        "/documentVersionId"
    }
    assert pointers(acknowledges(acme.erp, invoice, "NOT_STARTED")) == {"/state"}


def test_word_of_a_superseded_approval_is_late_and_a_payment_on_it_is_looked_into(acme):
    invoice = approved(acme)
    old = approval_of(invoice)
    ok(acknowledges(acme.erp, invoice, "POSTED"), 201)
    ok(on_document(acme.erp, invoice, "amend"))
    invoice.resubmit()
    paying.approve(acme, invoice)

    for state in ("POSTED", "FAILED", "PAID"):
        answer = acknowledges(acme.erp, invoice, state, old)
        case_id = answer.json()["remediationCaseId"]
        assert (told(answer), bool(case_id)) == (("LATE", "NOT_STARTED"), state == "PAID")

    assert told(acknowledges(acme.erp, invoice, "EXPORTED")) == ("APPLIED", "EXPORTED")
    found = case_of(acme, case_id)
    assert (found["cause"], found["state"], found["allowedActions"]) == ("PAID_WITHOUT_APPROVAL", "OPEN", ["CLOSE"])
    assert refusal(on_case(acme.wanda, case_id, "retry")) == (409, "nothing-to-redo")
    assert refusal(on_case(acme.erp, case_id, "close")) == (403, "missing-role")
    assert ok(on_case(acme.wanda, case_id, "close"))["state"] == "CLOSED"


def test_a_failure_opens_one_case_that_stays_in_sight_until_the_document_moves_on(acme):
    invoice = approved(acme)
    ok(acknowledges(acme.erp, invoice, "EXPORTED"), 201)
    case_id = fails(acme.erp, invoice, errorCode="ACCOUNT_CLOSED")
    assert fails(acme.erp, invoice, message="Account 6540 is closed.") == case_id
    assert told(acknowledges(acme.erp, invoice, "EXPORT_PENDING")) == ("BACKWARD", "FAILED")
    assert (invoice.state, case_of(acme, case_id)["acknowledgement"]["message"]) == (
        "APPROVED",
        "Account 6540 is closed.",
    )

    retried = ok(on_case(acme.wanda, case_id, "retry"))
    assert (retried["state"], retried["document"]["downstreamState"]) == ("RETRYING", "EXPORTED")
    assert case_id in listed(acme.wanda)
    assert (fails(acme.erp, invoice), case_of(acme, case_id)["state"]) == (case_id, "OPEN")
    assert told(acknowledges(acme.erp, invoice, "POSTED")) == ("APPLIED", "POSTED")

    assert case_id in set(listed(acme.wanda, state="RECOVERED")) - set(listed(acme.wanda))
    assert refusal(on_case(acme.wanda, case_id, "close")) == (409, "case-resolved")
    assert [name for name in event_types(acme, invoice) if name.startswith("remediation")] == [
        f"remediation-{name}" for name in ("opened", "retried", "opened", "recovered")
    ]
    assert [word for word in ("ACCOUNT_CLOSED", "6540 is", "V-1") if word in str(acme.events(invoice))] == []


def test_the_state_already_reached_ends_a_case_only_as_the_answer_to_its_retry(acme):
    invoice = approved(acme)
    ok(acknowledges(acme.erp, invoice, "EXPORTED"), 201)
    case_id = fails(acme.erp, invoice)
    ok(on_case(acme.wanda, case_id, "retry"))
    retry_event = acme.events(invoice)[-1]["eventId"]

    assert told(acknowledges(acme.erp, invoice, "EXPORTED")) == ("REPEATED", "EXPORTED")
    assert case_of(acme, case_id)["state"] == "RETRYING"
    ok(acknowledges(acme.erp, invoice, "EXPORTED", eventId=retry_event), 201)
    assert case_of(acme, case_id)["state"] == "RECOVERED"


def test_a_closed_case_leaves_the_failure_and_a_new_failure_opens_another(acme):
    invoice = approved(acme)
    case_id = fails(acme.erp, invoice, downstreamRef=None)

    assert refusal(on_case(acme.erp.with_token("admin"), case_id, "close")) == (403, "missing-scope")
    assert ok(on_case(acme.erp, case_id, "close"))["document"]["downstreamState"] == "FAILED"
    assert fails(acme.erp, invoice) not in (None, case_id)


@pytest.mark.parametrize("through_the_case", [True, False])
def test_an_amendment_ends_the_case_and_resets_the_state(acme, through_the_case):
    invoice = approved(acme)
    release, case_id = ok(paying.releases(acme.erp, invoice), 201), fails(acme.erp, invoice)
    assert "AMEND" not in case_of(acme, case_id)["allowedActions"]
    assert refusal(on_case(acme.wanda, case_id, "amend")) == (409, "release-stands")
    ok(paying.voids(acme.erp, release))

    ok(on_case(acme.wanda, case_id, "amend") if through_the_case else on_document(acme.erp, invoice, "amend"))

    assert (invoice.state, invoice.read()["downstreamState"]) == ("DRAFT", "NOT_STARTED")
    assert case_id in set(listed(acme.wanda, state="AMENDED")) - set(listed(acme.wanda))
    invoice.resubmit()
    paying.approve(acme, invoice)
    assert refusal(on_case(acme.wanda, case_id, "amend")) == (409, "case-resolved")


def test_a_failure_after_payment_opens_a_case_and_the_document_stays_paid(acme):
    invoice = approved(acme)
    ok(acknowledges(acme.erp, invoice, "PAID"), 201)

    assert told(answer := acknowledges(acme.erp, invoice, "FAILED")) == ("SETTLED", "PAID")
    assert ok(on_case(acme.wanda, answer.json()["remediationCaseId"], "retry"))["document"]["downstreamState"] == "PAID"


def test_a_tenants_own_path_is_followed_and_what_comes_after_paid_is_paid(acme):
    ok(acme.admin.put("/document-types/GRANT", {"displayName": "Grant", "downstreamStates": ["PAID", "REPORTED"]}))
    acme.publishes(template(step("one", "hanna"), key="grants", types=["GRANT"]))
    grant = paying.approve(acme, acme.erp.submits(document("GRANT", "10.00 SEK")))

    assert told(acknowledges(acme.erp, grant, "REPORTED")) == ("APPLIED", "REPORTED")
    assert refusal(on_document(acme.erp, grant, "amend")) == (409, "already-paid")


def test_a_document_that_stops_partway_is_listed_from_its_last_move(deployment, clock):
    acme = paying.paying_company(deployment)
    stuck, moving, paid, failed, amended, _ = (approved(acme) for _ in range(6))
    salaries = paying.approve(acme, acme.payer.submits(paying.proposal_of(paying.line(None), isPayroll=True)))
    payslip = paying.approve(acme, acme.pia.submits(payslip_of("1.00 SEK")))
    for each in (stuck, moving, paid, failed, amended, salaries):
        ok(acknowledges(acme.payer, each, "EXPORTED"), 201)
    cutoff = clock().isoformat()
    clock.advance(hours=1)
    for each, state in ((stuck, "EXPORTED"), (moving, "POSTED"), (paid, "PAID"), (payslip, "PAYROLL_FINALIZED")):
        ok(acknowledges(acme.payer, each, state), 201)
    fails(acme.erp, failed)
    ok(on_document(acme.erp, amended, "amend"))

    def stalled(person, **filters):
        return [each["document"]["id"] for each in ok(person.get("/stalled-approvals", **filters))["items"]]

    assert stalled(acme.payer) == [stuck.id, moving.id, salaries.id]
    assert stalled(acme.payer, documentType="PAYMENT_PROPOSAL") == [salaries.id]
    assert (stalled(acme.wanda, movedUntil=cutoff), stalled(acme.sam)) == ([stuck.id], [])
    first = ok(acme.wanda.get("/stalled-approvals", limit=1))
    assert stalled(acme.wanda, limit=1, cursor=first["nextCursor"]) == [moving.id]

    page = Visitor(acme.wanda).open("/remediation").follow("Not finished")
    assert ("Exported" in page.text, "Posted" in page.text, len(page.texts("//tbody//a"))) == (True, True, 2)
    assert len(page.press("Show", hours="1").texts("//tbody//a")) == 1


def test_the_lists_hold_what_waits_and_only_what_the_reader_may_see(deployment, clock):
    acme = paying.paying_company(deployment)
    early, taken = approved(acme), approved(acme)
    payslips = [paying.approve(acme, acme.pia.submits(payslip_of("1.00 SEK"))) for _ in range(2)]
    secret = fails(acme.payer, payslips[1])
    ok(acknowledges(acme.erp, taken, "EXPORTED"), 201)
    cutoff = clock().isoformat()
    clock.advance(hours=1)
    late = approved(acme)

    def waiting(person, **filters):
        return [each["document"]["id"] for each in ok(person.get("/unacknowledged-approvals", **filters))["items"]]

    assert waiting(acme.payer) == [early.id, payslips[0].id, late.id]
    assert waiting(acme.wanda) == [early.id, late.id]
    assert waiting(acme.payer, approvedUntil=cutoff, documentType="SUPPLIER_INVOICE") == [early.id]
    assert waiting(acme.sam) == waiting(acme.olle) == []
    assert (listed(acme.payer), listed(acme.wanda), listed(acme.sam)) == ([secret], [], [])
    assert refusal(acme.wanda.get(f"/remediation-cases/{secret}")) == (404, "not-found")
    first = ok(acme.wanda.get("/unacknowledged-approvals", limit=1))
    assert waiting(acme.wanda, limit=1, cursor=first["nextCursor"]) == [late.id]
    assert first["items"][0]["eventId"] == acme.events(early)[-1]["eventId"]
