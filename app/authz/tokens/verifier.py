"""The one place where a bearer token becomes an identity."""

import hashlib
import ssl
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from app.authz.tokens import claims, id_tokens, profiles, signed
from app.authz.tokens.errors import InvalidToken, MissingToken
from app.authz.tokens.fetch import fetch_keys
from app.authz.tokens.issuer import Issuer
from app.authz.tokens.key_cache import KeyCache, StaticKeys
from app.authz.tokens.keys import SigningKey, read_key_set
from app.kernel.actor import Identity
from app.kernel.clock import Clock

MAX_REMEMBERED_TOKENS = 1024


@dataclass(frozen=True, slots=True)
class _Verified:
    identity: Identity
    validity: claims.Validity
    signer: SigningKey


class TokenVerifier:
    """Belongs to one event loop. The constructor reads the trusted certificates from disk, so call it at start-up."""

    def __init__(
        self,
        issuers: Sequence[Issuer],
        *,
        platform_issuer: str | None,
        clock: Clock,
        static_keys: Mapping[str, dict[str, Any]] | None = None,
    ) -> None:
        static_keys = static_keys or {}
        _require_consistent(issuers, platform_issuer, static_keys)
        self._issuers = {issuer.issuer: issuer for issuer in issuers}
        self._platform_issuer = platform_issuer
        self.clock = clock
        self._verified: OrderedDict[bytes, _Verified] = OrderedDict()
        self._keys: dict[str, KeyCache | StaticKeys] = {
            name: StaticKeys(read_key_set(document)) for name, document in static_keys.items()
        }
        if remote := [issuer for issuer in issuers if issuer.issuer not in static_keys]:
            tls = ssl.create_default_context()
            for issuer in remote:
                self._keys[issuer.issuer] = KeyCache(issuer.issuer, partial(fetch_keys, issuer, tls), clock)

    @property
    def issuers(self) -> list[Issuer]:
        """The platform's comes first."""
        return sorted(self._issuers.values(), key=lambda issuer: issuer.issuer != self._platform_issuer)

    def trusts(self, issuer: str) -> bool:
        return issuer in self._issuers

    def step_up_values(self, issuer: str) -> str:
        """What a client should ask that issuer for, as a challenge's `acr_values`."""
        return " ".join(self._issuers[issuer].step_up_acr)

    async def verify(self, token: str) -> Identity:
        """Raises MissingToken, InvalidToken or KeysUnavailable."""
        if not token:
            raise MissingToken
        raw = signed.to_bytes(token)
        digest = hashlib.sha256(raw).digest()
        verified = self._verified.pop(digest, None)
        if verified is None or verified.signer not in self._keys[verified.identity.issuer].current():
            verified = await self._check(signed.take_apart(raw))
        verified.validity.require(self.clock())

        self._verified[digest] = verified
        if len(self._verified) > MAX_REMEMBERED_TOKENS:
            self._verified.popitem(last=False)
        return verified.identity

    async def verify_sign_in(self, issuer: Issuer, access_token: str, id_token: str, nonce: str) -> Identity:
        """Who the answer to a browser's sign-in proves to be there. Raises as `verify` does."""
        identity, token = await self.verify(access_token), signed.take_apart(signed.to_bytes(id_token))
        named, _ = await self._vouched(token)
        if not identity.issuer == named.issuer == issuer.issuer:
            raise InvalidToken("The tokens are from another issuer than the one that was asked.")
        claims.validity(token.claims).require(self.clock())
        return id_tokens.signed_in(identity, token.claims, issuer, nonce)

    async def aclose(self) -> None:
        for keys in self._keys.values():
            await keys.aclose()

    async def _check(self, token: signed.SignedToken) -> _Verified:
        issuer, signer = await self._vouched(token)
        identity = profiles.identify(token, issuer, is_platform_issuer=issuer.issuer == self._platform_issuer)
        return _Verified(identity, claims.validity(token.claims), signer)

    async def _vouched(self, token: signed.SignedToken) -> tuple[Issuer, SigningKey]:
        name = token.claims.get("iss")
        issuer = self._issuers.get(name) if isinstance(name, str) else None
        if issuer is None:
            raise InvalidToken("The token's issuer ('iss') is not trusted. It must match a configured issuer exactly.")
        if token.algorithm not in issuer.algorithms:
            raise InvalidToken(f"The token's algorithm is not allowed. Use {' or '.join(issuer.algorithms)}.")
        return issuer, await self._keys[issuer.issuer].signer_of(token)


def _require_consistent(issuers: Sequence[Issuer], platform_issuer: str | None, static: Mapping[str, object]) -> None:
    names = [issuer.issuer for issuer in issuers]
    for issuer in issuers:
        if names.count(issuer.issuer) > 1:
            raise ValueError(f"ATTESTARY_ISSUERS lists {issuer.issuer} twice. Give one entry a list of audiences.")
        if issuer.is_urn and issuer.jwks_uri is None and issuer.issuer not in static:
            raise ValueError(f"ATTESTARY_ISSUERS: {issuer.issuer} is not a URL, so it needs a jwksUri.")
    clients = [issuer.client.name for issuer in issuers if issuer.client]
    if len(set(clients)) < len(clients):
        raise ValueError("ATTESTARY_ISSUERS has several clients, so each needs a name of its own.")
    if platform_issuer is not None and platform_issuer not in names:
        raise ValueError(f"ATTESTARY_PLATFORM_ISSUER is {platform_issuer}, which ATTESTARY_ISSUERS must list too.")
