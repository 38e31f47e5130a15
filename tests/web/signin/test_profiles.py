"""What is asked of each kind of provider, and whom its answer names. The tokens have the vendors' documented shapes."""

import json

import httpx2
import pytest

from app.authz.tokens import Profile
from tests.support.company import ok
from tests.support.key_server import ABSENT, AUDIENCE, KeyServer
from tests.web.support import Visitor

SCOPES = ["attestation.read", "attestation.submit"]
PLAIN = {"header": {"typ": "JWT"}, "scope": " ".join(SCOPES)}
COGNITO = {"token_use": "access", "aud": ABSENT, "client_id": AUDIENCE}
# The access token's own claims, the member's subject, and a parameter of the request with a part of its value.
SHAPES = {
    "rfc9068": ({"scope": " ".join(SCOPES)}, "ada", ("resource", AUDIENCE)),
    "keycloak": (PLAIN | {"typ": "Bearer"}, "ada", ("scope", " attestation.read")),
    "entra": (PLAIN | {"scp": " ".join(SCOPES), "tid": "t", "oid": "o"}, "t:o", ("scope", f"{AUDIENCE}/attestation.")),
    "auth0": (PLAIN, "ada", ("audience", AUDIENCE)),
    "okta": (PLAIN | {"scp": SCOPES}, "ada", ("scope", " attestation.read")),
    "cognito": (PLAIN | COGNITO, "ada", ("scope", "attestary/attestation.read")),
}


@pytest.fixture(scope="module")
def providers(shared_deployment):
    """One server, with an issuer for each profile."""
    with KeyServer() as server:
        issuers = []
        for name in (*SHAPES, "broken"):
            url, profile = f"{server.origin}/{name}", name if name in SHAPES else "rfc9068"
            issuers.append(server.issuer(issuer=url, profile=profile, client={"id": "pages", "name": name}))
            endpoints = {"authorization_endpoint": f"{url}/auth?p=1", "token_endpoint": f"{server.origin}/token"}
            if name in SHAPES:
                server.answer(
                    server.metadata | endpoints | {"issuer": url}, path=f"/{name}/.well-known/openid-configuration"
                )
        with shared_deployment.serve(issuers=issuers) as server.http:
            yield server


def leaves(providers, company, name, subject="ada", **asked):
    acme = company.through(providers.http)
    acme.hires("ada", roles=["submitter"], issuer=f"{providers.origin}/{name}", subject=subject)
    visitor = Visitor(acme.ada, signed_in=False)
    return visitor, visitor.request("GET", f"/sign-in/with/{name}", params=asked, follow=False)


def answered(providers, left, name, access=(), identity=(), at=None):
    asked, issuer = httpx2.URL(left.response.headers["location"]).params, f"{providers.origin}/{name}"
    usual = {"iss": issuer, "aud": "pages", "nonce": asked["nonce"], "scope": ABSENT, "header": {"typ": "JWT"}}
    tokens = {
        "access_token": providers.mint("ada", **SHAPES[name][0] | {"iss": issuer} | dict(access)),
        "id_token": providers.mint("known-only-to-this-client", **usual | dict(identity)),
    }
    providers.answer(tokens | {"token_type": "Bearer"}, path="/token")
    return left.visitor.open(f"/app/_signin/{at or name}", code="a-code", state=asked["state"]), tokens


@pytest.mark.parametrize("name", [profile.value for profile in Profile])
def test_the_browser_and_the_access_token_are_the_same_member(providers, company, name):
    _, subject, (parameter, value) = SHAPES[name]
    visitor, left = leaves(providers, company, name, subject)

    shown, tokens = answered(providers, left, name)

    me = visitor.company.ada.request("GET", "/me", headers={"Authorization": f"Bearer {tokens['access_token']}"})
    asked = httpx2.URL(left.response.headers["location"]).params
    assert (shown.status, asked["p"], value in asked[parameter]) == (200, "1", True)
    assert [str(row.holder_membership_id) for row in company.rows("browser_sessions")] == [ok(me)["membershipId"]]


def test_entra_is_asked_for_a_step_up_in_its_own_way(providers, company):
    _, left = leaves(providers, company, "entra", "t:o", step_up=1)

    answered(providers, left, "entra", {"acrs": ["mfa"]}, {"auth_time": int(providers.clock().timestamp())})

    claims = json.loads(httpx2.URL(left.response.headers["location"]).params["claims"])
    assert claims == {"access_token": {"acrs": {"essential": True, "value": "mfa"}}}
    assert [row.stepped_up for row in company.rows("browser_sessions")] == [True]


@pytest.mark.parametrize(
    ("identity", "said"),
    [
        ({"aud": "another"}, "another client"),
        ({"aud": ["pages", "another"]}, "another client"),
        ({"azp": "another"}, "another client"),
        ({"nonce": ABSENT}, "another sign-in"),
        ({"exp": 1}, "expired"),
        ({"header": {"kid": "unpublished"}}, "does not publish"),
        ({"iss": "okta"}, "another issuer"),
    ],
)
def test_a_wrong_id_token_signs_nobody_in(providers, company, identity, said):
    identity = {"iss": f"{providers.origin}/okta"} if "iss" in identity else identity

    shown, _ = answered(providers, leaves(providers, company, "keycloak")[1], "keycloak", identity=identity)

    assert (said in shown.alert, company.rows("browser_sessions")) == (True, [])


def test_one_providers_answer_is_not_taken_at_anothers_address(providers, company):
    _, left = leaves(providers, company, "keycloak")
    exchanges = providers.requests.count("/token")

    shown, _ = answered(providers, left, "keycloak", at="okta")

    assert (shown.status, providers.requests.count("/token")) == (400, exchanges)


@pytest.mark.parametrize(("status", "body"), [(500, b"down"), (200, b"<html>"), (200, []), (200, {}), (200, 7)])
def test_a_broken_token_endpoint_gives_a_page_that_says_so(providers, company, status, body):
    visitor, left = leaves(providers, company, "keycloak")
    providers.answer(body, status=status, path="/token")

    shown = visitor.open(
        "/app/_signin/keycloak", code="c", state=httpx2.URL(left.response.headers["location"]).params["state"]
    )

    assert (shown.status in (403, 503), "identity provider" in shown.alert) == (True, True)


def test_a_provider_that_cannot_be_discovered_is_said_to_be_unreachable(providers, company):
    _, left = leaves(providers, company, "broken")

    assert (left.status, "cannot be reached" in left.alert, providers.origin in left.html) == (503, True, False)
