"""Talking to the identity providers. Every address comes from an issuer's own metadata."""

import asyncio
import json
import ssl
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.common.urls import add_params_to_uri
from authlib.integrations.httpx_client import AsyncOAuth2Client
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from app.authz.tokens import InvalidToken, Issuer, KeysUnavailable, MissingToken, Profile, TokenVerifier
from app.authz.tokens.fetch import DEADLINE_SECONDS, FetchFailed, address_in, get_json
from app.authz.tokens.issuer import Client, is_loopback
from app.kernel.actor import Identity, Scope
from app.web.routing import Pages
from app.web.sessions.service import BROWSER_SCOPES
from app.web.signin.attempt import Attempt
from app.web.signin.failures import Failure, SignInFailed

_METADATA_LASTS = timedelta(hours=1)
# Each waiting sign-in holds a thread, and a provider that hangs must not take those that approvals need.
_MOST_WAITING = 8


@dataclass(frozen=True, slots=True)
class StandIn:
    """Pages that sign in an issuer's people without asking any provider. Only `attestary dev` has one."""

    issuer: str
    label: str
    path: str
    pages: Pages


@dataclass(frozen=True, slots=True)
class _Endpoints:
    authorization: str
    token: str
    end_session: str | None
    takes_basic: bool
    names_itself: bool
    fetched_at: datetime


