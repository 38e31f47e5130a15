"""A trusted issuer: one entry of the setting ATTESTARY_ISSUERS."""

from enum import StrEnum
from ipaddress import ip_address
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator

# Asymmetric only: under HS256, whoever knows the published key could sign with it.
Algorithm = Literal["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_Text = Annotated[str, Field(min_length=1, max_length=255)]
_OWN_PARAMETERS = {
    *("client_id", "redirect_uri", "response_type", "response_mode", "scope", "state", "nonce", "url"),
    *("code_challenge", "code_challenge_method", "code_verifier"),
}


class Profile(StrEnum):
    RFC9068 = "rfc9068"
    KEYCLOAK = "keycloak"
    ENTRA = "entra"
    AUTH0 = "auth0"
    OKTA = "okta"
    COGNITO = "cognito"


class Client(BaseModel):
    """How the browser's pages are registered at an issuer."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: _Text
    secret: SecretStr | None = None
    # The last part of the redirect address. One address for all would let an issuer pass its answer off as another's.
    name: str = Field(default="main", pattern=r"^[a-z0-9-]{1,40}$")
    label: _Text | None = None
    scope_prefix: str | None = Field(default=None, alias="scopePrefix", pattern=r"^[!#-\[\]-~]*$")
    parameters: dict[_Text, _Text] = Field(default_factory=dict)

    @field_validator("parameters")
    @classmethod
    def _leaves_the_protocol_alone(cls, parameters: dict[str, str]) -> dict[str, str]:
        if taken := sorted(parameters.keys() & _OWN_PARAMETERS):
            raise ValueError(f"must not name {', '.join(taken)}, which sign-in sets itself")
        return parameters


class Issuer(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    issuer: _Text
    audience: str | tuple[str, ...]
    profile: Profile = Profile.RFC9068
    algorithms: tuple[Algorithm, ...] = Field(default=("RS256", "ES256"), min_length=1)
    jwks_uri: str | None = Field(default=None, alias="jwksUri")
    step_up_acr: tuple[_Text, ...] = Field(default=("mfa",), alias="stepUpAcr")
    # Cognito writes a scope as "<resource server>/<scope>".
    resource_server: _Text = Field(default="attestary", alias="resourceServer")
    # Without one, this issuer's people can use the API but not the pages.
    client: Client | None = None

    @property
    def audiences(self) -> tuple[str, ...]:
        return (self.audience,) if isinstance(self.audience, str) else self.audience

    @property
    def is_urn(self) -> bool:
        """A URN names an issuer without saying where it is, so its keys cannot be discovered."""
        return self.issuer.startswith("urn:")

    @model_validator(mode="after")
    def _can_be_discovered(self) -> Self:
        if self.client and self.is_urn:
            raise ValueError("has a client, so its issuer must be a URL where the sign-in page can be discovered")
        return self

    @field_validator("issuer")
    @classmethod
    def _is_an_issuer_name(cls, name: str) -> str:
        if name.startswith("urn:"):
            _require_plain(name)
            return name
        require_secure_url(name)
        if "?" in name:
            raise ValueError("must have no query: copy the 'iss' claim of one of the issuer's tokens")
        return name

    @field_validator("audience", mode="before")
    @classmethod
    def _names_an_audience(cls, audience: object) -> object:
        names = audience if isinstance(audience, list | tuple) else [audience]
        if not names or not all(isinstance(name, str) and name for name in names):
            raise ValueError("must be this API's name at the issuer, or a list of such names")
        return audience

    @field_validator("jwks_uri")
    @classmethod
    def _is_secure(cls, url: str | None) -> str | None:
        if url is not None:
            require_secure_url(url)
        return url


def require_secure_url(url: str) -> None:
    """Over plain HTTP, anyone on the path could swap the keys and so sign in as anybody."""
    _require_plain(url)
    parts = urlsplit(url)
    if not parts.hostname or parts.port == 0 or parts.scheme not in ("https", "http"):
        raise ValueError("must be an https:// URL")
    if parts.scheme == "http" and not is_loopback(url):
        raise ValueError("must use https://; http:// is allowed only for loopback hosts")
    if "@" in parts.netloc or "#" in url:
        raise ValueError("must have no user name, password or fragment")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _require_plain(text: str) -> None:
    if not text.isprintable() or " " in text or "\\" in text:
        raise ValueError("must have no spaces, backslashes or control characters")
