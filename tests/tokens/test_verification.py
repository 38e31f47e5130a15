from contextlib import suppress
from datetime import timedelta

import jwt
import pytest
from jwt.utils import base64url_encode

from app.authz.tokens import InvalidToken, MissingToken, Profile
from app.authz.tokens import verifier as verifier_module
from app.kernel.actor import Identity, Scope
from tests.support.key_server import ABSENT, AUDIENCE, KeyServer, new_key

pytestmark = pytest.mark.anyio

ODD_VALUES = [None, True, -1, 1e300, 10**400, float("nan"), "", "\x00", "\ud800", "x" * 300, [], [[]], [1], {"a": {}}]


def compact(*parts):
    return ".".join(base64url_encode(part).decode() for part in parts)


async def test_a_good_token_gives_the_identity_it_states(verifier, server, clock):
    signed_in = clock() - timedelta(minutes=2)
    token = server.mint(
        "åsa", scope="openid attestation.read attestation.decide admin", acr="mfa", auth_time=signed_in.timestamp()
    )

    assert await verifier.verify(token) == Identity(
        server.url, "åsa", frozenset({Scope.READ, Scope.DECIDE}), "mfa", True, signed_in
    )


@pytest.mark.parametrize(
    "algorithm", ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
)
async def test_every_algorithm_that_can_be_configured_works(trusting, server, algorithm):
    server.rotate(algorithm)

    assert (await trusting(server.issuer(algorithms=[algorithm])).verify(server.mint())).subject == "anna"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"iss": "https://other.example"}, "issuer"),
        ({"iss": ABSENT}, "issuer"),
        ({"aud": AUDIENCE + "/other"}, "audience"),
        ({"aud": ABSENT}, "audience"),
        ({"aud": {AUDIENCE: 1}}, "'aud'"),
        ({"exp": ABSENT}, "no 'exp'"),
        ({"exp": "4102444800"}, "'exp'"),
        ({"exp": float("nan")}, "'exp'"),
        ({"exp": float("inf")}, "'exp'"),
        ({"nbf": True}, "'nbf'"),
        ({"sub": ABSENT}, "no 'sub'"),
        ({"sub": ""}, "'sub'"),
        ({"sub": 17}, "'sub'"),
        ({"sub": "an\x00na"}, "'sub'"),
        ({"sub": "an\ud800na"}, "'sub'"),
        ({"sub": "a" * 256}, "'sub'"),
        ({"acr": "mfa\x00"}, "'acr'"),
        ({"acr": ["mfa"]}, "'acr'"),
        ({"scope": {"attestation.read": True}}, "'scope'"),
        ({"cnf": {"jkt": "thumbprint"}}, "bound to a key"),
        ({"header": {"alg": "none"}}, "algorithm is not allowed"),
        ({"header": {"alg": "ES384"}}, "algorithm is not allowed"),
        ({"header": {"alg": "RS256"}}, "does not fit"),
        ({"header": {"kid": "other"}}, "does not publish"),
        ({"header": {"crit": ["exotic"], "exotic": 1}}, "well-formed"),
    ],
)
async def test_a_bad_token_is_refused_with_its_cause(verifier, server, change, cause):
    with pytest.raises(InvalidToken, match=cause) as refused:
        await verifier.verify(server.mint(**change))

    assert (refused.value.status, refused.value.code) == (401, "invalid-token")
    assert refused.value.headers == {
        "WWW-Authenticate": f'Bearer realm="attestary", error="invalid_token", error_description="{refused.value}"'
    }


async def test_no_token_gets_a_challenge_without_an_error(verifier):
    with pytest.raises(MissingToken) as refused:
        await verifier.verify("")

    assert refused.value.headers == {"WWW-Authenticate": 'Bearer realm="attestary"'}


def test_a_detail_cannot_break_out_of_the_challenge():
    assert InvalidToken('a"\r\nå\\').headers["WWW-Authenticate"].endswith('error_description="a?????"')


@pytest.mark.parametrize(
    "token",
    [
        "opaque",
        "..",
        "a.b.c.d.e",
        "å.\ud800.c",
        compact(b"[]", b"{}", b"x"),
        compact(b"{}", b"{}", b"x"),
        compact(b'{"alg":"ES256"}', b"[]", b"x"),
        compact(b'{"alg":"ES256"}', b"\xff", b"x"),
        compact(b'{"alg":"ES256"}', b"[" * 11000, b"x"),
        compact(b"[" * 11000, b"{}", b"x"),
        compact(b'{"alg":"ES256"}', b'{"exp":' + b"9" * 9000 + b"}", b"x"),
        compact(b'{"alg":"ES256","b64":false,"crit":["b64"]}', b"", b"x"),
    ],
    ids=lambda token: ascii(token[:40]),
)
async def test_what_is_not_a_jwt_is_refused_without_a_fetch(verifier, server, token):
    with pytest.raises(InvalidToken, match="well-formed"):
        await verifier.verify(token)

    assert server.requests == []


