"""Mail and chat: their servers, their outages, and names that must stay text."""

import html
import socket
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.header import decode_header, make_header

import lxml.html
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

from app.dev.mail import MailFolder, add_mail_pages
from app.kernel.ids import new_id
from app.notifications.channels.mail import Mailbox, usable, written
from app.notifications.channels.smtp import Smtp
from app.notifications.model import Link, Message, NotSent
from app.notifications.rules.composing import one_line
from app.notifications.service import queue
from app.notifications.service.sending import RETRIES
from app.wiring import deliveries
from app.wiring.settings import Settings
from tests.deliveries.office import WITH_MAIL, anna_decides, fates, invoice, told, workers
from tests.support import lifecycle
from tests.support.company import Company, ok
from tests.support.policies import document
from tests.support.servers.mailpit import running_mailpit

# The directory refuses CR and LF, and takes everything here.
HOSTILE = (
    'Eve\u2028Bcc: x@evil.test\x85<a href="//e">*hi*</a> <!channel> [a](//e) {{DATE(0)}} {0} =?utf-8?q?=0D=0AX:_y?='
)
AS_TEXT = HOSTILE.replace("\u2028", " ").replace("\x85", " ")
IN_A_HEADER = AS_TEXT.replace("=?", "= ?")
HEADERS = {"From", "To", "Subject", "Date", "Message-ID", "Content-Language", "Auto-Submitted"}
HEADERS |= {"MIME-Version", "Content-Type"}


@pytest.fixture
def hostile(company):
    """A question by one hostile name to another, on a document type with a third."""
    company.syncs(members=[{"ref": ref, "displayName": HOSTILE} for ref in ("anna", "carl")])
    ok(company.admin.put("/document-types/ODD", {"displayName": HOSTILE}))
    anna_decides(company, types=["ODD"], notifications={"initial": "NONE"})
    return lambda: ok(lifecycle.asks(company.anna, company.erp.submits(document("ODD")), company.carl), 201)


def strings(value, key=None, parent=None):
    """Each string in a JSON value, with its key and the object that holds it."""
    if isinstance(value, str):
        yield value, key, parent
    elif isinstance(value, dict | list):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings(each, name, value)


def test_line_breaks_and_markup_in_a_name_stay_text_in_a_mail(hostile, mail):
    hostile()

    (sent,) = mail()

    assert (sent["To"], sent["Bcc"] or []) == ([{"Name": IN_A_HEADER, "Address": "carl@acme.example"}], [])
    assert sent["Subject"].startswith(f"A question for you: {IN_A_HEADER} ")
    assert set(message_from_bytes(sent["Raw"].encode())) == HEADERS | {"Received", "Return-Path"}
    assert f"Asked by {AS_TEXT}." in sent["Text"].splitlines()
    page = lxml.html.document_fromstring(sent["HTML"])
    assert page.body.text_content().count(AS_TEXT) == 3
    assert [link.startswith("https://approvals.acme.example/app/") for link in page.xpath("//@href")] == [True, True]


def test_line_breaks_and_markup_in_a_name_stay_text_in_slack(company, hostile, receiver, work):
    ok(company.carl.put("/me/notification-chat", {"format": "SLACK", "url": receiver.url}))
    hostile()
    work()

    (posted,) = receiver.requests
    named = [(text, holder) for text, _, holder in strings(posted.json) if "Eve" in text]
    assert len(named) == 3
    for text, holder in named:
        assert holder.get("type") == "plain_text" or holder["mrkdwn"] is False
        assert ("<" in text, AS_TEXT in html.unescape(text)) == (False, True)


def test_line_breaks_and_markup_in_a_name_stay_text_in_teams(company, hostile, receiver, work):
    ok(company.carl.put("/me/notification-chat", {"format": "TEAMS", "url": receiver.url}))
    hostile()
    work()

    (posted,) = receiver.requests
    assert posted.json["attachments"][0]["contentType"] == "application/vnd.microsoft.card.adaptive"
    named = [(text, holder) for text, _, holder in strings(posted.json) if "Eve" in text]
    assert [(holder["type"], AS_TEXT.replace("{{", "{ {") in text) for text, holder in named] == [("TextRun", True)] * 4


@settings(max_examples=40, deadline=None)
@given(st.lists(st.text(min_size=1) | st.sampled_from(["\r\n", "=?utf-8?q?=0A?=", '"', ", <a@b>"]), min_size=1))
def test_no_name_adds_a_header_or_a_recipient(parts):
    name, link = one_line("x" + "".join(parts)), Link("Open", "https://approvals.acme.example")
    message = Message(new_id(), "en", name, (name,), (), link, name, link)

    raw = written(message, Mailbox(name, "a@acme.example"), Mailbox(name, "b@acme.example"), datetime.now(UTC))

    assert set(message_from_bytes(raw)) == HEADERS
    assert str(make_header(decode_header(message_from_bytes(raw)["Subject"]))) == name.replace("=?", "= ?")
    assert [each.addr_spec for each in message_from_bytes(raw, policy=policy.default)["To"].addresses] == [
        "b@acme.example"
    ]
    assert (raw.isascii(), max(map(len, raw.splitlines())) <= 998) == (True, True)


