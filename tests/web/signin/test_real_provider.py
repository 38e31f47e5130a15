"""Signing in, and calling /v1, with a real OpenID provider."""

import json
from datetime import timedelta
from types import SimpleNamespace

import httpx2
import jwt
import pytest
from playwright.sync_api import expect

from app.kernel.clock import system_clock
from app.web.page import SESSION_COOKIE
from tests.support.company import Company, ok, refusal
from tests.support.servers.oidc import AUDIENCE, OpenIdProvider
from tests.web.checks import touring
from tests.web.support import Visitor


@pytest.fixture(scope="module")
def site(shared_deployment):
    provider = OpenIdProvider()
    with (
        shared_deployment.serve(issuers=[provider.issuer]) as http,
        provider.running(str(http.base_url.join("/app/_signin/main"))),
    ):
        acme = Company(shared_deployment).through(http)
        acme.hires("ada", "ben", "reader", roles=["submitter", "override-operator"], issuer=provider.url)
        yield SimpleNamespace(acme=acme, provider=provider, http=http, home=f"/app/{acme.slug}")


def leaves(site, visitor=None, **asked):
    visitor = visitor or Visitor(site.acme.ada, signed_in=False)
    left = visitor.request("GET", "/sign-in/with/main", params=asked, follow=False)
    return visitor, httpx2.URL(left.response.headers["location"])


def returns(visitor, address):
    return visitor.open(address.raw_path.decode())


def signs_in(site, name, visitor=None, *, second_factor=False, **asked):
    visitor, address = leaves(site, visitor, **asked)
    return returns(visitor, site.provider.log_in(address, name, second_factor=second_factor))


def sessions_of(site, ref):
    return site.acme.rows("browser_sessions", "holder_membership_id = %s", getattr(site.acme, ref).id)


def test_in_chromium_a_person_signs_in_steps_up_and_signs_out_everywhere(site, open_page):
    def log_in(name, *, second_factor=False):
        page.get_by_label("Name").fill(name)
        page.get_by_label("Second factor").set_checked(second_factor)
        page.get_by_role("button", name="Log in").click()

    with touring(
        open_page, site.acme, "/sign-in", "/sign-in/with/{}", "/_signin/{}", "/signed-out/provider", width=1280
    ) as tour:
        page = tour.page
        # An answer without content keeps the page from going on by itself while it is checked.
        page.route("**/sign-in/with/**", lambda route: route.fulfill(status=204))
        tour.visit(None, "/sign-in", "sign-in")
        page.unroute_all()
        page.get_by_role("link", name="Continue with Acme ID").click()
        log_in("nobody")
        expect(page.get_by_role("alert")).to_contain_text("no access here")
        tour.check("sign-in-failed")
        page.get_by_role("link", name="Use another account").click()
        log_in("ada")
        expect(page.locator(".side .account")).to_contain_text("Ada")

        # With one way to sign in, the page goes on by itself.
        page.goto(f"{site.home}/sign-in?step_up=1&next={site.home}/my-documents%3Fstate%3DDRAFT")
        log_in("ada", second_factor=True)
        page.wait_for_url("**/my-documents?state=DRAFT")
        assert [(each.stepped_up, each.acr) for each in sessions_of(site, "ada")] == [(True, "mfa")]

        page.get_by_role("button", name="Sign out").click()
        page.get_by_role("link", name="Sign out of your identity provider too").click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading")).to_have_text("Signed out of the provider")
        page.goto(f"{site.home}/sign-in/with/main")
        expect(page.get_by_label("Name")).to_be_visible()
        assert sessions_of(site, "ada") == []

        page.goto("/app/_signin/main?state=unknown")
        page.get_by_role("button", name="Svenska").click()
        expect(page.get_by_role("heading")).to_have_text("Inloggningen lyckades inte")
        tour.check("sign-in-failed-sv", axe=False)

        tour.fetch(site.acme.sam, "/sign-in/with/unknown", status=404)
        tour.visit(site.acme.sam, "/signed-out/provider", "sign-out-elsewhere")


def test_the_request_has_pkce_a_nonce_and_no_more_scopes_than_it_needs(site):
    (_, first), (_, second) = leaves(site), leaves(site, step_up=1)

    assert all(first.params[name] != second.params[name] for name in ("state", "nonce", "code_challenge"))
    assert ["attestation.override" in each.params["scope"] for each in (first, second)] == [False, True]
    assert (second.params["acr_values"], second.params["max_age"]) == ("mfa", "0")


def test_an_answer_works_once_and_only_in_the_browser_that_asked(site):
    visitor, address = leaves(site)
    answer, other, cookies = site.provider.log_in(address, "ben"), leaves(site)[0], dict(visitor.cookies)

    assert returns(other, answer).status == 400
    assert returns(visitor, answer).status == 200
    visitor.cookies = cookies
    assert "already used" in returns(visitor, answer).alert
    assert SESSION_COOKIE not in other.cookies | visitor.cookies


