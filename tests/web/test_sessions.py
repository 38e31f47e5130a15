"""Who gets in, for how long, and what a request from elsewhere can do."""

import pytest

from app.kernel.canonical import sha256
from app.kernel.refusal import NotFound, Refusal
from app.web.page import SESSION_COOKIE
from tests.support.company import Company
from tests.web.scenes import invoice, two_steps
from tests.web.support import Visitor


def gets_in(visitor, **headers):
    return visitor.request("GET", "/away", headers=headers, follow=False).text.startswith("Out of office")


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
        assert anna.request("POST", address, data=fields | changed, headers=headers).status == 403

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
        anna = Visitor(company.through(http).anna)

        assert [anna.open("/inbox").status for _ in range(3)] == [200, 200, 429]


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
