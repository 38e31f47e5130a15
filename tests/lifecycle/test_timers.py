from tests.support.company import ok
from tests.support.lifecycle import adds, asks, happenings, on_investigation, run_timers
from tests.support.policies import invoice_of, member, money, step, template
from tests.support.stored import event_types

REMINDING = {"reminders": ["PT24H", "PT48H"]}


def escalating(company, *escalation, **more):
    company.publishes(template(step("first", "anna", escalation=list(escalation)), step("second", "bo"), **more))
    return company.sam.submits(invoice_of("400.00 SEK"))


def later(company, **duration):
    company.deployment.clock.advance(**duration)
    run_timers(company.deployment)


def test_scenario_1_a_rejected_run_reminds_nobody(company):
    invoice = escalating(company, notifications=REMINDING)
    company.anna.rejects(invoice)

    later(company, days=7)
    run_timers(company.deployment)

    assert [task["state"] for task in invoice.workflow["tasks"]] == ["REJECTED", "CANCELLED"]
    assert "reminder-due" not in event_types(company, invoice)
    assert [job.state for job in company.rows("jobs")] == ["CANCELLED"]


def test_each_reminder_goes_out_once_and_moves_no_tag(company):
    invoice = escalating(company, notifications=REMINDING)

    counts = []
    for hours in (23, 2, 1, 24, 100):
        later(company, hours=hours)
        counts.append(event_types(company, invoice).count("reminder-due"))

    assert (counts, invoice.workflow["version"]) == ([0, 1, 1, 2, 2], 0)


def test_after_an_outage_only_the_latest_reminder_goes_out(company):
    invoice = escalating(company, {"after": "PT1H", "action": "REMIND"}, notifications=REMINDING)
    later(company, days=7)
    assert event_types(company, invoice).count("reminder-due") == 1


def test_someone_who_may_no_longer_decide_is_not_reminded(company):
    invoice = escalating(company, notifications=REMINDING)
    company.changes("anna", status="SUSPENDED")
    later(company, days=7)
    assert "reminder-due" not in event_types(company, invoice)


def test_a_passed_deadline_is_announced_and_counted(acme):
    invoice = acme.erp.submits(invoice_of("400.00 SEK"))
    later(acme, days=3)

    assert event_types(acme, invoice)[-1] == "step-overdue"
    assert ok(acme.anna.get("/inbox/counts"))["overdue"]["count"] == 1


def test_escalations_run_in_order_each_once(company):
    invoice = escalating(
        company,
        {"after": "PT4H", "action": "ADD_APPROVER", "to": member("cecilia")},
        {"after": "PT8H", "action": "REASSIGN", "to": member("carl")},
        {"after": "P2D", "action": "RETURN_TO_OWNER"},
    )

    later(company, hours=5)
    assert invoice.waiting_for == ["anna", "cecilia"]
    later(company, hours=4)
    assert (invoice.waiting_for, invoice.workflow["version"]) == (["carl", "cecilia"], 2)
    later(company, days=2)
    assert (invoice.state, invoice.read()["allowedActions"]) == ("DRAFT", ["EDIT", "SUBMIT", "CANCEL"])
    assert event_types(company, invoice).count("escalated") == 3


def test_an_escalation_with_nobody_to_go_to_leaves_the_task_and_says_so(company):
    company.changes("sam", roles=["submitter", "reviewer"])
    invoice = escalating(company, {"after": "PT4H", "action": "REASSIGN", "to": member("sam")})

    later(company, hours=5)

    assert invoice.waiting_for == ["anna"]
    assert happenings(invoice, "ESCALATION_FAILED")[0]["facts"]["reason"] == "NOBODY_ELIGIBLE"


def test_a_pause_stops_the_escalations_clock(company):
    invoice = escalating(company, {"after": "PT4H", "action": "REASSIGN", "to": member("carl")})
    later(company, hours=3)
    ok(asks(company.anna, invoice, company.sam), 201)
    later(company, days=5)
    ok(on_investigation(company.anna, invoice, "withdraw", reason="No need."))

    later(company, minutes=50)
    assert invoice.waiting_for == ["anna"]
    later(company, minutes=20)
    assert invoice.waiting_for == ["carl"]


def test_approval_on_timeout_is_capped_and_is_nobodys_decision(company):
    small = escalating(
        company, {"after": "P1D", "action": "APPROVE"}, autoApprove={"maximumAmount": money("500.00 SEK")}
    )
    large, watched = (company.sam.submits(invoice_of(amount)) for amount in ("500.01 SEK", "10.00 SEK"))
    ok(adds(company.anna, watched, company.carl), 201)

    later(company, days=2)

    assert (small.waiting_for, large.waiting_for, watched.waiting_for) == (["bo"], ["anna"], ["anna", "carl"])
    company.bo.approves(small)
    assert company.events(small)[-1]["outcome"]["mode"] == "AUTOMATIC"
    assert len(company.rows("workflow_decisions")) == 1
