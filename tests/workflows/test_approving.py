import pytest

from tests.support.company import ok, pointers, refusal
from tests.support.policies import invoice_of, member, standard_template, step, template
from tests.support.stored import event_types, nothing_stored


def test_three_people_approve_an_invoice(acme):
    invoice = acme.erp.submits(invoice_of("18750.00 SEK"))
    assert invoice.plan == {"substance": ["anna"], "budget": ["bo"], "finance-final": ["fia", "filip"]}

    answers = [person.approves(invoice) for person in (acme.anna, acme.bo, acme.fia)]

    assert [(each["workflowState"], each["workflowVersion"], each["nextStep"]) for each in answers] == [
        ("IN_REVIEW", 1, {"key": "budget", "position": 2}),
        ("IN_REVIEW", 2, {"key": "finance-final", "position": 3}),
        ("APPROVED", 3, None),
    ]
    assert invoice.state == "APPROVED"
    assert event_types(acme, invoice) == ["submitted", *["step-activated", "task-decided"] * 3, "approved"]
    assert acme.filip.inbox(state="all") == []


def test_a_later_step_cannot_be_decided_early(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))

    assert acme.fia.inbox(state="all") == []
    assert refusal(acme.fia.tries_to_approve(invoice.task_of("fia"))) == (409, "task-not-actionable")


def test_scenario_3_the_second_any_of_approver_is_too_late(company):
    company.publishes(template(step("finance", "fia", "filip"), step("next", "bo"), step("last", "cecilia")))
    invoice = company.erp.submits(invoice_of("4000.00 SEK"))
    page_left_open = company.fia.task_for(invoice)

    company.filip.approves(invoice)

    assert refusal(company.fia.tries_to_approve(page_left_open)) == (409, "task-not-actionable")
    assert (invoice.waiting_for, invoice.workflow["version"]) == (["bo"], 1)
    assert len(company.rows("workflow_decisions")) == 1


def test_scenario_5_a_new_policy_and_new_groups_leave_an_open_run_as_it_was(acme):
    invoice = acme.erp.submits(invoice_of("18750.00 SEK"))
    before = invoice.workflow

    acme.publishes(standard_template() | {"steps": [step("only", "cecilia")]})
    acme.syncs(members=[{"ref": "bo", "groups": []}, {"ref": "carl", "groups": ["budget-owners"]}])

    after = invoice.workflow
    assert [name for name in ("tasks", "steps", "snapshot", "version") if after[name] != before[name]] == []
    assert acme.erp.submits(invoice_of("18750.00 SEK")).plan == {"only": ["cecilia"]}
    acme.anna.approves(invoice)
    assert (invoice.waiting_for, invoice.workflow["snapshotHash"]) == (["bo"], before["snapshotHash"])


def test_scenario_13_history_shows_an_omitted_step_and_a_cancelled_task_with_reasons(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    acme.anna.approves(invoice)
    acme.filip.approves(invoice)

    told = {event["type"]: event["facts"] for event in invoice.history}

    assert told["STEP_OMITTED"]["stepKey"] == "budget"
    assert "10000.00 SEK" in told["STEP_OMITTED"]["reason"]
    cancelled = told["TASK_CANCELLED"]
    assert (cancelled["taskId"], cancelled["reason"]) == (invoice.task_of("fia")["taskId"], "DECIDED_BY_COLLEAGUE")


def test_a_quorum_needs_that_many_people(company):
    company.publishes(template(step("board", "anna", "bo", "carl", mode="QUORUM", quorum=2)))
    invoice = company.erp.submits(invoice_of("100.00 SEK"))

    assert company.anna.approves(invoice)["workflowState"] == "IN_REVIEW"
    assert company.carl.approves(invoice)["workflowState"] == "APPROVED"
    assert invoice.task_of("bo")["state"] == "CANCELLED"


def test_one_rejection_ends_a_quorum_that_could_still_be_reached(company):
    company.publishes(template(step("board", "anna", "bo", "carl", mode="QUORUM", quorum=2)))
    invoice = company.erp.submits(invoice_of("100.00 SEK"))
    company.anna.approves(invoice)

    assert company.bo.rejects(invoice)["workflowState"] == "REJECTED"


@pytest.mark.parametrize("mode", ["ANY_OF", "ALL_OF"])
def test_optional_tasks_advise_and_lapse(company, mode):
    advisers = [member(ref, required=False) for ref in ("bo", "carl", "cecilia")]
    company.publishes(template(step("review", "anna", *advisers, mode=mode)))
    invoice = company.erp.submits(invoice_of("100.00 SEK"))

    assert company.bo.approves(invoice)["workflowState"] == "IN_REVIEW"
    assert company.carl.rejects(invoice, disposition="FINAL")["workflowState"] == "IN_REVIEW"
    assert company.anna.approves(invoice)["workflowState"] == "APPROVED"

    assert invoice.task_of("cecilia")["cancellationReason"] == "OPTIONAL_LAPSED"
    assert invoice.read()["finallyRejected"] is False


def test_a_step_can_require_a_comment(company):
    company.publishes(template(step("review", "anna", requireComment=True)))
    task = company.anna.task_for(company.erp.submits(invoice_of("100.00 SEK")))

    with nothing_stored(company):
        assert pointers(company.anna.tries_to_approve(task, comment=" \n")) == {"/comment"}
    assert ok(company.anna.tries_to_approve(task, comment="Seen."))["workflowState"] == "APPROVED"


def test_history_keeps_the_name_at_the_time_and_leaves_out_what_is_for_auditors(acme):
    invoice = acme.erp.submits(invoice_of("4000.00 SEK"))
    task, comment = acme.anna.task_for(invoice), "<b>{0}</b> 100% '; -- \\ 🧾\nRäksmörgås"
    path, headers = f"/tasks/{task['taskId']}/approve", {"User-Agent": "marker-browser"}
    ok(acme.anna.post(path, {"comment": comment}, etag=task["etag"], headers=headers))
    acme.changes("anna", displayName="Anna Lind")

    (approval,) = (event for event in invoice.history if event["type"] == "TASK_APPROVED")

    assert (approval["actor"]["displayName"], approval["facts"]["comment"]) == ("Anna", comment)
    for hidden in ("marker-browser", "127.0.0.1", "issuer", "salt"):
        assert hidden not in str(invoice.history)


def test_the_inbox_puts_the_earliest_deadline_first_and_none_last(company, clock):
    clock.freeze("2031-03-03T10:00:00Z")
    company.publishes(template(step("pay", "anna", deadline={"basis": "DOCUMENT_DUE_DATE"})))
    small = {"priority": 200, "all": [{"field": "supplierRef", "operator": "EQ", "value": "patient"}]}
    company.publishes(template(step("pay", "anna"), key="unhurried", matching=small))
    contents = [{"supplierRef": "patient"}, {"dueDate": "2031-06-01"}, {"dueDate": "2031-04-01"}]
    undated, late, soon = (company.erp.submits(invoice_of("1.00 SEK", **each)) for each in contents)

    assert [item["document"]["id"] for item in company.anna.inbox()] == [soon.id, late.id, undated.id]