def test_two_tabs_sign_in_side_by_side(site):
    visitor, first = leaves(site, next=f"{site.home}/submit")
    _, second = leaves(site, visitor, next=f"{site.home}/my-documents")

    paths = [returns(visitor, site.provider.log_in(each, "ben")).path for each in (first, second)]

    assert paths == ["/submit", "/my-documents"]


@pytest.mark.parametrize(
    ("request_changed", "answer_changed", "said"),
    [
        ({"nonce": "another"}, {}, "'nonce'"),
        ({"code_challenge": "A" * 43}, {}, "invalid_grant"),
        ({"resource": "https://other.example/api"}, {}, "invalid_target"),
        ({}, {"iss": "http://localhost/other"}, "'iss'"),
        ({}, {"iss": ""}, "'iss'"),
        ({}, {"state": "0" * 32}, "another browser"),
        ({}, {"error": "Call 555-0100", "error_description": "Call 555-0100"}, "was not accepted"),
    ],
)
def test_an_altered_request_or_answer_signs_nobody_in(site, request_changed, answer_changed, said):
    visitor, address = leaves(site)
    answer = site.provider.log_in(address.copy_merge_params(request_changed), "ben")

    shown = returns(visitor, answer.copy_merge_params(answer_changed))

    assert said in shown.alert
    assert "555" not in shown.alert
    assert SESSION_COOKIE not in visitor.cookies


def test_a_sign_in_lapses(site, clock):
    visitor, address = leaves(site)
    clock.advance(minutes=16)

    assert "took too long" in returns(visitor, site.provider.log_in(address, "ben")).alert


@pytest.mark.parametrize(
    ("name", "said"), [("", "was cancelled"), ("sam", "no access here"), ("reader", "attestation.submit")]
)
def test_a_refused_person_is_told_why(site, name, said):
    """Sam is a member, but under another issuer."""
    shown = signs_in(site, name)

    assert (shown.status, said in shown.alert, SESSION_COOKIE in shown.visitor.cookies) == (403, True, False)


@pytest.mark.parametrize(
    "address", ["https://other.example/", "//other.example", "/app/../v1", "/app/other/inbox", "{home}/sign-in", "/\\x"]
)
def test_only_this_tenants_pages_are_returned_to(site, address):
    visitor, request = leaves(site, next=address.format(home=site.home))

    back = visitor.request("GET", site.provider.log_in(request, "ben").raw_path.decode(), follow=False)

    assert back.response.headers["location"] == site.home


def test_a_step_up_needs_the_same_person_a_second_factor_and_a_new_sign_in(site, clock):
    visitor = signs_in(site, "ben", second_factor=True).visitor
    session = visitor.cookies[SESSION_COOKIE]

    assert "did not confirm" in signs_in(site, "ben", visitor, step_up=1).alert
    assert "another account" in signs_in(site, "ada", visitor, step_up=1, second_factor=True).alert
    clock.advance(minutes=5)
    assert "did not confirm" in signs_in(site, "ben", visitor, step_up=1, second_factor=True).alert
    assert visitor.cookies[SESSION_COOKIE] == session
    assert not any(each.stepped_up for each in sessions_of(site, "ben"))


def test_a_tenant_is_offered_only_its_own_providers_and_an_unknown_one_looks_like_any(site, deployment):
    other = Visitor(Company(deployment).through(site.http).sam, signed_in=False)

    assert "not set up" in other.open("/sign-in").alert
    assert other.open("/sign-in/with/main").status == 404
    assert "Continue with Acme ID" in other.open("/app/no-such-tenant/sign-in").text


def me(site, token):
    return site.acme.ada.request("GET", "/me", headers={"Authorization": f"Bearer {token}"})


def test_the_api_takes_the_providers_access_token_until_it_expires(site, monkeypatch):
    token = site.provider.tokens_of("ada")["access_token"]

    assert ok(me(site, token))["ref"] == "ada"
    monkeypatch.setattr(site.http.app.state.services.tokens, "clock", lambda: system_clock() + timedelta(minutes=11))
    assert "has expired" in me(site, token).json()["detail"]


def test_the_api_refuses_the_providers_other_tokens(site):
    provider = site.provider
    real = provider.tokens_of("ada")
    claims = jwt.decode(real["access_token"], options={"verify_signature": False})
    (published,) = httpx2.get(f"{provider.url}/jwks", trust_env=False).json()["keys"]
    header = {"typ": "at+jwt", "kid": published["kid"]}
    refused = [
        ("not an access token", real["id_token"]),
        ("algorithm", jwt.encode(claims, None, "none", header)),
        ("signature", real["access_token"].rpartition(".")[0] + "."),
        ("algorithm", jwt.encode(claims, json.dumps(published["n"]), "HS256", header)),
        ("algorithm", provider.tokens_of("ada", resource=f"{AUDIENCE}/ps256")["access_token"]),
        ("audience", provider.tokens_of("ada", resource="https://other.example/api")["access_token"]),
        ("issuer", provider.tokens_of("ada", issuer=provider.twin_url)["access_token"]),
    ]

    for cause, token in refused:
        answer = me(site, token)
        assert (refusal(answer), cause in answer.json()["detail"]) == ((401, "invalid-token"), True), answer.text
