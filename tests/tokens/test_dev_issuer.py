import stat
from datetime import timedelta

import jwt
import pytest

from app.authz.tokens import InvalidToken
from app.dev.issuer import DEV_ISSUER, DevIssuer
from app.kernel.actor import Identity, Scope

pytestmark = pytest.mark.anyio


@pytest.fixture
def dev(clock):
    return DevIssuer(None, clock)


@pytest.fixture
def verifier_of(trusting):
    return lambda dev: trusting(dev.issuer, platform_issuer=DEV_ISSUER, static_keys={DEV_ISSUER: dev.jwks})


async def test_a_token_has_all_scopes_but_platform_and_override_by_default(dev, verifier_of, clock):
    scopes = frozenset(Scope) - {Scope.PLATFORM, Scope.OVERRIDE}

    assert await verifier_of(dev).verify(dev.mint("anna")) == Identity(DEV_ISSUER, "anna", scopes, None, False, clock())


@pytest.mark.parametrize(
    ("asked", "granted"), [([], set()), (["platform", "attestation.override"], {Scope.PLATFORM, Scope.OVERRIDE})]
)
async def test_a_token_has_exactly_the_scopes_asked_for(dev, verifier_of, asked, granted):
    assert (await verifier_of(dev).verify(dev.mint("anna", asked))).scopes == granted


@pytest.mark.parametrize(("acr", "stepped_up"), [("mfa", True), ("password", False)])
async def test_mfa_is_a_step_up(dev, verifier_of, acr, stepped_up):
    assert (await verifier_of(dev).verify(dev.mint("anna", acr=acr))).stepped_up is stepped_up


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("anna", ["read", "approve"]), "'approve'"), (("",), "subject"), (("a\x00",), "subject"), (("a", [], ""), "acr")],
)
def test_what_would_give_a_useless_token_is_refused_by_name(dev, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        dev.mint(*arguments)


async def test_a_token_expires_like_any_other(dev, verifier_of, clock):
    token = dev.mint("anna", lifetime=timedelta(minutes=1))
    clock.advance(minutes=2)

    with pytest.raises(InvalidToken, match="expired"):
        await verifier_of(dev).verify(token)


def test_pyjwt_alone_reads_it_as_an_rfc_9068_token(dev):
    required = ["iss", "exp", "aud", "sub", "client_id", "iat", "jti"]
    options = {"require": required, "verify_exp": False, "verify_iat": False}

    token = jwt.decode_complete(dev.mint("anna"), jwt.PyJWK(dev.jwks["keys"][0]), audience="attestary", options=options)

    assert token["header"]["typ"] == "at+jwt"
    assert token["payload"]["exp"] - token["payload"]["iat"] == 12 * 3600


async def test_tokens_survive_a_restart_only_with_the_key_file(tmp_path, clock, dev, verifier_of):
    key_file = tmp_path / "data" / "issuer.pem"
    token = DevIssuer(key_file, clock).mint("anna")

    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert list(key_file.parent.iterdir()) == [key_file]
    assert (await verifier_of(DevIssuer(key_file, clock)).verify(token)).subject == "anna"
    with pytest.raises(InvalidToken, match="does not publish"):
        await verifier_of(dev).verify(token)


def test_a_damaged_key_file_is_named_and_left_alone(tmp_path, clock):
    key_file = tmp_path / "issuer.pem"
    key_file.write_text("damaged")

    with pytest.raises(ValueError, match=r"issuer\.pem is not .* Delete it"):
        DevIssuer(key_file, clock)

    assert key_file.read_text() == "damaged"
