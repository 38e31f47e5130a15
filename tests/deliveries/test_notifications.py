"""Who is told what."""

import json

import pytest
from structlog.testing import capture_logs

from app.notifications.service import planning
from app.workers.notifier import ATTEMPTS
from tests.deliveries.office import PUBLIC_URL, anna_decides, fates, invoice, prefers, told
from tests.support import lifecycle, paying
from tests.support.company import ok, refusal
from tests.support.policies import invoice_of, member, money, payslip_of, step, template


def test_each_step_tells_its_approvers_once_and_links_to_the_document(acme, mail):
    document = acme.sam.submits(invoice_of("100.00 SEK"))
    (first,) = mail()
    acme.anna.approves(document)

    assert told([first]) == ["anna: To decide"]
    assert first["Subject"] == f"To decide: Supplier invoice {document.id[-6:].upper()}"
    assert first["From"] == {"Name": "Approvals", "Address": "approvals@acme.example"}
    link = f"{PUBLIC_URL}/app/{acme.slug}/documents/{document.id}"
    assert link in first["Text"].split()
    assert f'href="{link}"' in first["HTML"]
    assert told(mail()) == ["fia: To decide", "filip: To decide"]
    assert mail() == []

    followed = acme.http.get(link.removeprefix(PUBLIC_URL))
    assert (followed.status_code, "/sign-in" in followed.headers["location"]) == (303, True)


def test_a_message_is_in_the_readers_language_and_time(company, mail, clock):
    clock.freeze("2027-03-01T09:00:00Z")
    company.admin.put("/settings", {"caseNumbers": True})
    deadline = {"basis": "ACTIVATED_AT", "after": "P2D"}
    anna_decides(company, {"deadline": deadline, "labels": {"en": "Substance", "sv-SE": "Sakattest"}})
    prefers(company.anna, language="sv", timeZone="Europe/Helsinki")
    number = invoice(company.erp).read()["caseNumber"]

    (sent,) = mail()

    assert sent["Subject"] == f"Att attestera: Leverantörsfaktura {number}"
    assert sent["Text"].splitlines()[1:3] == ["Steg: Sakattest", "Tidsfrist: ons 3 mars 2027, 11:00 (Europe/Helsinki)"]


def test_scenario_7_a_recipient_who_is_deactivated_gets_nothing_and_decides_nothing(company, mail, mailpit, clock):
    anna_decides(company)
    document = invoice(company.erp)
    task = company.anna.task_for(document)
    with mailpit.answering(451):
        assert mail() == []
    assert fates(company.anna) == [("ASSIGNMENT", "WAITING", "smtp-451")]

    company.changes("anna", status="SUSPENDED")
    clock.advance(minutes=1)

    assert mail() == []
    assert [(row.state, row.cause) for row in company.rows("notifications")] == [("DROPPED", "recipient-inactive")]
    assert refusal(company.anna.tries_to_approve(task)) == (404, "not-found")
    assert document.state == "IN_REVIEW"


def test_scenario_17_neither_a_comment_nor_an_amount_reaches_mail_chat_events_or_logs(company, mail, receiver):
    anna_decides(company)
    ok(company.sam.put("/me/notification-chat", {"format": "TEAMS", "url": receiver.url + "/chat-token"}))
    ok(company.erp.post("/webhooks", {"url": receiver.url}), 201)
    with capture_logs() as logs:
        document = company.sam.submits(invoice_of("7391.37 SEK", displayRef="F-OKAPI", supplierName="Tapir AB"))
        mails = mail()
        ok(lifecycle.asks(company.anna, document, company.sam, "Is this for the axolotl?"), 201)
        mails += mail()
        ok(lifecycle.on_investigation(company.sam, document, "response", response="For the narwhal."))
        mails += mail()
        ok(lifecycle.resumes(company.anna, document))
        company.anna.rejects(document, comment="Ask the quokka.")
        mails += mail()

    assert told(mails) == ["anna: Answered", "anna: To decide", "sam: A question for you", "sam: Rejected"]
    assert {each.path for each in receiver.requests} == {"/hook", "/hook/chat-token"}
    places = {
        "mail": [[each[part] for part in ("Subject", "Text", "HTML")] for each in mails],
        "chat and webhooks": [each.json for each in receiver.requests],
        "events": ok(company.erp.get("/events")),
        "logs": logs,
        "queues": [company.rows(table) for table in ("notifications", "jobs", "webhook_attempts")],
    }
    for place, content in places.items():
        text = json.dumps(content, default=str).lower()
        for hidden in ("7391.37", "7391,37", "391.37", "okapi", "tapir", "axolotl", "narwhal", "quokka", "chat-token"):
            assert hidden not in text, place


def test_a_message_that_has_lost_its_point_is_dropped(acme, mail, mailpit, clock):
    decided, out_of_reach = invoice(acme.erp), invoice(acme.erp, costCenterRef="cc-420")
    with mailpit.answering(451):
        mail()
    acme.anna.rejects(decided)
    acme.syncs(costCenters=[{"ref": "cc-420", "ownerRef": "bo"}])
    clock.advance(minutes=1)

    assert mail() == []
    assert fates(acme.anna) == fates(acme.carl) == [("ASSIGNMENT", "DROPPED", "outdated")]
    assert out_of_reach.waiting_for == ["carl"]


