import pytest

from tests.support.company import ok, pointers, refusal
from tests.support.lifecycle import delegates, grants, happenings, revokes
from tests.support.policies import invoice_of, money, payslip_of, step, template


def test_a_delegate_decides_current_and_new_tasks_for_the_delegator(acme):
    current = acme.erp.submits(invoice_of("4000.00 SEK"))
    delegation = ok(delegates(acme.anna, acme.carl), 201)
    new = acme.erp.submits(invoice_of("5000.00 SEK"))

    assert delegation["status"] == "ACTIVE"
    assert [(item["actingFor"]["ref"], item["assignmentReason"]) for item in acme.carl.inbox()] == [
        ("anna", "You stand in for Anna")
    ] * 2
    assert acme.carl.inbox(source="own") == []
    acme.carl.approves(current)
    acme.carl.approves(new, actingUnderDelegationId=delegation["delegationId"])

    (approval,) = happenings(current, "TASK_APPROVED")
    assert (approval["message"], approval["facts"]["actingUnderDelegation"]) == (
        "Carl approved step substance for Anna.",
        True,
    )
    assert {str(row.acting_for_membership_id) for row in acme.rows("workflow_decisions")} == {acme.anna.id}


def test_a_delegation_lends_nothing_outside_its_window(acme, clock):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    task = acme.anna.task_for(invoice)
    clock.freeze()
    assert ok(delegates(acme.anna, acme.carl, starts_in_days=1, days=1), 201)["status"] == "SCHEDULED"
    assert acme.carl.tries_to_approve(task).status_code == 404

    clock.advance(days=1)
    assert acme.carl.get(invoice.path).status_code == 200
    clock.advance(days=1)
    assert (acme.carl.inbox(), acme.carl.tries_to_approve(task).status_code) == ([], 404)


@pytest.mark.parametrize(
    "scope",
    [
        {"documentTypes": ["RECEIPT"]},
        {"costCenterRefs": ["cc-420"]},
        {"legalEntityRefs": ["entity-de"]},
        {"maximumAmount": money("3999.99 SEK")},
        {"maximumAmount": money("1000000.00 USD")},
    ],
)
def test_a_delegation_lends_nothing_outside_its_scope(acme, scope):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    ok(delegates(acme.anna, acme.carl, **scope), 201)

    assert acme.carl.inbox(state="all") == ok(acme.carl.get("/documents"))["items"] == []
    assert acme.carl.tries_to_approve(acme.anna.task_for(invoice)).status_code == 404


def test_a_delegation_is_not_passed_on(acme):
    acme.erp.submits(invoice_of("4000.00 SEK"))
    ok(delegates(acme.anna, acme.carl), 201)
    ok(delegates(acme.carl, acme.cecilia), 201)

    assert acme.cecilia.inbox(state="all") == []


def test_overlaps_and_cycles_are_refused_only_where_time_and_scope_both_meet(acme):
    ok(delegates(acme.anna, acme.carl, costCenterRefs=["cc-410"]), 201)
    ok(delegates(acme.carl, acme.bo), 201)

    assert refusal(delegates(acme.anna, acme.fia)) == (409, "delegation-overlap")
    assert refusal(delegates(acme.bo, acme.anna)) == (409, "delegation-cycle")
    ok(delegates(acme.anna, acme.fia, costCenterRefs=["cc-420"]), 201)
    ok(delegates(acme.bo, acme.anna, costCenterRefs=["cc-400"]), 201)
    ok(delegates(acme.bo, acme.anna, starts_in_days=8), 201)