def test_an_address_is_one_address_or_is_not_used():
    assert usable("o'brien+ap@räksmörgås.example") == "o'brien+ap@xn--rksmrgs-5wao1o.example"
    for address in ("a,b@acme.example", "a>@acme.example", "a@acme.example>,<b", "åsa@acme.example", "a@b..c", "a@."):
        with pytest.raises(NotSent, match="unusable-address"):
            usable(address)


def test_a_mail_outage_never_touches_an_approval_and_the_mail_follows(acme, mail, mailpit, db, clock):
    approved, waiting = invoice(acme.erp), invoice(acme.erp)
    with mailpit.answering(451):
        assert mail() == []
        acme.anna.approves(approved)
        acme.fia.approves(approved)
    assert approved.state == "APPROVED"
    clock.advance(minutes=1)
    # Bound, so that it stays ours, and not listening.
    with socket.socket() as down:
        down.bind(("127.0.0.1", 0))
        workers(db, Smtp("127.0.0.1", "a@acme.example", down.getsockname()[1], "none")).drain()

    (retrying,) = ok(acme.admin.get("/failed-notifications"))["items"]
    assert (retrying["state"], retrying["attemptCount"], retrying["cause"]) == ("WAITING", 2, "connection-failed")
    clock.advance(minutes=1)
    (sent,) = mail()
    assert (waiting.id in sent["Text"], sent["MessageID"]) == (True, f"{retrying['notificationId']}@acme.example")
    assert ok(acme.admin.get("/failed-notifications"))["items"] == []


def test_after_a_day_of_outage_a_mail_has_failed_visibly_and_can_be_retried(company, mail, mailpit, clock):
    anna_decides(company)
    invoice(company.erp)
    with mailpit.answering(451, "Sender"):
        mail()
        for wait in RETRIES:
            assert fates(company.anna) == [("ASSIGNMENT", "WAITING", "smtp-451")]
            clock.advance(seconds=wait.total_seconds())
            mail()
    (failed,) = ok(company.admin.get("/failed-notifications"))["items"]
    assert (failed["state"], failed["recipientName"], mail()) == ("FAILED", "Anna", [])

    body = {"notificationId": failed["notificationId"]}
    assert ok(company.admin.post("/failed-notifications/retry", body)) == {"queued": 1}

    assert told(mail()) == ["anna: To decide"]


def test_an_unusable_address_fails_at_once_and_the_corrected_one_is_used(company, mail):
    anna_decides(company)
    company.changes("anna", email="anna,eve@acme.example")
    invoice(company.erp)
    assert (mail(), fates(company.anna)) == ([], [("ASSIGNMENT", "FAILED", "unusable-address")])

    company.changes("anna", email="anna.berg@acme.example")
    ok(company.admin.post("/failed-notifications/retry", {}))

    assert told(mail()) == ["anna.berg: To decide"]


def test_chat_and_mail_fail_apart_and_a_test_tells_how_each_went(company, mail, receiver, clock):
    anna_decides(company)
    chat = {"format": "SLACK", "url": receiver.url + "/T0/secret"}
    ok(company.anna.put("/me/notification-chat", chat))
    assert ok(company.anna.get("/me/notification-chat")) == {"format": "SLACK", "host": "127.0.0.1"}
    assert b"secret" not in company.rows("notification_preferences")[0].sealed_chat_url
    receiver.answer = lambda request: 429
    invoice(company.erp)
    assert told(mail()) == ["anna: To decide"]

    receiver.answer = lambda request: 404
    clock.advance(minutes=1)
    for _ in range(2):
        assert ok(company.anna.post("/me/notifications/test", {}), 202) == {"channels": ["EMAIL", "CHAT"]}

    assert told(mail()) == ["anna: Test message"]
    assert sorted(fates(company.anna)) == [
        (kind, *fate) for kind in ("ASSIGNMENT", "TEST") for fate in (("FAILED", "http-404"), ("SENT", None))
    ]
    ok(company.anna.request("DELETE", "/me/notification-chat"), 204)
    assert ok(company.admin.post("/failed-notifications/retry", {})) == {"queued": 1}
    assert (mail(), len(receiver.requests), ok(company.admin.get("/failed-notifications"))["items"]) == ([], 3, [])