def platform_sets(company, column, value):
    change = f"update tenants set {column} = %s, configuration_stamp = gen_random_uuid() where id = %s"
    company.deployment.sql(change, value, company.id)


@pytest.mark.parametrize(
    ("column", "away", "back"), [("status", "SUSPENDED", "ACTIVE"), ("home_region", "eu-west", "default")]
)
def test_the_messages_of_a_suspended_or_moved_tenant_wait_for_it(company, mail, clock, column, away, back):
    anna_decides(company)
    invoice(company.erp)
    platform_sets(company, column, away)
    assert mail() == []

    platform_sets(company, column, back)
    clock.advance(minutes=5)

    assert told(mail()) == ["anna: To decide"]


def test_a_closed_tenant_is_sent_nothing_and_its_digests_end(company, mail, clock):
    anna_decides(company, notifications={"initial": "DIGEST"})
    invoice(company.erp)
    assert mail() == []
    platform_sets(company, "status", "CLOSED")
    clock.advance(days=4)

    assert mail() == []
    assert [(row.kind, row.state) for row in company.rows("notifications")] == [("DIGEST", "DROPPED")]


def test_a_delegate_hears_once_of_the_tasks_that_are_open_when_the_delegation_begins(company, mail, clock, monkeypatch):
    monkeypatch.setattr(planning, "TASKS_PER_TURN", 1)
    anna_decides(company)
    *_, decided = (invoice(company.erp) for _ in range(3))
    assert told(mail()) == ["anna: To decide"] * 3
    ok(lifecycle.revokes(company.anna, ok(lifecycle.delegates(company.anna, company.bo), 201)), 204)
    ok(lifecycle.delegates(company.anna, company.carl, starts_in_days=1, days=1), 201)
    ok(lifecycle.delegates(company.anna, company.carl, starts_in_days=3, days=1), 201)
    company.anna.approves(decided)
    assert mail() == []

    clock.advance(days=1)
    assert told(mail()) == ["carl: To decide"] * 2
    clock.advance(days=2)
    assert mail() == []


def test_a_failure_that_has_passed_is_told_to_nobody(company, mail):
    anna_decides(company)
    passed, lasting = invoice(company.erp), invoice(company.erp)
    for each in (passed, lasting):
        company.anna.approves(each)
        case_id = paying.fails(company.erp, each)
    ok(paying.acknowledges(company.erp, passed, "POSTED"), 201)

    (sent,) = mail()

    assert (told([sent]), case_id in sent["Text"]) == (["wanda: To put right"], True)


def test_an_assignment_that_met_a_pause_goes_out_on_resuming(company, mail, mailpit, clock):
    company.publishes(template(step("only", "anna", "carl")))
    document = invoice(company.erp)
    with mailpit.answering(451):
        mail()
    ok(lifecycle.asks(company.anna, document, company.olle), 201)
    clock.advance(minutes=1)
    (question,) = mail()
    assert "Asked by Anna." in question["Text"]

    ok(
        lifecycle.on_investigation(
            company.anna, document, "reassign", investigatorMembershipId=company.bo.id, reason="Away."
        )
    )
    assert told(mail()) == ["bo: A question for you"]
    ok(lifecycle.on_investigation(company.anna, document, "withdraw", reason="No need."))
    assert told(mail()) == ["anna: To decide", "carl: To decide"]


def test_delegates_successors_and_added_approvers_are_told(company, mail):
    anna_decides(company)
    ok(lifecycle.delegates(company.anna, company.carl), 201)
    document = invoice(company.erp)
    mails = mail()
    assert told(mails) == ["anna: To decide", "carl: To decide"]
    assert [each["To"][0]["Name"] for each in mails if "You stand in for Anna." in each["Text"]] == ["Carl"]

    ok(lifecycle.adds(company.anna, document, company.fia), 201)
    ok(lifecycle.reassigns(company.anna, company.anna.task_for(document), company.bo))

    assert told(mail()) == ["bo: To decide", "fia: To decide"]


def test_reminders_follow_the_template_and_after_an_outage_only_the_latest_goes_out(company, mail, mailpit, clock):
    anna_decides(company, notifications={"initial": "NONE", "reminders": ["PT1H", "PT2H", "PT3H", "PT9H"]})
    document = invoice(company.erp)
    assert mail() == []
    clock.advance(hours=1)
    assert told(mail()) == ["anna: Reminder"]

    with mailpit.answering(451):
        for _ in range(2):
            clock.advance(hours=1)
            mail()
    clock.advance(hours=1)
    assert told(mail()) == ["anna: Reminder"]
    assert [fate[1:] for fate in fates(company.anna)] == [("SENT", None), ("DROPPED", "superseded"), ("SENT", None)]

    company.anna.approves(document)
    clock.advance(days=7)
    assert mail() == []