def test_under_a_selectors_limit_a_delegate_must_match_it_or_hold_a_grant(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    acme.anna.approves(invoice)
    ok(delegates(acme.fia, acme.carl), 201)

    (item,) = acme.carl.inbox(state="blocked")
    assert refusal(acme.carl.tries_to_approve(item)) == (403, "limit-exceeded")
    grants(acme, "carl", "4000.00 SEK")
    assert acme.carl.approves(invoice)["workflowState"] == "APPROVED"


def test_separation_holds_for_both_people_and_one_person_counts_once(company):
    company.publishes(template(step("both", "carl", "bo", mode="ALL_OF")))
    annas = company.anna.submits(invoice_of("100.00 SEK"))
    ok(delegates(company.carl, company.anna), 201)
    ok(delegates(company.bo, company.carl, documentTypes=["SUPPLIER_INVOICE"]), 201)

    assert refusal(company.anna.tries_to_approve(annas.task_of("carl"))) == (403, "own-document")
    ok(company.carl.tries_to_approve(annas.task_of("carl")))
    assert refusal(company.carl.tries_to_approve(annas.task_of("bo"))) == (403, "already-counted")


def test_a_delegate_loses_what_the_delegator_loses(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    ok(delegates(acme.anna, acme.carl), 201)
    task = acme.carl.task_for(invoice)

    acme.syncs(costCenters=[{"ref": "cc-410", "ownerRef": "bo"}])

    assert refusal(acme.carl.tries_to_approve(task)) == (403, "delegator-not-eligible")


def test_a_delegation_lends_no_clearance(company):
    company.publishes(template(step("payroll", "hanna"), types=["PAYSLIP"]))
    payslip = company.pia.submits(payslip_of("31000.00 SEK"))
    ok(delegates(company.hanna, company.carl), 201)

    assert company.carl.inbox(state="all") == []
    assert company.carl.tries_to_approve(company.hanna.task_for(payslip)).status_code == 404


def test_only_the_delegator_or_an_admin_delegates_and_only_to_a_reviewer(acme):
    assert refusal(delegates(acme.anna, acme.bo, by=acme.carl)) == (403, "not-your-delegation")
    assert pointers(delegates(acme.anna, acme.olle, days=-2, costCenterRefs=["cc-9"])) == {
        "/delegateMembershipId",
        "/validUntil",
        "/scope/costCenterRefs/0",
    }
    arranged = ok(delegates(acme.anna, acme.bo, by=acme.wanda), 201)
    assert revokes(acme.carl, arranged).status_code == 404


def test_scenario_14_a_delegation_outlasts_a_sync_and_both_its_ends_are_audited(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    delegation = ok(delegates(acme.anna, acme.carl), 201)

    acme.syncs(members=[{"ref": ref, "displayName": f"{ref} again", "roles": ["reviewer"]} for ref in ("anna", "carl")])
    task = acme.carl.task_for(invoice)
    ok(revokes(acme.anna, delegation), 204)

    assert acme.carl.tries_to_approve(task).status_code == 404
    assert refusal(revokes(acme.anna, delegation)) == (409, "delegation-ended")
    entries = acme.rows(
        "audit_events",
        "target_id = %s and subject_type = 'CONFIGURATION' order by chain_no",
        delegation["delegationId"],
    )
    assert [entry.action for entry in entries] == ["DELEGATION_CREATED", "DELEGATION_REVOKED"]


def test_someone_who_was_skipped_in_a_step_does_not_count_again_as_a_delegate(company):
    both = step("both", "anna", "carl", mode="ALL_OF")
    company.publishes(template(step("first", "anna"), both, skipRepeatedApprover=True))
    invoice = company.erp.submits(invoice_of("100.00 SEK"))
    ok(delegates(company.carl, company.anna), 201)
    company.anna.approves(invoice)

    assert refusal(company.anna.tries_to_approve(invoice.task_of("carl"))) == (403, "already-counted")
    assert company.carl.approves(invoice)["workflowState"] == "APPROVED"


def test_ones_own_delegations_take_the_scope_decide_and_other_peoples_the_scope_admin(acme):
    deciding, administering = acme.wanda.with_token("decide"), acme.anna.with_token("admin")
    missing = (403, "missing-scope")

    assert refusal(delegates(acme.anna, acme.carl, by=deciding)) == missing
    assert refusal(delegates(acme.anna, acme.carl, by=administering)) == missing
    delegation = ok(delegates(acme.anna, acme.carl, by=acme.wanda.with_token("admin")), 201)
    assert refusal(revokes(deciding, delegation)) == refusal(revokes(administering, delegation)) == missing
    ok(revokes(acme.carl.with_token("decide"), delegation), 204)


def test_a_document_without_a_cost_centre_is_outside_every_list_of_cost_centres(company):
    company.publishes(template(step("one", "anna")))
    company.erp.submits(invoice_of("100.00 SEK", costCenterRef=None))
    ok(delegates(company.anna, company.carl, costCenterRefs=["cc-410"]), 201)

    assert (len(company.anna.inbox()), company.carl.inbox(state="all")) == (1, [])


def test_a_delegation_that_an_admin_arranged_does_not_cover_that_admins_own_documents(acme):
    acme.changes("wanda", roles=["workflow-admin", "submitter"])
    own, other = acme.wanda.submits(invoice_of("100.00 SEK")), acme.erp.submits(invoice_of("100.00 SEK"))

    ok(delegates(acme.anna, acme.carl, by=acme.wanda), 201)

    assert [item["document"]["id"] for item in acme.carl.inbox(state="all")] == [other.id]
    assert acme.carl.tries_to_approve(own.task_of("anna")).status_code == 404