@pytest.mark.parametrize("profile", Profile)
async def test_odd_values_anywhere_give_a_refusal_or_a_storable_identity(trusting, server, profile):
    verifier = trusting(server.issuer(profile=profile))
    good = {"typ": "Bearer", "token_use": "access", "client_id": AUDIENCE, "scp": "x", "tid": "t", "oid": "o"}
    claims = [*good, "iss", "aud", "sub", "exp", "nbf", "iat", "auth_time", "scope", "roles", "acr", "acrs"]
    identities = [await verifier.verify(server.mint(**good))]

    for value in ODD_VALUES:
        changes = [{claim: value} for claim in claims] + [{"acrs": [value]}]
        changes += [{"header": {name: value}} for name in ("alg", "kid", "typ", "crit", "b64")]
        for change in changes:
            with suppress(InvalidToken):
                identities.append(await verifier.verify(server.mint(**{**good, **change})))

    assert {(identity.subject, identity.acr) for identity in identities} <= {("anna", None), ("t:o", None)}


async def test_changed_claims_break_the_signature(verifier, server):
    original = server.mint("anna")
    await verifier.verify(original)
    header, _, signature = original.split(".")

    with pytest.raises(InvalidToken, match="signature is wrong"):
        await verifier.verify(".".join([header, server.mint("bo").split(".")[1], signature]))


async def test_a_published_key_is_no_shared_secret(verifier, server):
    secret = server.keys[0].jwk["x"]
    claims = jwt.decode(server.mint(), options={"verify_signature": False})

    with pytest.raises(InvalidToken, match="algorithm is not allowed"):
        await verifier.verify(jwt.encode(claims, secret, "HS256", {"typ": "at+jwt", "kid": server.keys[0].kid}))


async def test_keys_that_a_token_brings_or_points_to_are_ignored(verifier, server, clock):
    with KeyServer(clock) as other:
        key = other.keys[0]
        token = server.mint(key=key, header={"jku": other.jwks_uri, "x5u": other.jwks_uri, "jwk": key.jwk})

        with pytest.raises(InvalidToken, match="does not publish"):
            await verifier.verify(token)

        assert other.requests == []


async def test_one_trusted_issuer_cannot_sign_for_another(trusting, server, clock):
    with KeyServer(clock) as other:
        other.keys = [new_key(kid=server.keys[0].kid)]
        verifier = trusting(server.issuer(), other.issuer())
        await verifier.verify(other.mint())

        with pytest.raises(InvalidToken, match="signature is wrong"):
            await verifier.verify(other.mint(iss=server.url))


async def test_the_platform_scope_counts_only_from_the_platform_issuer(trusting, server, clock):
    scope = "attestation.platform attestation.read"
    with KeyServer(clock) as tenants:
        verifier = trusting(server.issuer(), tenants.issuer(), platform_issuer=server.url)

        assert (await verifier.verify(server.mint(scope=scope))).scopes == {Scope.PLATFORM, Scope.READ}
        assert (await verifier.verify(tenants.mint(scope=scope))).scopes == {Scope.READ}
    assert (await trusting(server.issuer()).verify(server.mint(scope=scope))).scopes == {Scope.READ}


async def test_an_issuer_is_trusted_by_its_exact_name(verifier, server):
    assert verifier.trusts(server.url)
    assert not verifier.trusts(server.url + "/")


async def test_a_token_in_use_expires_thirty_seconds_late(verifier, server, clock):
    token = server.mint(exp=clock().timestamp() + 60)
    clock.advance(seconds=89)
    assert (await verifier.verify(token)).subject == "anna"

    clock.advance(seconds=1)

    with pytest.raises(InvalidToken, match="expired"):
        await verifier.verify(token)


@pytest.mark.parametrize("claim", ["nbf", "iat", "auth_time"])
async def test_a_token_may_be_thirty_seconds_early(verifier, server, clock, claim):
    token = server.mint(**{claim: clock().timestamp() + 31})
    with pytest.raises(InvalidToken, match="not valid yet"):
        await verifier.verify(token)

    clock.advance(seconds=1)

    assert (await verifier.verify(token)).subject == "anna"


async def test_a_token_may_be_16_kib_and_no_more(verifier, server):
    padding = (16384 - len(server.mint(pad=""))) * 3 // 4
    tokens = [
        server.mint(pad="x" * size, header={"n": "x" * n}) for size in range(padding - 15, padding) for n in (0, 1)
    ]
    by_size = {len(token): token for token in tokens}

    assert (await verifier.verify(by_size[16384])).subject == "anna"
    with pytest.raises(InvalidToken, match="16 KiB"):
        await verifier.verify(by_size[16385])


async def test_only_the_most_recently_used_tokens_are_remembered(verifier, server):
    busy, idle = server.mint("busy"), server.mint("idle")
    busy_identity, idle_identity = await verifier.verify(busy), await verifier.verify(idle)

    for _ in range(verifier_module.MAX_REMEMBERED_TOKENS):
        await verifier.verify(server.mint())
        assert await verifier.verify(busy) is busy_identity

    checked_again = await verifier.verify(idle)
    assert checked_again == idle_identity
    assert checked_again is not idle_identity
