"""Digests, quiet hours and the preferences behind them. The company keeps Central European time."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from app.kernel.clock import rfc3339
from app.notifications.model import Preferences, QuietHours
from app.notifications.rules import composing, timing
from tests.deliveries.office import anna_decides, fates, invoice, prefers, told
from tests.support import lifecycle
from tests.support.company import ok, refusal
from tests.support.life import faults
from tests.support.policies import claim_of

STOCKHOLM = ZoneInfo("Europe/Stockholm")
THURSDAY_NOON = "2027-03-04T11:00:00Z"
NIGHTS = {"from": "22:00", "until": "07:00"}


def listed(digest):
    return set(re.findall(r"/documents/([0-9a-f-]{36})", digest["Text"]))


def test_a_digest_lists_what_waits_when_it_is_sent_and_recurs_until_nothing_does(company, mail, clock):
    clock.freeze(THURSDAY_NOON)
    anna_decides(company, notifications={"initial": "DIGEST"})
    anna_decides(company, key="claims", types=["EXPENSE_CLAIM"])
    decided, kept = invoice(company.erp), invoice(company.erp)
    company.erp.submits(claim_of("100.00 SEK"))
    assert told(mail()) == ["anna: To decide"]
    company.anna.approves(decided)
    clock.freeze("2027-03-05T06:59:59Z")
    late = invoice(company.erp)
    assert mail() == []

    clock.advance(seconds=1)
    (friday,) = mail()
    assert (friday["Subject"], listed(friday)) == ("Waiting for your decision: 2", {kept.id, late.id})

    company.anna.approves(kept)
    clock.advance(days=2)
    assert mail() == []
    clock.advance(days=1)
    assert [listed(monday) for monday in mail()] == [{late.id}]

    company.anna.approves(late)
    clock.advance(days=1)
    assert mail() == []
    assert company.rows("notifications", "state = 'WAITING'") == []


def test_a_long_digest_counts_all_and_lists_the_first(company, mail, clock, monkeypatch):
    monkeypatch.setattr(composing, "LISTED_IN_A_DIGEST", 2)
    anna_decides(company, notifications={"initial": "DIGEST"})
    for _ in range(3):
        invoice(company.erp)
    mail()
    clock.advance(days=3)

    (digest,) = mail()

    assert (digest["Subject"], len(listed(digest))) == ("Waiting for your decision: 3", 2)
    assert "The first 2 are listed here." in digest["Text"]


@pytest.mark.parametrize(
    ("notifications", "expected"),
    [
        ({}, "now now now"),
        ({"digestEligible": True}, "now now digest"),
        ({"initial": "DIGEST"}, "digest now digest"),
        ({"initial": "NONE", "digestEligible": True}, "never never never"),
    ],
)
def test_the_template_and_the_preference_decide_together(company, mail, clock, notifications, expected):
    people = {"anna": "TEMPLATE", "bo": "IMMEDIATE", "carl": "DIGEST"}
    assignees = [{"selector": "MEMBERSHIP", "memberRef": ref} for ref in people]
    anna_decides(company, {"assignees": assignees}, notifications=notifications)
    for ref, tasks in people.items():
        prefers(getattr(company, ref), tasks=tasks)
    invoice(company.erp)

    paces = {each.partition(":")[0]: "now" for each in told(mail())}
    clock.advance(days=3)
    paces |= {each.partition(":")[0]: "digest" for each in told(mail())}

    assert " ".join(paces.get(ref, "never") for ref in people) == expected


def test_questions_and_urgent_tasks_bypass_the_digest(company, mail, clock):
    clock.freeze("2027-03-05T11:00:00Z")
    anna_decides(company, {"deadline": {"basis": "DOCUMENT_DUE_DATE"}}, notifications={"initial": "DIGEST"})
    prefers(company.carl, tasks="DIGEST")
    due = {day: invoice(company.erp, dueDate=f"2027-03-{day:02}") for day in (1, 5, 7, 20, 21)}
    ok(lifecycle.asks(company.anna, due[21], company.carl), 201)

    mails = mail()

    # Late on arrival, due today, and due before Monday's digest.
    assert set().union(*map(listed, mails)) == {due[day].id for day in (1, 5, 7, 21)}
    assert told(mails) == [*["anna: To decide"] * 3, "carl: A question for you"]


def test_a_waiting_digest_moves_with_its_time(company, mail, clock):
    clock.freeze(THURSDAY_NOON)
    anna_decides(company, notifications={"initial": "DIGEST"})
    invoice(company.erp)
    mail()

    prefers(company.anna, digest={"at": "15:00"}, timeZone="Europe/London")
    clock.advance(hours=3)
    assert mail() == []
    clock.advance(hours=1)
    assert len(mail()) == 1
    clock.advance(hours=23)
    assert mail() == []


def test_quiet_hours_hold_messages_and_only_what_still_matters_follows(company, mail, clock):
    clock.freeze("2027-03-05T22:00:00Z")
    anna_decides(company)
    prefers(company.anna, quietHours=NIGHTS | {"days": ["SUNDAY", "SATURDAY"]})
    kept, decided = invoice(company.erp), invoice(company.erp)
    assert mail() == []
    assert {each["dueAt"] for each in ok(company.anna.get("/me/notifications"))["items"]} == {
        "2027-03-08T06:00:00.000Z"
    }
    company.anna.approves(decided)

    clock.freeze("2027-03-08T06:00:00Z")

    assert [listed(each) for each in mail()] == [{kept.id}]


def test_ending_the_quiet_hours_releases_what_they_held(company, mail, clock):
    clock.freeze("2027-03-04T22:00:00Z")
    anna_decides(company)
    prefers(company.anna, quietHours=NIGHTS)
    invoice(company.erp)
    assert mail() == []

    prefers(company.anna)

    assert told(mail()) == ["anna: To decide"]
    clock.advance(days=1)
    assert mail() == []


@pytest.mark.parametrize(
    ("hours", "now", "until"),
    [
        (NIGHTS, "2027-03-04T20:59:59Z", None),
        (NIGHTS, "2027-03-04T21:00:00Z", "2027-03-05T06:00"),
        (NIGHTS, "2027-03-05T06:00:00Z", None),
        ({"from": "12:00", "until": "13:00"}, "2027-03-04T11:30:00Z", "2027-03-04T12:00"),
        # The clocks go forward, past the end itself; then back, so that the end comes twice.
        (NIGHTS, "2027-03-27T22:00:00Z", "2027-03-28T05:00"),
        ({"from": "22:00", "until": "02:30"}, "2027-03-27T22:00:00Z", "2027-03-28T01:30"),
        ({"from": "22:00", "until": "02:30"}, "2027-10-31T00:15:00Z", "2027-10-31T00:30"),
        ({"from": "22:00", "until": "02:30"}, "2027-10-31T01:15:00Z", "2027-10-31T01:30"),
    ],
)
def test_quiet_hours_keep_local_time(hours, now, until):
    found = timing.quiet_until(QuietHours.model_validate(hours), STOCKHOLM, datetime.fromisoformat(now))

    assert (found and rfc3339(found)[:16]) == until


def test_a_digest_keeps_local_time_when_the_clocks_change():
    friday = datetime.fromisoformat("2027-03-26T07:00:00Z")

    assert rfc3339(timing.next_digest(Preferences(), STOCKHOLM, friday)) == "2027-03-29T06:00:00.000Z"


def test_preferences_are_ones_own_and_hold_for_what_is_already_queued(company, mail, mailpit, clock):
    anna_decides(company)
    invoice(company.erp)
    with mailpit.answering(451):
        mail()
    usual = ok(company.anna.get("/me/notification-preferences"))

    saved = prefers(company.anna, **usual | {"muted": ["ASSIGNMENT"]})
    invoice(company.erp)
    clock.advance(minutes=1)

    assert (mail(), fates(company.anna)) == ([], [("ASSIGNMENT", "DROPPED", "turned-off")])
    assert ok(company.anna.get("/me/notification-preferences")) == saved != usual
    assert ok(company.bo.get("/me/notification-preferences")) == usual
    prefers(company.anna, email=False)
    assert refusal(company.anna.post("/me/notifications/test", {})) == (409, "no-notification-channel")


def test_mistakes_in_preferences_are_named_all_at_once(company):
    wrong = {"timeZone": "Stockholm", "digest": {"at": "8:00", "days": []}, "quietHours": {"from": "22:00"}}

    assert faults(company.anna.put("/me/notification-preferences", wrong)) == {
        ("/timeZone", "unknown-time-zone"),
        ("/digest/at", "invalid-time"),
        ("/digest/days", "no-digest-day"),
        ("/quietHours", "incomplete-hours"),
    }
