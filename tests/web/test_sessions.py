"""Who gets in, for how long, and what a request from elsewhere can do."""

import json
import uuid

import pytest

from app.commands.gateway import Caller
from app.dev.issuer import DEV_ISSUER
from app.kernel.actor import Identity, Origin, Scope
from app.kernel.canonical import sha256
from app.kernel.refusal import NotFound, Refusal
from app.web.page import SESSION_COOKIE
from app.web.sessions import service as sessions
from tests.support import retention
from tests.support.company import Company, ok
from tests.web.scenes import invoice, two_steps
from tests.web.support import Visitor


def gets_in(visitor, **headers):
    return visitor.request("GET", "/away", headers=headers, follow=False).text.startswith("Out of office")


def becomes(company, status):
    token = company.deployment.token("platform", ("platform",))
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": str(uuid.uuid4())}
    body = {"status": status, "reason": "Asked for by the customer."}
    ok(company.http.patch(f"/v1/platform/tenants/{company.slug}", json=body, headers=headers))


def test_a_stranger_is_sent_to_sign_in_whether_or_not_the_tenant_exists(company):
    stranger = Visitor(company.anna, signed_in=False)

    for slug in (company.slug, "no-such-tenant"):
        sent = stranger.request("GET", f"/app/{slug}/inbox?source=own", follow=False).response
        assert sent.headers["location"] == f"/app/{slug}/sign-in?next=%2Fapp%2F{slug}%2Finbox%3Fsource%3Down"


def test_only_the_tokens_digest_is_stored_and_signing_out_ends_it_on_the_server(company):
    anna = Visitor(company.anna)
    cookies = dict(anna.cookies)
    (row,) = company.rows("browser_sessions")
    assert row.token_sha256 == sha256(cookies[SESSION_COOKIE].encode())

    assert "You are signed out" in anna.open("/inbox").press("Sign out").text

    anna.cookies = cookies
    assert not gets_in(anna)


def test_signing_in_and_out_is_on_record(company):
    Visitor(company.anna, stepped_up=True).open("/inbox").press("Sign out")

    entries = sorted(company.rows("audit_events", "subject_type = 'ACCESS'"), key=lambda row: row.chain_no)
    assert [(row.action, str(row.actor_membership_id), row.channel) for row in entries] == [
        ("SIGNED_IN", company.anna.id, "WEB"),
        ("SIGNED_OUT", company.anna.id, "WEB"),
    ]
    (content,) = company.rows("contents", f"id = '{entries[0].id}'")
    assert json.loads(content.body)["facts"] == {"acr": "mfa", "steppedUp": True}


def test_a_session_ends_when_a_new_role_needs_a_scope_that_the_provider_withheld(company):
    identity = Identity(DEV_ISSUER, "anna", sessions.BROWSER_SCOPES - {Scope.ADMIN})
    caller = Caller(identity, Origin("test", "WEB"), company.slug, "sign_in")
    anna = Visitor(company.anna, signed_in=False)
    anna.cookies[SESSION_COOKIE] = sessions.begin(company.http.app.state.services.gateway, caller)
    assert gets_in(anna)

    company.changes("anna", roles=["reviewer", "tenant-admin"])

    assert anna.request("GET", "/admin/people", follow=False).status == 303


def test_a_suspension_is_told_keeps_the_comment_and_leaves_no_session_that_cannot_be_ended(company):
    document, anna = invoice(two_steps(company)), Visitor(company.anna, language="sv")
    left_open = anna.open(document.path)
    becomes(company, "SUSPENDED")

    shown = left_open.press("Attestera", comment="Stämmer mot följesedeln.")

    assert (shown.status, "tillfälligt avstängt" in shown.alert) == (403, True)
    assert "Stämmer mot följesedeln." in shown.alert
    assert company.rows("browser_sessions") == []
    becomes(company, "ACTIVE")
    assert document.waiting_for == ["anna"]