class Provider:
    """Belongs to the event loop, as the verifier does."""

    def __init__(self, issuer: Issuer, client: Client, tokens: TokenVerifier) -> None:
        self.issuer, self.client, self._tokens = issuer, client, tokens
        self._known: _Endpoints | None = None
        self._waiting = 0

    @property
    def label(self) -> str:
        return self.client.label or urlsplit(self.issuer.issuer).hostname or self.issuer.issuer

    async def address_for(self, attempt: Attempt, *, afresh: bool) -> str:
        asked: dict[str, str] = self._audience() | self.client.parameters
        asked |= self._step_up() if attempt.step_up else {"prompt": "login"} if afresh else {}
        asked |= {"code_challenge": create_s256_code_challenge(attempt.verifier), "code_challenge_method": "S256"}
        scopes = BROWSER_SCOPES if attempt.step_up else BROWSER_SCOPES - {Scope.OVERRIDE}
        scope = " ".join(["openid", *(self._scope_prefix() + scope for scope in sorted(scopes))])
        endpoint = (await self._endpoints()).authorization
        return prepare_grant_uri(
            endpoint, self.client.id, "code", attempt.redirect_uri, scope, attempt.state, nonce=attempt.nonce, **asked
        )

    async def identify(self, attempt: Attempt, code: str, named_issuer: str) -> Identity:
        endpoints = await self._endpoints()
        if (named_issuer or endpoints.names_itself) and named_issuer != self.issuer.issuer:
            raise SignInFailed(Failure.BAD_ANSWER, "The answer does not name the issuer that was asked ('iss').")
        self._take_a_place()
        try:
            access_token, id_token = await self._exchange(endpoints, attempt, code)
            return await self._tokens.verify_sign_in(self.issuer, access_token, id_token, attempt.nonce)
        except (InvalidToken, MissingToken) as refusal:
            raise SignInFailed(Failure.BAD_ANSWER, refusal.detail) from None
        except KeysUnavailable:
            raise SignInFailed(Failure.UNREACHABLE, cause="its keys cannot be fetched") from None
        finally:
            self._waiting -= 1

    async def sign_out_address(self) -> str | None:
        endpoint = (await self._endpoints()).end_session
        return endpoint and add_params_to_uri(endpoint, [("client_id", self.client.id)])

    async def _exchange(self, endpoints: _Endpoints, attempt: Attempt, code: str) -> tuple[str, str]:
        secret = self.client.secret and self.client.secret.get_secret_value()
        method = "none" if not secret else "client_secret_basic" if endpoints.takes_basic else "client_secret_post"
        resource: dict[str, Any] = {
            key: value for key, value in (self._audience() | self.client.parameters).items() if key == "resource"
        }
        transport: dict[str, Any] = {
            "verify": self._tls,
            "timeout": None,
            "trust_env": not is_loopback(endpoints.token),
        }
        try:
            async with (
                asyncio.timeout(2 * DEADLINE_SECONDS),
                AsyncOAuth2Client(
                    self.client.id, secret, method, redirect_uri=attempt.redirect_uri, **transport
                ) as oauth,
            ):
                answer = await oauth.fetch_token(
                    endpoints.token,
                    grant_type="authorization_code",
                    code=code,
                    code_verifier=attempt.verifier,
                    **resource,
                )
        except AuthlibBaseError as error:
            raise SignInFailed.of_provider(str(error.error)) from None
        except (TimeoutError, httpx2.HTTPError, OSError, ValueError, TypeError, RecursionError) as error:
            raise SignInFailed(Failure.UNREACHABLE, cause=f"{endpoints.token}: {type(error).__name__}") from None
        access_token, id_token = answer.get("access_token"), answer.get("id_token")
        if not (isinstance(access_token, str) and isinstance(id_token, str)):
            raise SignInFailed(Failure.BAD_ANSWER, "The answer lacks an access token or an ID token.")
        return access_token, id_token

    async def _endpoints(self) -> _Endpoints:
        if self._known and self._tokens.clock() - self._known.fetched_at < _METADATA_LASTS:
            return self._known
        self._take_a_place()
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                self._known = await self._discover()
        except (FetchFailed, TimeoutError) as failure:
            # Endpoints rarely move, so the last known are better than none.
            if self._known is None:
                raise SignInFailed(Failure.UNREACHABLE, cause=str(failure) or "discovery timed out") from None
        finally:
            self._waiting -= 1
        return self._known

    async def _discover(self) -> _Endpoints:
        issuer = self.issuer.issuer
        source = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
        found = await get_json(source, self._tls)
        authorization, token = (
            address_in(found, key, source, issuer) for key in ("authorization_endpoint", "token_endpoint")
        )
        assert isinstance(found, dict), "address_in takes nothing else"
        return _Endpoints(
            authorization,
            token,
            address_in(found, "end_session_endpoint", source, issuer) if "end_session_endpoint" in found else None,
            takes_basic="client_secret_basic"
            in str(found.get("token_endpoint_auth_methods_supported", "client_secret_basic")),
            names_itself=found.get("authorization_response_iss_parameter_supported") is True,
            fetched_at=self._tokens.clock(),
        )

    def _take_a_place(self) -> None:
        if self._waiting >= _MOST_WAITING:
            raise SignInFailed(Failure.UNREACHABLE, cause="too many sign-ins are waiting for it")
        self._waiting += 1

    def _audience(self) -> dict[str, str]:
        """What makes the access token one for this API, where the scopes alone do not."""
        audience = self.issuer.audiences[0]
        if self.issuer.profile is Profile.AUTH0:
            return {"audience": audience}
        return {"resource": audience} if self.issuer.profile is Profile.RFC9068 and ":" in audience else {}

    def _scope_prefix(self) -> str:
        usual = {Profile.ENTRA: f"{self.issuer.audiences[0]}/", Profile.COGNITO: f"{self.issuer.resource_server}/"}
        return usual.get(self.issuer.profile, "") if self.client.scope_prefix is None else self.client.scope_prefix

    def _step_up(self) -> dict[str, str]:
        afresh, levels = {"max_age": "0", "prompt": "login"}, self.issuer.step_up_acr
        if self.issuer.profile is Profile.ENTRA and levels:
            return afresh | {"claims": json.dumps({"access_token": {"acrs": {"essential": True, "value": levels[0]}}})}
        return afresh | {"acr_values": " ".join(levels)}

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()


class Providers:
    def __init__(self, tokens: TokenVerifier) -> None:
        self.by_name = {each.client.name: Provider(each, each.client, tokens) for each in tokens.issuers if each.client}
