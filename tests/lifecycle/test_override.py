from tests.support.company import ok, refusal
from tests.support.lifecycle import asks, grants, on_run, operator, override_request, overrides
from tests.support.policies import claim_of, invoice_of, money, payslip_of, step, template
from tests.support.stored import event_types


def test_an_override_approves_under_its_own_name_and_opens_a_review(acme):
    invoice, otto = acme.erp.submits(invoice_of("18750.00 SEK")), operator(acme)
    ok(asks(acme.anna, invoice, acme.olle), 201)

    answer = ok(overrides(otto, invoice))

    assert (answer["approvalMode"], answer["bypassedTaskCount"], answer["reviewRequired"]) == (
        "EMERGENCY_OVERRIDE",
        4,
        True,
    )
    assert {(task["state"], task["cancellationReason"]) for task in invoice.workflow["tasks"]} == {
        ("CANCELLED", "OVERRIDDEN")
    }
    assert event_types(acme, invoice)[-2:] == ["overridden", "approved"]
    assert otto.get(invoice.path).status_code == 404

    (waiting,) = ok(acme.audrey.get("/overrides"))["items"]
    path, verdict = f"/overrides/{waiting['overrideId']}/review", {"verdict": "JUSTIFIED", "comment": "A real outage."}
    acme.changes("otto", roles=["auditor"])
    assert refusal(acme.otto.post(path, verdict, etag=waiting["etag"])) == (403, "not-independent")
    assert ok(acme.audrey.post(path, verdict, etag=waiting["etag"]))["state"] == "REVIEWED"
    assert ok(acme.audrey.get("/overrides"))["items"] == []


def test_a_proof_takes_a_step_up(acme):
    invoice, _ = acme.erp.submits(invoice_of("100.00 SEK")), operator(acme)

    refused = acme.otto.with_token("override").post("/step-up-proofs", {"workflowId": invoice.workflow_id})

    assert refusal(refused) == (401, "step-up-required")
    assert 'error="insufficient_user_authentication"' in refused.headers["www-authenticate"]
    assert 'acr_values="mfa"' in refused.headers["www-authenticate"]


def test_a_proof_serves_one_operator_and_one_run_for_five_minutes(acme, clock):
    invoice, other = (acme.erp.submits(invoice_of("100.00 SEK")) for _ in range(2))
    otto, olga = operator(acme), operator(acme, "olga")
    request = override_request(otto, invoice)
    invalid = (403, "step-up-proof-invalid")

    assert refusal(overrides(otto, other, stepUpProofId=request["stepUpProofId"])) == invalid
    assert refusal(on_run(olga, invoice, "override-approval", **request)) == invalid
    clock.advance(minutes=5)
    assert refusal(on_run(otto, invoice, "override-approval", **request)) == invalid


def test_the_operator_must_list_exactly_what_is_bypassed(acme):
    invoice, otto = acme.erp.submits(invoice_of("100.00 SEK")), operator(acme)
    request = override_request(otto, invoice)
    acme.anna.approves(invoice)

    refused = on_run(otto, invoice, "override-approval", **request)

    assert refusal(refused) == (409, "wrong-task-list")
    assert refused.json()["expectedTaskIds"] == request["acknowledgedIncompleteTaskIds"][1:]


def test_no_override_beyond_the_operators_grant_or_on_their_own_document(company):
    company.publishes(template(step("one", "anna"), types=["EXPENSE_CLAIM"]))
    otto = operator(company, limit=None)
    claim, own = (company.erp.submits(claim_of("100.00 SEK", employee=ref)) for ref in ("sam", "otto"))

    assert refusal(overrides(otto, claim)) == (403, "limit-exceeded")
    grants(company, "otto", "100.00 SEK")
    assert refusal(overrides(otto, own)) == (403, "own-document")
    ok(overrides(otto, claim))


def test_above_the_threshold_a_second_operator_confirms(acme, clock):
    acme.syncs(settings={"secondOperatorAbove": money("1000.00 SEK")})
    invoice, otto, olga = acme.erp.submits(invoice_of("1000.01 SEK")), operator(acme), operator(acme, "olga")
    first = override_request(otto, invoice)

    assert ok(on_run(otto, invoice, "override-approval", **first), 202)["workflowState"] == "IN_REVIEW"
    assert refusal(overrides(otto, invoice)) == (409, "second-operator-required")
    assert [ok(each.get(invoice.path))["workflow"]["allowedActions"] for each in (otto, olga)] == [[], ["OVERRIDE"]]

    clock.advance(hours=1)
    assert ok(olga.get("/overrides", state="AWAITING_CONFIRMATION"))["items"] == []
    ok(overrides(olga, invoice), 202)
    assert refusal(on_run(otto, invoice, "override-approval", **first)) == (403, "step-up-proof-invalid")
    assert ok(overrides(otto, invoice))["workflowState"] == "APPROVED"


def test_the_retry_of_an_override_is_replayed_although_the_operator_no_longer_sees_the_run(acme):
    invoice, otto = acme.erp.submits(invoice_of("100.00 SEK")), operator(acme)
    path, request = f"/workflows/{invoice.workflow_id}/override-approval", override_request(otto, invoice)

    first, again = (otto.post(path, request, etag='"workflow:0"', key="once") for _ in range(2))

    assert (ok(again), again.headers["idempotent-replayed"]) == (ok(first), "true")
    assert otto.post(path, request, etag='"workflow:1"').status_code == 404


def test_a_request_lapses_when_its_operator_loses_the_clearance(company):
    company.publishes(template(step("payroll", "hanna"), types=["PAYSLIP"]))
    company.syncs(settings={"secondOperatorAbove": money("1.00 SEK")})
    payslip, otto, olga = company.pia.submits(payslip_of("100.00 SEK")), operator(company), operator(company, "olga")
    company.syncs(members=[{"ref": ref, "clearances": ["PAYROLL"]} for ref in ("otto", "olga")])
    ok(overrides(otto, payslip), 202)

    company.changes("otto", clearances=[])

    assert ok(overrides(olga, payslip), 202)["workflowState"] == "IN_REVIEW"
