import pytest

from app.notifications.model import Kind
from app.notifications.rules.words import OPENINGS
from app.web.pages.deliveries import failures, words
from tests.deliveries.office import anna_decides, invoice, told
from tests.support.company import ok
from tests.web.checks import MARKUP, touring
from tests.web.support import Visitor

PREFERENCES = "/me/notification-preferences"


@pytest.fixture
def troubled(company, receiver, mail, mailpit, clock):
    """Two documents whose events a webhook refuses, one of them for good, and whose mail has failed or is failing."""
    anna_decides(company)
    company.changes("anna", displayName=MARKUP)
    ok(company.erp.post("/webhooks", {"url": receiver.url + "/token"}), 201)
    ok(company.erp.post("/webhooks", {"url": receiver.url, "paused": True}), 201)
    receiver.answer = lambda request: 422
    company.parked = invoice(company.erp)
    with mailpit.answering(550):
        for _ in range(2):
            mail()
            clock.advance(minutes=1)
        mail()
    invoice(company.erp)
    with mailpit.answering(451):
        mail()
    return company


def test_every_kind_has_its_words():
    assert set(words.KINDS) == set(OPENINGS) == set(Kind)


def test_the_form_saves_what_it_shows_and_unticked_boxes_too(company):
    anna, usual = Visitor(company.anna), ok(company.anna.get(PREFERENCES))
    assert anna.open("/notifications").press("Save my choices").notice == "Your choices are saved."
    assert ok(company.anna.get(PREFERENCES)) == usual

    changes = {"email": [], "wanted[]": ["REMINDER", "APPROVAL"], "digest.days[]": ["MONDAY"], "language": "sv"}
    changes |= {"quietHours.from": "21:00", "quietHours.until": "06:30", "quietHours.days[]": ["SUNDAY"]}
    saved = anna.open("/notifications").press("Save my choices", changes, timeZone="Asia/Tokyo", tasks="DIGEST")
    saved.press("Save my choices")

    assert ok(company.anna.get(PREFERENCES)) == {
        "language": "sv",
        "timeZone": "Asia/Tokyo",
        "email": False,
        "tasks": "DIGEST",
        "muted": ["ANSWER", "ASSIGNMENT", "OVERDUE", "REJECTION"],
        "digest": {"at": "08:00", "days": ["MONDAY"]},
        "quietHours": {"from": "21:00", "until": "06:30", "days": ["SUNDAY"]},
    }


def test_a_refused_form_says_why_in_swedish_and_keeps_what_was_typed(company):
    shown = Visitor(company.anna, language="sv").open("/notifications")

    refused = shown.press("Spara mina val", {"quietHours.from": "21:00", "digest.days[]": []})

    assert refused.status == 422
    assert "Tyst från : Ange både början och slut" in refused.alert
    assert "Dagar med sammanställning : Välj minst en dag." in refused.alert
    sent = refused.filled("Spara mina val")[2]
    assert (sent["quietHours.from"], sent.get("digest.days[]")) == (["21:00"], None)


def test_a_chat_is_connected_tested_and_disconnected(company, receiver, work):
    anna = Visitor(company.anna)
    refused = anna.open("/notifications").press("Connect", url=f"https://[::1]:{receiver.port}/")
    assert "private or reserved address" in refused.alert

    connected = refused.press("Connect", url=receiver.url + "/token", format="TEAMS")
    connected.press("Send a test message")
    work()

    shown = anna.open("/notifications")
    assert ("Teams at 127.0.0.1" in shown.text, "/token" in shown.html) == (True, False)
    assert sorted(shown.texts("//main//li//*[contains(@class, 'badge')]")) == ["Not sent", "Sent"]
    assert "No mail server is set up." in shown.text
    assert len(receiver.requests) == 1
    assert "Connect" in shown.press("Disconnect").buttons


def test_an_admin_sees_what_failed_and_has_it_tried_again(troubled, receiver, mail):
    wanda = Visitor(troubled.wanda)
    events = wanda.open("/deliveries")
    assert "The receiver answered 422. 3 attempts, 2 events wait Parked" in events.text
    assert ("is paused" in events.text, "/token" in events.html) == (True, False)

    receiver.answer, receiver.requests[:] = lambda request: 204, []
    assert events.press("Try again now").notice == "1 delivery is being tried again."
    assert events.follow("To people").press("Try all again").notice == "1 delivery is being tried again."

    assert (len(told(mail())), [each.json["document"]["id"] for each in receiver.requests]) == (
        1,
        [troubled.parked.id] * 2,
    )


def test_the_lists_are_paged_and_each_is_for_its_roles(troubled, monkeypatch):
    monkeypatch.setattr(failures, "PAGE_SIZE", 1)
    for path in ("/deliveries", "/deliveries/messages"):
        first = Visitor(troubled.wanda).open(path)
        second = first.follow("Next page")
        assert [len(each.texts("//tbody/tr")) for each in (first, second)] == [1, 1]
        assert (first.texts("//tbody/tr") != second.texts("//tbody/tr"), "Next page" in second.text) == (True, False)
        assert Visitor(troubled.anna).open(path).status == 403
    assert Visitor(troubled.admin).open("/deliveries").path == "/deliveries/messages"


def test_the_pages_are_accessible_fit_a_phone_and_keep_markup_as_text(troubled, open_page):
    with touring(open_page, troubled, "/notifications", "/deliveries", "/deliveries/messages") as tour:
        tour.visit(troubled.anna, "/notifications", "notifications")
        tour.visit(troubled.wanda, "/deliveries", "failed-events")
        tour.visit(troubled.wanda, "/deliveries/messages", "failed-messages", markup=True)