def test_in_a_closed_tenant_only_the_records_are_still_kept(company):
    retention.manager(company)
    anna, audrey, rita = Visitor(company.anna), Visitor(company.audrey), Visitor(company.rita)
    becomes(company, "CLOSED")

    assert anna.open("/inbox").status == 403
    assert "Queued" in audrey.open("/audit/reports/population").press("Start the export", purpose="Final audit").text
    held = rita.open("/records").press("Place the legal hold", name="Dispute", reason="In court.", supplierRef="s-1")
    assert "The hold is in place" in held.notice
    refused = audrey.open("/notifications").press("Save my choices")
    assert (refused.status, "account is closed" in refused.alert) == (403, True)


def test_a_session_ends_after_an_idle_hour_which_a_refreshing_page_does_not_put_off(company, clock):
    anna = Visitor(company.anna)
    clock.advance(minutes=59)
    assert gets_in(anna, **{"HX-Request": "true"})

    clock.advance(minutes=2)

    assert not gets_in(anna)
    refresh = anna.request("GET", "/inbox", headers={"HX-Request": "true"}).response
    assert refresh.headers["hx-redirect"].startswith(f"/app/{company.slug}/sign-in")


def test_a_session_in_use_ends_after_twelve_hours(company, clock):
    anna, seen = Visitor(company.anna), []
    for _ in range(13):
        clock.advance(minutes=58)
        seen.append(gets_in(anna))

    assert seen == [True] * 12 + [False]
    Visitor(company.bo)
    assert len(company.rows("browser_sessions")) == 1


def test_a_session_ends_with_the_membership_and_does_not_come_back(company):
    fia = Visitor(company.fia)
    company.changes("fia", status="SUSPENDED")
    assert not gets_in(fia)

    company.changes("fia", status="ACTIVE")

    assert not gets_in(fia)


def test_a_session_opens_neither_another_tenant_nor_the_api(company, deployment):
    anna, other = Visitor(company.anna), Company(deployment)

    assert anna.request("GET", f"/app/{other.slug}/inbox", follow=False).status == 303
    assert anna.request("GET", f"/v1/tenants/{company.slug}/inbox").status == 401
    with pytest.raises(NotFound):
        Visitor(company.nobody)
    with pytest.raises(Refusal, match="never a service account"):
        Visitor(company.erp)


def test_a_form_without_its_token_or_from_another_site_does_nothing(company):
    document, anna = invoice(two_steps(company)), Visitor(company.anna)
    _, address, fields = anna.open(document.path).filled("Approve")
    bos_token = Visitor(company.bo).open("/away").filled("Arrange")[2]["_csrf"]

    for changed, headers in [
        ({"_csrf": ""}, {}),
        ({"_csrf": bos_token}, {}),
        ({"_csrf": "å"}, {}),
        ({}, {"Sec-Fetch-Site": "same-site"}),
        ({}, {"Origin": "https://elsewhere.example"}),
        ({}, {"Origin": "null"}),
    ]:
        shown = anna.request("POST", address, data=fields | changed | {"comment": "Call us."}, headers=headers)
        assert (shown.status, "Call us." in shown.text) == (403, not headers)

    assert document.waiting_for == ["anna"]


def test_a_comment_outlives_the_session_it_was_typed_in(company, clock):
    document = invoice(two_steps(company))
    left_open = Visitor(company.anna).open(document.path)
    clock.advance(hours=2)

    shown = left_open.press("Approve", comment="Checked against the delivery note.")

    assert (shown.status, document.waiting_for) == (401, ["anna"])
    assert "Checked against the delivery note." in shown.text
    assert "A long story." in left_open.press("Add the comment", body="A long story.", files={"file": ("", b"")}).text
    assert document.id in shown.tree.xpath("//a[.='Sign in again']/@href")[0]


