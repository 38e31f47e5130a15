import json

import pytest
from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.authz.tokens import Issuer, Profile, TokenVerifier
from app.kernel.clock import system_clock

MINIMAL = {"issuer": "https://id.example/realm", "audience": "attestary"}


def test_issuers_are_read_from_json_with_camel_case_keys(monkeypatch):
    class Settings(BaseSettings):
        model_config = SettingsConfigDict(env_prefix="ATTESTARY_")
        issuers: list[Issuer]

    okta = {**MINIMAL, "profile": "okta", "jwksUri": "https://id.example/k?v=1", "stepUpAcr": ["phr"]}
    monkeypatch.setenv("ATTESTARY_ISSUERS", json.dumps([MINIMAL, okta]))

    plain, full = Settings().issuers

    assert (plain.profile, plain.algorithms, plain.step_up_acr) == (Profile.RFC9068, ("RS256", "ES256"), ("mfa",))
    assert (full.profile, full.jwks_uri, full.step_up_acr) == (Profile.OKTA, "https://id.example/k?v=1", ("phr",))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("issuer", "http://id.example"),
        ("issuer", "http://127.0.0.1.example"),
        ("issuer", "http://localhost@id.example"),
        ("issuer", "https://user:secret@id.example"),
        ("issuer", "https://id.example?tenant=1"),
        ("issuer", "https://id.example:port"),
        ("issuer", "https://id.example\n"),
        ("issuer", "id.example"),
        ("audience", ""),
        ("audience", []),
        ("audience", [7]),
        ("profile", "ping"),
        ("algorithms", ["HS256"]),
        ("algorithms", ["none"]),
        ("algorithms", []),
        ("jwksUri", "http://id.example/keys"),
        ("jwksUri", "file:///keys.json"),
        ("stepUpAcr", "mfa"),
        ("stepUpAcr", [""]),
        ("jwks_uri", "https://id.example/keys"),
    ],
)
def test_a_bad_setting_is_refused_by_its_field(field, value):
    with pytest.raises(ValidationError) as refused:
        Issuer.model_validate({**MINIMAL, field: value})

    assert {error["loc"][0] for error in refused.value.errors()} == {field}


@pytest.mark.parametrize("url", ["http://localhost:8080/realm", "http://127.0.0.1:1", "http://[::1]:8080"])
def test_plain_http_is_allowed_on_loopback(url):
    assert Issuer.model_validate({**MINIMAL, "issuer": url, "jwksUri": url}).issuer == url


@pytest.mark.parametrize(
    ("entries", "platform_issuer", "cause"),
    [
        ([MINIMAL, MINIMAL], None, "twice"),
        ([{**MINIMAL, "issuer": "urn:acme:id"}], None, "needs a jwksUri"),
        ([MINIMAL], "https://id.example/realm/", "ATTESTARY_PLATFORM_ISSUER"),
    ],
)
def test_settings_that_cannot_work_together_stop_the_start(entries, platform_issuer, cause):
    with pytest.raises(ValueError, match=cause):
        TokenVerifier([Issuer(**entry) for entry in entries], platform_issuer=platform_issuer, clock=system_clock)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"client": {"id": "pages", "name": "a/b"}}, "name"),
        ({"client": {"id": "pages", "parameters": {"redirect_uri": "https://a.example"}}}, "sets itself"),
        ({"client": {"id": "pages"}, "issuer": "urn:acme", "jwksUri": "https://id.example/keys"}, "must be a URL"),
    ],
)
def test_a_client_that_could_not_work_is_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        Issuer.model_validate({"issuer": "https://id.example", "audience": "attestary"} | changes)


def test_two_clients_cannot_share_a_redirect_address_and_no_secret_is_shown():
    client = {"id": "pages", "secret": "hunter2"}
    issuers = [Issuer(issuer=f"https://{name}.example", audience="attestary", client=client) for name in "ab"]

    assert "hunter2" not in repr(issuers)
    with pytest.raises(ValueError, match="a name of its own"):
        TokenVerifier(issuers, platform_issuer=None, clock=system_clock)
