import pytest

from app.authz.tokens import InvalidToken, Profile
from app.kernel.actor import Scope
from tests.support.key_server import ABSENT, AUDIENCE

pytestmark = pytest.mark.anyio

BOTH = "attestation.read attestation.decide"
PLAIN = {"header": {"typ": "JWT"}, "scope": ABSENT}
ENTRA = {**PLAIN, "tid": "directory", "oid": "object", "sub": "pairwise"}
COGNITO = {"header": {"typ": ABSENT}, "token_use": "access", "aud": ABSENT, "client_id": AUDIENCE}

ACCESS_TOKENS = [
    ("rfc9068", {"scope": BOTH}),
    ("rfc9068", {"scope": BOTH, "header": {"typ": "application/AT+JWT"}}),
    ("keycloak", {**PLAIN, "typ": "Bearer", "scope": f"openid {BOTH}", "aud": ["account", AUDIENCE], "nonce": "n"}),
    ("entra", {**ENTRA, "scp": BOTH, "azp": "client"}),
    ("entra", {**ENTRA, "roles": BOTH.split(), "azp": "client"}),
    ("entra", {**ENTRA, "roles": BOTH.split(), "appid": "client"}),
    ("auth0", {**PLAIN, "scope": BOTH, "aud": [AUDIENCE, "https://acme.example/userinfo"]}),
    ("okta", {**PLAIN, "scp": BOTH.split(), "cid": "client"}),
    ("cognito", {**COGNITO, "scope": "attestary/attestation.read attestation.decide"}),
]
# Each has the API's own audience, as it would where the client and the API share one registration.
ID_TOKENS = [
    ("rfc9068", {"header": {"typ": "JWT"}}),
    ("rfc9068", {"header": {"typ": ABSENT}}),
    ("keycloak", {**PLAIN, "typ": "ID", "scope": BOTH}),
    ("keycloak", {**PLAIN, "typ": "Refresh", "scope": BOTH}),
    ("entra", {**ENTRA, "roles": BOTH.split()}),
    ("entra", {**ENTRA, "roles": BOTH.split(), "azp": "client", "nonce": "n"}),
    ("auth0", {**PLAIN, "azp": AUDIENCE}),
    ("auth0", {**PLAIN, "scope": BOTH, "c_hash": "h"}),
    ("okta", {**PLAIN, "amr": ["pwd"]}),
    ("okta", {**PLAIN, "scp": BOTH.split(), "at_hash": "h"}),
    ("cognito", {**COGNITO, "token_use": "id", "aud": AUDIENCE}),
]


def test_every_profile_has_both_kinds_of_example():
    assert {profile for profile, _ in ACCESS_TOKENS} == {profile for profile, _ in ID_TOKENS} == set(Profile)


@pytest.mark.parametrize(("profile", "claims"), ACCESS_TOKENS)
async def test_an_access_token_is_accepted_for_this_audience_only(trusting, server, profile, claims):
    token = server.mint(**claims)

    identity = await trusting(server.issuer(profile=profile, audience=["another", AUDIENCE])).verify(token)

    assert identity.subject == ("directory:object" if profile == "entra" else "anna")
    assert identity.scopes == {Scope.READ, Scope.DECIDE}
    with pytest.raises(InvalidToken, match="audience"):
        await trusting(server.issuer(profile=profile, audience="another")).verify(token)


@pytest.mark.parametrize(("profile", "claims"), ID_TOKENS)
async def test_an_id_token_is_never_accepted(trusting, server, profile, claims):
    with pytest.raises(InvalidToken, match="not an access token"):
        await trusting(server.issuer(profile=profile)).verify(server.mint(**claims))


async def test_an_entra_users_roles_do_not_widen_what_the_client_was_granted(trusting, server):
    token = server.mint(**ENTRA, scp="attestation.read", roles=["attestation.admin"])

    assert (await trusting(server.issuer(profile="entra")).verify(token)).scopes == {Scope.READ}


@pytest.mark.parametrize("change", [{"tid": ABSENT}, {"oid": ABSENT}, {"tid": "a:b"}, {"oid": "o" * 250}])
async def test_an_entra_subject_needs_both_ids(trusting, server, change):
    with pytest.raises(InvalidToken, match=f"'{next(iter(change))}'"):
        await trusting(server.issuer(profile="entra")).verify(server.mint(**{**ENTRA, "scp": BOTH, **change}))


async def test_cognito_scopes_of_another_resource_server_are_ignored(trusting, server):
    token = server.mint(**COGNITO, scope="https://live.example/attestation.read staging/attestation.admin")
    verifier = trusting(server.issuer(profile="cognito", resourceServer="https://live.example"))

    assert (await verifier.verify(token)).scopes == {Scope.READ}


@pytest.mark.parametrize(
    ("profile", "claims", "acr", "stepped_up"),
    [
        ("rfc9068", {}, None, False),
        ("rfc9068", {"acr": "mfa"}, "mfa", False),
        ("rfc9068", {"acr": "c2"}, "c2", True),
        ("entra", {**ENTRA, "scp": BOTH, "acrs": ["c1", "c2"]}, "c2", True),
        ("entra", {**ENTRA, "scp": BOTH, "acrs": ["c1"], "acr": "c2"}, "c1", False),
    ],
)
async def test_only_the_configured_contexts_are_a_step_up(trusting, server, profile, claims, acr, stepped_up):
    identity = await trusting(server.issuer(profile=profile, stepUpAcr=["c2"])).verify(server.mint(**claims))

    assert (identity.acr, identity.stepped_up) == (acr, stepped_up)