def test_each_kind_of_escalation_tells_whoever_must_act(company, mail, clock):
    ladder = [
        {"after": "PT2H", "action": "REASSIGN", "to": member("bo")},
        {"after": "PT3H", "action": "ADD_APPROVER", "to": member("carl")},
        {"after": "PT4H", "action": "RETURN_TO_OWNER"},
    ]
    anna_decides(company, {"escalation": ladder, "deadline": {"basis": "ACTIVATED_AT", "after": "PT1H"}})
    invoice(company.sam)
    company.changes("carl", status="SUSPENDED")
    hours = []
    for _ in range(5):
        hours.append(told(mail()))
        clock.advance(hours=1)

    assert hours == [
        ["anna: To decide"],
        ["anna: Overdue"],
        ["bo: Escalated to you"],
        ["wanda: Escalation failed"],
        ["sam: Returned"],
    ]


def test_no_preference_silences_or_delays_an_override_alert(company, mail, clock):
    anna_decides(company, notifications={"initial": "NONE"})
    ok(company.admin.put("/settings", {"secondOperatorAbove": money("10.00 SEK")}))
    otto, olga = lifecycle.operator(company, "otto"), lifecycle.operator(company, "olga")
    lifecycle.operator(company, "ove", limit="1.00 SEK")
    company.syncs(members=[{"ref": ref, "email": f"{ref}@acme.example"} for ref in ("otto", "olga", "ove")])
    hours = {"from": f"{clock().hour:02}:00", "until": f"{(clock().hour + 3) % 24:02}:00"}
    prefers(company.audrey, email=False, timeZone="UTC", quietHours=hours)
    document = invoice(company.erp)

    ok(lifecycle.overrides(otto, document), 202)
    assert told(mail()) == ["olga: Override to confirm"]
    ok(lifecycle.overrides(olga, document))

    assert told(mail()) == [f"{ref}: Emergency override" for ref in ("anna", "audrey", "wanda")]
    assert refusal(company.audrey.put("/me/notification-preferences", {"muted": ["OVERRIDE"]}))[0] == 422


def test_a_restricted_document_is_not_even_called_a_payslip(company, mail, mailpit):
    payroll = step("payroll", "hanna", labels={"en": "Payroll review"})
    company.publishes(template(payroll, types=["PAYSLIP"], employeeAcknowledgement=True))
    returned, approved = (company.pia.submits(payslip_of("31000.00 SEK", employee=ref)) for ref in ("olle", "sam"))
    mails = mail()
    company.hanna.rejects(returned)
    company.hanna.approves(approved)
    mails += mail()

    assert told(mails) == ["hanna: To decide", "hanna: To decide", "pia: Rejected", "sam: To acknowledge"]
    assert not [each for each in mails if "pay" in (each["Subject"] + each["Text"] + each["HTML"]).lower()]

    (asked,) = ok(company.sam.get("/payslip-acknowledgements"))["items"]
    path = f"/payslip-acknowledgements/{asked['acknowledgementId']}/dispute"
    ok(company.sam.post(path, {"reason": "Overtime is missing."}, etag=asked["etag"]))
    with mailpit.answering(550):
        mail()
    assert ok(company.wanda.get("/failed-notifications"))["items"] == []
    assert ok(company.wanda.post("/failed-notifications/retry", {})) == {"queued": 0}
    company.changes("wanda", clearances=["PAYROLL"])
    assert ok(company.wanda.post("/failed-notifications/retry", {})) == {"queued": 1}
    assert told(mail()) == ["pia: Disputed"]


def test_an_approval_is_told_on_request_and_a_downstream_failure_to_the_admins(company, mail):
    anna_decides(company, notifications={"initial": "NONE"})
    company.anna.approves(invoice(company.sam))
    assert mail() == []
    prefers(company.sam, muted=[])
    document = invoice(company.sam)
    company.anna.approves(document)
    assert told(mail()) == ["sam: Approved"]

    approval = company.events(document)[-1]
    report = {"eventId": approval["eventId"], "documentVersionId": approval["document"]["versionId"], "state": "FAILED"}
    case_id = ok(company.erp.post(f"{document.path}/acknowledgements", report), 201)["remediationCaseId"]

    (sent,) = mail()
    assert (told([sent]), f"/remediation/{case_id}" in sent["Text"]) == (["wanda: To put right"], True)


def test_a_document_that_cannot_be_planned_parks_its_own_stream_until_a_replay(company, mail, clock):
    anna_decides(company)
    faulty, _ = invoice(company.erp), invoice(company.erp)
    company.deployment.sql(f"alter table notifications add constraint fault check (document_id <> '{faulty.id}')")
    try:
        mails = []
        for _ in range(ATTEMPTS):
            mails += mail()
            clock.advance(minutes=1)
    finally:
        company.deployment.sql("alter table notifications drop constraint fault")

    assert (len(mails), mail()) == (1, [])
    (parked,) = ok(company.wanda.get("/failed-deliveries"))["items"]
    assert (parked["destination"], parked["documentId"], parked["state"]) == ("notifications", faulty.id, "PARKED")
    ok(company.wanda.post("/failed-deliveries/replay", {"destination": "notifications"}))
    assert [faulty.id in each["Text"] for each in mail()] == [True]
