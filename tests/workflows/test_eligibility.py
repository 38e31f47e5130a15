"""Authority is checked again when a task is decided, and the decision keeps what it rested on."""

import hashlib

import pytest

from app.audit.service import DENIALS_PER_MINUTE
from tests.support.company import ok, refusal
from tests.support.policies import claim_of, group, invoice_of, member, money, owner, role, step, template
from tests.support.stored import access_entries, content_of, only_denials_stored

GRANT = {"ref": "anna-se", "memberRef": "anna", "maximumAmount": money("5000.00 SEK")}


def anna(**fields):
    return {"members": [{"ref": "anna", **fields}]}


LOSSES = {
    "reviewer role": (step("s", "anna"), anna(roles=["buyer"]), "missing-role"),
    "reviewer role in this entity": (
        step("s", "anna"),
        anna(roles=[{"roleKey": "reviewer", "legalEntityRef": "entity-de"}]),
        "missing-role",
    ),
    "selecting role": (step("s", role("buyer")), anna(roles=["reviewer"]), "relationship-ended"),
    "group": (step("s", group("buyers")), anna(groups=[]), "relationship-ended"),
    "cost centre": (step("s", owner()), {"costCenters": [{"ref": "cc-410", "ownerRef": "bo"}]}, "relationship-ended"),
    "report": (
        step("s", {"selector": "MANAGER"}),
        {"members": [{"ref": "sam", "managerRef": "bo"}]},
        "relationship-ended",
    ),
    "part of the limit": (
        step("s", "anna", requireAuthority=True),
        {"authority": [{"ref": "anna-se", "maximumAmount": money("4999.9999 SEK")}]},
        "limit-exceeded",
    ),
    "grant": (
        step("s", "anna", requireAuthority=True),
        {"authority": [{"ref": "anna-se", "status": "ENDED"}]},
        "limit-exceeded",
    ),
    "limit's currency": (
        step("s", "anna", requireAuthority=True),
        {"authority": [{"ref": "anna-se", "maximumAmount": money("9000000.00 USD")}]},
        "limit-exceeded",
    ),
}


@pytest.mark.parametrize(("asked", "change", "code"), LOSSES.values(), ids=LOSSES)
def test_a_holder_who_has_lost_their_standing_keeps_the_task_and_is_refused(company, asked, change, code):
    company.syncs(**anna(roles=["reviewer", "buyer", "workflow-admin"], groups=["buyers"]), authority=[GRANT])
    company.publishes(template(asked))
    invoice = company.sam.submits(invoice_of("5000.00 SEK"))
    task = company.anna.task_for(invoice)

    company.syncs(**change)

    with only_denials_stored(company):
        assert refusal(company.anna.tries_to_approve(task)) == (403, code)
        assert refusal(company.anna.tries_to_reject(task)) == (403, code)
    assert (invoice.waiting_for, company.anna.inbox()) == (["anna"], [])
    (blocked,) = company.anna.inbox(state="blocked")
    assert "APPROVE" not in blocked["allowedActions"]
    assert {each["action"]: each["code"] for each in blocked["unavailableActions"]}["APPROVE"] == code
    assert "APPROVE" not in ok(company.anna.get(invoice.path))["workflow"]["allowedActions"]


def test_a_member_who_is_not_active_decides_nothing_until_they_are_again(acme):
    task = acme.anna.task_for(acme.erp.submits(invoice_of("100.00 SEK")))

    acme.changes("anna", status="SUSPENDED")
    assert refusal(acme.anna.tries_to_approve(task)) == (404, "not-found")

    acme.changes("anna", status="ACTIVE")
    ok(acme.anna.tries_to_approve(task))


def test_a_revocation_through_one_process_holds_in_another_at_once(acme, deployment):
    invoice = acme.erp.submits(invoice_of("100.00 SEK"))
    with deployment.serve() as http:
        elsewhere = acme.through(http)
        task = elsewhere.anna.task_for(invoice)

        acme.changes("anna", roles=[])

        assert refusal(elsewhere.anna.tries_to_approve(task)) == (403, "missing-role")


def test_nobody_decides_another_persons_task_whatever_their_roles(acme):
    acme.changes("wanda", roles=["workflow-admin", "tenant-admin", "reviewer"])
    acme.changes("erp", roles=["integration", "reviewer"])
    task = acme.anna.task_for(acme.erp.submits(invoice_of("100.00 SEK")))

    assert refusal(acme.wanda.tries_to_approve(task)) == (403, "not-your-task")
    assert refusal(acme.fia.tries_to_approve(task)) == (403, "not-your-task")
    assert refusal(acme.erp.tries_to_approve(task)) == (403, "humans-only")
    assert refusal(acme.carl.tries_to_approve(task)) == (404, "not-found")