def test_a_chat_that_is_out_of_service_is_tried_once_a_minute_whatever_its_backlog(company, receiver, work, clock):
    anna_decides(company)
    ok(company.anna.put("/me/notification-chat", {"format": "SLACK", "url": receiver.url}))
    receiver.answer = lambda request: 503
    for _ in range(4):
        invoice(company.erp)
    clock.freeze()
    tried = []
    for _ in range(4):
        work()
        tried.append(len(receiver.requests))
        clock.advance(seconds=30)
    receiver.answer = lambda request: 200
    work()

    assert (tried, fates(company.anna)) == ([1, 1, 2, 2], [("ASSIGNMENT", "SENT", None)] * 4)


def test_one_tenants_flood_does_not_stand_in_front_of_anothers_mail(company, deployment, mail, clock, monkeypatch):
    monkeypatch.setattr(queue, "BURST", 2)
    other = Company(deployment, WITH_MAIL)
    anna_decides(company), anna_decides(other)
    clock.freeze()
    for _ in range(5):
        invoice(company.erp)
    assert len(mail()) == 2

    invoice(other.erp), invoice(company.erp)

    assert [other.slug in each["Text"] for each in mail()] == [True]
    clock.advance(seconds=1)
    assert len(mail()) == 4


def attempt(smtp):
    try:
        smtp.send("anna@acme.example", b"Subject: Hello\r\n\r\n.\r\nHello.\r\n")
    except NotSent as error:
        return error.code, error.lasting
    return "sent"


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_tls_checks_the_server_before_the_login_is_sent(security, certificates, tmp_path):
    authority, certificate = certificates
    (tmp_path / "logins").write_text("attestary:right\n")
    options = ["--smtp-tls-cert", certificate, "--smtp-tls-key", certificate, f"--smtp-require-{security}"]
    login = {"security": security, "username": "attestary", "password": "right", "ca_file": authority}

    with running_mailpit(tmp_path, *options, "--smtp-auth-file", tmp_path / "logins") as server:
        assert attempt(server.smtp(**login | {"ca_file": None})) == ("tls-failed", False)
        assert attempt(server.smtp(**login | {"password": "wrong"})) == ("smtp-535", False)
        assert attempt(server.smtp(security=security, ca_file=authority)) == ("smtp-530", False)
        assert attempt(server.smtp(**login)) == "sent"
        assert [each["Text"].split() for each in server.take()] == [[".", "Hello."]]


def test_mail_is_never_sent_in_the_clear_for_want_of_starttls(mailpit):
    assert (attempt(mailpit.smtp(security="starttls")), mailpit.take()) == (("smtp-extension-missing", False), [])


_SERVER = {"smtp_host": "mail.test", "smtp_mail_from": "a@acme.example", "public_url": "https://acme.example"}


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"smtp_host": "smtp://mail.test:25"}, "SMTP_HOST"),
        ({"smtp_host": "mail.test:25"}, "SMTP_HOST"),
        ({"smtp_host": None}, "SMTP_HOST"),
        ({"smtp_mail_from": None}, "SMTP_MAIL_FROM"),
        ({"smtp_mail_from": "a@acme.example, b@acme.example"}, "SMTP_MAIL_FROM"),
        ({"smtp_username": "attestary"}, "SMTP_PASSWORD"),
        ({"smtp_username": "attestary", "smtp_password": "right", "smtp_security": "none"}, "SMTP_SECURITY"),
        ({"smtp_ca_file": __file__}, "SMTP_CA_FILE"),
        ({"egress_ca_file": __file__}, "EGRESS_CA_FILE"),
        ({"public_url": None}, "PUBLIC_URL"),
    ],
)
def test_a_mistake_in_the_settings_is_named_by_its_variable(wrong, named):
    given_settings = Settings(**_SERVER | {"smtp_security": "starttls"} | wrong)

    (fault,) = [*deliveries.faults(given_settings), *deliveries.links_have_a_target(given_settings)]

    assert fault.startswith(f"ATTESTARY_{named} ")


def test_in_development_mail_is_read_in_the_browser(hostile, db, tmp_path):
    folder, app, checked = MailFolder(tmp_path / "mail"), FastAPI(), []
    add_mail_pages(app, folder, checked.append)
    hostile()
    workers(db, folder).drain()

    with TestClient(app) as browser:
        (link,) = lxml.html.fromstring(browser.get("/dev/mail").text).xpath("//a")
        shown = lxml.html.fromstring(browser.get(link.get("href")).text)

    assert IN_A_HEADER in link.text_content()
    assert f"Asked by {AS_TEXT}." in shown.text_content()
    assert [each.text for each in shown.xpath("//a")] == [
        "All mail",
        "Open in Attestary",
        "Choose which messages you get",
    ]
    assert len(checked) == 2