def test_a_whole_form_comes_back_after_signing_in_in_another_tab(company, clock):
    paula = Visitor(company.paula)
    left_open, typed = paula.open("/policy/new"), {"definition": "templateKey: an-hours-work", "changeNote": "First."}
    clock.advance(hours=2)
    assert "an-hours-work" in left_open.press("Save and check", typed).text

    paula.cookies = Visitor(company.paula).cookies
    again = left_open.press("Save and check", typed)

    assert again.filled("Save and check")[2]["definition"] == [typed["definition"]]


@pytest.mark.parametrize(
    ("host", "secure"), [("127.0.0.1:8000", False), ("localhost", False), ("approvals.example", True)]
)
def test_cookies_are_kept_from_scripts_and_off_loopback_from_plain_http(deployment, host, secure):
    answer = deployment.http.post("/app/_language", data={"language": "sv"}, headers={"Host": host})
    deployment.http.cookies.clear()

    attributes = set(answer.headers["set-cookie"].split("; "))
    assert {"HttpOnly", "SameSite=lax", "Path=/app"} <= attributes
    assert ("Secure" in attributes) is secure


def test_no_form_sends_its_reader_to_another_site(company):
    anna = Visitor(company.anna)

    for address in ("https://elsewhere.example/app", "//elsewhere.example", "/app/../v1", "/app/%2e%2e/x", "/app\n"):
        sent = anna.request("POST", "/app/_language", data={"language": "sv", "_here": address}, follow=False)
        assert sent.response.headers["location"] == "/app"


def test_pages_allow_no_inline_code_and_only_static_files_are_cached(company):
    anna = Visitor(company.anna)
    inbox = anna.open("/inbox")

    for shown in (inbox, anna.open("/nowhere")):
        policy = shown.response.headers["content-security-policy"]
        assert "default-src 'none'; script-src 'self'; style-src 'self';" in policy
        assert "frame-ancestors 'none'" in policy
        assert shown.response.headers["cache-control"] == "private, no-store"
    stylesheet = anna.open(inbox.tree.xpath("//link[@rel='stylesheet']/@href")[0])
    assert stylesheet.response.headers["cache-control"] == "public, max-age=31536000, immutable"


def test_a_page_for_a_role_is_refused_on_record_and_missing_from_the_menu(company):
    olle = Visitor(company.olle)

    assert olle.open("/away").status == 403
    assert "Out of office" not in olle.open("/inbox").html
    assert [row.channel for row in company.rows("audit_events", "action like '%%DENIED%%'")] == ["WEB"]


def test_the_rate_limit_holds_for_pages(company, deployment, clock):
    clock.freeze()
    with deployment.serve(rate_limit=2) as http:
        anna, stranger = (Visitor(company.through(http).anna, signed_in=each) for each in (True, False))

        assert [stranger.open("/signed-out").status for _ in range(3)] == [200, 200, 429]
        pages = [anna.open("/away") for _ in range(3)]
        assert [each.status for each in pages] == [200, 200, 429]
        assert "On a long journey." in pages[0].press("Arrange", reason="On a long journey.").alert


def test_bad_forms_and_addresses_are_refused_in_words(company):
    document, anna = invoice(two_steps(company)), Visitor(company.anna)
    shown = anna.open(document.path)
    _, address, _ = shown.filled("Approve")
    broken = {"Content-Type": "multipart/form-data; boundary=x"}

    assert shown.press("Approve", comment="x" * 2_200_000).status == 413
    assert shown.press("Approve", _tag="nonsense").status == 400
    assert shown.press("Approve", _key="").status == 400
    assert shown.press("Approve", {"a": "1", "a.b": "2"}).status == 400
    assert shown.press("Approve", files={"file": ("a.txt", b"a")}).status == 400
    assert anna.request("POST", address, content=b"nonsense", headers=broken).status == 400
    for path in ("/documents/12", "/a%00b", "/app/Not_A_Slug/inbox", "/app/_static/%00", "/app/_static/..%2fpage.py"):
        assert anna.open(path).status == 404
    assert anna.open("/inbox?documentType=%00&source=x&after=é&state=y&path=1&self=2").status == 200
    assert document.waiting_for == ["anna"]