def test_an_earlier_approver_is_refused_where_the_step_wants_someone_else(company):
    second = step("second", "anna", "bo", "carl", separation={"denyPriorApprover": True})
    company.publishes(template(step("first", "anna", "bo"), second))
    invoice = company.erp.submits(invoice_of("100.00 SEK"))
    company.anna.approves(invoice)

    assert refusal(company.anna.tries_to_approve(invoice.task_of("anna", "second"))) == (403, "prior-approver")
    assert company.bo.approves(invoice)["workflowState"] == "APPROVED"


def test_whoever_an_earlier_version_concerned_stays_barred(company):
    company.publishes(template(step("review", role("reviewer")), types=["EXPENSE_CLAIM"]))
    claim = company.erp.submits(claim_of("100.00 SEK", employee="anna"))
    company.bo.rejects(claim)

    claim.resubmit(employeeRef="E-carl")

    assert claim.plan == {"review": ["bo", "cecilia", "fia", "filip", "hanna"]}


def test_a_decision_keeps_its_grounds(company, clock):
    clock.freeze("2031-03-03T10:00:00Z")
    rate = {"date": "2031-03-03", "from": "EUR", "to": "SEK", "rate": "11.00"}
    company.syncs(authority=[GRANT], exchangeRates=[rate])
    company.publishes(template(step("s", member("anna", maximumAmount=money("9000.00 SEK")), requireAuthority=True)))
    invoice = company.erp.submits(invoice_of("400.00 EUR"))
    company.syncs(exchangeRates=[rate | {"rate": "99.00"}])

    decision_id = company.anna.with_token(acr="mfa").approves(invoice)["decisionId"]
    company.changes("anna", displayName="Anna Lind")

    grounds = content_of(company, decision_id)
    assert grounds["contentSha256"] == ok(company.erp.get(f"{invoice.path}/versions/1"))["contentSha256"]
    assert grounds["snapshotSha256"] == invoice.workflow["snapshotHash"]
    (cover,) = grounds["covers"]
    assert cover["basis"]["maximumAmount"] == money("9000.00 SEK")
    assert cover["grant"] == {"ref": "anna-se", "maximumAmount": money("5000.00 SEK")}
    assert "11.00" in str(grounds["conversions"])
    assert grounds["separation"]["denySubmitter"] is True
    assert (grounds["authentication"]["acr"], grounds["authentication"]["steppedUp"]) == ("mfa", True)
    assert (grounds["channel"], grounds["actor"]["displayName"]) == ("API", "Anna")
    (decision,) = company.rows("workflow_decisions")
    (stored,) = company.rows("contents", "id = %s", decision_id)
    assert decision.grounds_sha256 == hashlib.sha256(stored.body).digest()


def test_a_refused_attempt_on_a_visible_task_is_audited(acme):
    invoice = acme.erp.submits(invoice_of("100.00 SEK"))
    task = acme.anna.task_for(invoice)

    refused, hidden = acme.fia.tries_to_approve(task), acme.carl.tries_to_approve(task)

    (entry,) = access_entries(acme, acme.fia, "ACCESS_DENIED")
    assert (str(entry.target_id), str(entry.document_id)) == (task["taskId"], invoice.id)
    assert entry.request_id == refused.headers["x-request-id"]
    assert content_of(acme, entry.id)["facts"]["code"] == "not-your-task"
    assert (hidden.status_code, access_entries(acme, acme.carl, "ACCESS_DENIED")) == (404, [])


def test_denials_are_audited_at_a_bounded_rate_for_each_member(acme, clock):
    clock.freeze()
    task = acme.anna.task_for(acme.erp.submits(invoice_of("100.00 SEK")))

    statuses = {acme.fia.tries_to_approve(task).status_code for _ in range(DENIALS_PER_MINUTE + 5)}
    acme.filip.tries_to_approve(task)

    assert statuses == {403}
    assert len(access_entries(acme, acme.fia, "ACCESS_DENIED")) == DENIALS_PER_MINUTE
    assert len(access_entries(acme, acme.filip, "ACCESS_DENIED")) == 1
    clock.advance(minutes=1)
    acme.fia.tries_to_approve(task)
    assert len(access_entries(acme, acme.fia, "ACCESS_DENIED")) == DENIALS_PER_MINUTE + 1
