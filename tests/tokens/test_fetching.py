import gzip
import json
import ssl
from datetime import UTC, datetime
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from jwt.algorithms import ECAlgorithm

from app.authz.tokens import KeysUnavailable
from app.authz.tokens.fetch import FetchFailed, address_in, fetch_keys
from app.authz.tokens.keys import read_key_set
from tests.support.key_server import KeyServer, new_key

pytestmark = pytest.mark.anyio

TLS = ssl.create_default_context()


async def test_a_configured_key_address_skips_discovery(trusting, server):
    await trusting(server.issuer(jwksUri=server.jwks_uri)).verify(server.mint())

    assert server.requests == ["/keys"]


@pytest.mark.parametrize("path", ["", "/", "/realms/acme"])
async def test_keys_are_discovered_under_the_issuers_path(trusting, clock, path):
    with KeyServer(clock, path=path) as server:
        assert (await trusting(server.issuer()).verify(server.mint())).issuer == server.origin + path


async def test_oauth_metadata_stands_in_for_openid_discovery(verifier, server):
    server.metadata_path = "/.well-known/oauth-authorization-server/realm"

    await verifier.verify(server.mint())

    assert server.requests == ["/realm/.well-known/openid-configuration", server.metadata_path, "/keys"]


async def test_metadata_of_another_issuer_is_not_used(server):
    server.metadata["issuer"] += "/"

    with pytest.raises(FetchFailed, match="names the issuer"):
        await fetch_keys(server.issuer(), TLS)

    assert server.fetches == 0


@pytest.mark.parametrize("url", [None, "http://id.example/keys", "http://localhost/keys", "https://[", "file:///k"])
def test_metadata_cannot_point_to_an_insecure_or_local_address(url):
    with pytest.raises(FetchFailed, match="jwks_uri"):
        address_in({"issuer": "https://id.example", "jwks_uri": url}, "jwks_uri", "metadata", "https://id.example")


async def test_a_redirect_is_not_followed(server):
    server.answer(b"", status=302, headers={"Location": server.origin + "/moved"})

    with pytest.raises(FetchFailed, match="answered 302"):
        await fetch_keys(server.issuer(), TLS)

    assert "/moved" not in server.requests


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        (b"<html>Sign in to the network</html>", {}, "not JSON"),
        (b"[" * 100_000, {}, "not JSON"),
        ([], {}, "no 'keys' list"),
        ({"keys": [{}] * 101}, {}, "more than 100"),
        ({"keys": [], "padding": "x" * 512 * 1024}, {}, "larger than 512 KiB"),
        (gzip.compress(json.dumps({"keys": []}).encode()), {"Content-Encoding": "gzip"}, "not JSON"),
        (b'{"keys": []}', {"Content-Length": 999}, "ProtocolError"),
    ],
    ids=["page", "deep", "list", "many", "large", "compressed", "cut-off"],
)
async def test_what_is_no_key_set_is_a_failure_with_a_cause(server, body, headers, cause):
    server.answer(body, headers=headers)

    with pytest.raises(FetchFailed, match=cause):
        await fetch_keys(server.issuer(), TLS)


async def test_a_fetch_that_gets_no_answer_ends_at_its_deadline(server):
    server.hold()

    with pytest.raises(FetchFailed, match="no complete answer"):
        await fetch_keys(server.issuer(), TLS, deadline_seconds=0.2)


def test_unusable_keys_are_skipped_and_the_rest_kept():
    key = new_key(kid="good")
    other = {**key.jwk, "kid": "bad"}
    unusable = [
        "text",
        {},
        {"kty": "oct", "k": "c2VjcmV0"},
        {"kty": "RSA", "n": 5, "e": []},
        {"kty": "OKP", "crv": "Ed25519", "x": "AA"},
        {**other, "use": "enc"},
        {**other, "key_ops": ["encrypt"]},
        {**other, "alg": "RS256"},
        {**other, "crv": ["P-256"]},
        {**other, "x": other["y"]},
        ECAlgorithm.to_jwk(key.private, as_dict=True),
        new_key("RS256", rsa_bits=1024).jwk,
    ]

    assert [found.key_id for found in read_key_set({"keys": [*unusable, key.jwk]})] == ["good"]


def test_a_key_that_names_its_algorithm_serves_only_that_one():
    (key,) = read_key_set({"keys": [{**new_key("RS256").jwk, "alg": "PS256"}]})

    assert key.algorithms == ("PS256",)


async def test_keys_come_over_https_only_with_a_trusted_certificate(trusting, clock, tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    pem.write_bytes(self_signed_for_loopback())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)

    with KeyServer(clock, tls=tls) as server:
        with pytest.raises(KeysUnavailable):
            await trusting(server.issuer()).verify(server.mint())
        assert server.requests == []

        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert (await trusting(server.issuer()).verify(server.mint())).subject == "anna"


def self_signed_for_loopback():
    key = new_key().private
    name = x509.Name.from_rfc4514_string("CN=key server")
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(1)
        .not_valid_before(datetime(2020, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(2120, 1, 1, tzinfo=UTC))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    encoding = serialization.Encoding.PEM
    private = key.private_bytes(encoding, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(encoding) + private
