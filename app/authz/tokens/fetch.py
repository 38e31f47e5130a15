"""Fetches an issuer's key set. Every address comes from the settings or the issuer's metadata, never from a token."""

import asyncio
import json
import ssl
from urllib.parse import urlsplit

import httpx2

from app.authz.tokens.issuer import Issuer, is_loopback, require_secure_url
from app.authz.tokens.keys import SigningKey, read_key_set

DEADLINE_SECONDS = 5.0
MAX_DOCUMENT_BYTES = 512 * 1024
# Uncompressed, so that the size bound is a bound on memory.
_HEADERS = {"Accept": "application/json, application/jwk-set+json", "Accept-Encoding": "identity"}


class FetchFailed(Exception):
    """The message is for the operator's log."""


async def fetch_keys(
    issuer: Issuer, tls: ssl.SSLContext, deadline_seconds: float = DEADLINE_SECONDS
) -> tuple[SigningKey, ...]:
    # One deadline for everything: a timeout per read never fires on a server that drips bytes.
    try:
        async with asyncio.timeout(deadline_seconds):
            url = issuer.jwks_uri or await _discover(issuer.issuer, tls)
            document = await get_json(url, tls)
    except TimeoutError:
        raise FetchFailed(f"no complete answer within {deadline_seconds:g} seconds") from None
    try:
        return read_key_set(document)
    except ValueError as error:
        raise FetchFailed(f"{url}: {error}") from None


async def _discover(issuer: str, tls: ssl.SSLContext) -> str:
    parts = urlsplit(issuer)
    origin, path = f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")
    failures = []
    for url in (
        f"{origin}{path}/.well-known/openid-configuration",
        f"{origin}/.well-known/oauth-authorization-server{path}",
    ):
        try:
            return address_in(await get_json(url, tls), "jwks_uri", url, issuer)
        except FetchFailed as failure:
            failures.append(str(failure))
    raise FetchFailed("; ".join(failures))


def address_in(metadata: object, key: str, source: str, issuer: str) -> str:
    named = metadata.get("issuer") if isinstance(metadata, dict) else None
    if not isinstance(metadata, dict) or named != issuer:
        raise FetchFailed(f"{source}: names the issuer {named!r:.300}, not {issuer!r}")
    url = metadata.get(key)
    if not isinstance(url, str):
        raise FetchFailed(f"{source}: has no '{key}'")
    try:
        require_secure_url(url)
    except ValueError as error:
        raise FetchFailed(f"{source}: '{key}' {error}") from None
    if is_loopback(url) and not is_loopback(issuer):
        raise FetchFailed(f"{source}: '{key}' of a remote issuer must not be a loopback address")
    return url


async def get_json(url: str, tls: ssl.SSLContext) -> object:
    body = bytearray()
    try:
        # Fetches are minutes apart, so a pool would hold only dead connections. A proxy cannot reach our loopback.
        async with (
            httpx2.AsyncClient(
                verify=tls, follow_redirects=False, timeout=None, trust_env=not is_loopback(url)
            ) as client,
            client.stream("GET", url, headers=_HEADERS) as response,
        ):
            if response.status_code != 200:
                raise FetchFailed(f"{url}: answered {response.status_code}")
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > MAX_DOCUMENT_BYTES:
                    raise FetchFailed(f"{url}: is larger than {MAX_DOCUMENT_BYTES // 1024} KiB")
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
        raise FetchFailed(f"{url}: {type(error).__name__}: {error}") from None
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise FetchFailed(f"{url}: is not JSON") from None
