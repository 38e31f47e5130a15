"""What a signed token means. Few issuers follow RFC 9068, so each profile knows one issuer's habits."""

from typing import assert_never

from app.authz.tokens import claims as read
from app.authz.tokens.claims import Claims
from app.authz.tokens.errors import InvalidToken
from app.authz.tokens.issuer import Issuer, Profile
from app.authz.tokens.signed import SignedToken
from app.kernel.actor import Identity, Scope

_SCOPES = {scope.value: scope for scope in Scope}
_ID_TOKEN_CLAIMS = ("nonce", "at_hash", "c_hash")
# The other profiles' tokens state their type, and Keycloak has put a nonce in access tokens too.
_UNTYPED_PROFILES = (Profile.ENTRA, Profile.AUTH0, Profile.OKTA)


def identify(token: SignedToken, issuer: Issuer, *, is_platform_issuer: bool) -> Identity:
    claims = token.claims
    _require_access_token(token, issuer.profile)
    _require_audience(claims, issuer)
    if "cnf" in claims:
        raise InvalidToken("The token is bound to a key ('cnf'), which this API cannot check. Ask for a bearer token.")

    scopes = {_SCOPES[word] for word in _scope_words(claims, issuer) if word in _SCOPES}
    if not is_platform_issuer:
        # A tenant's own identity provider can write any scope it likes.
        scopes.discard(Scope.PLATFORM)
    contexts = authentication_contexts(claims, issuer.profile)
    step_ups = [context for context in contexts if context in issuer.step_up_acr]
    return Identity(
        issuer=issuer.issuer,
        subject=_subject(claims, issuer.profile),
        scopes=frozenset(scopes),
        acr=next(iter(step_ups or contexts), None),
        stepped_up=bool(step_ups),
        authenticated_at=read.instant(claims, "auth_time"),
    )


def _require_access_token(token: SignedToken, profile: Profile) -> None:
    """The audience alone is no proof: an ID token has the same one when a client and the API share a registration."""
    is_marked, mark = _access_token_mark(token, profile)
    if not is_marked:
        raise InvalidToken(
            f"The token is not an access token: the {profile} profile needs {mark}. "
            "Send the access token, not the ID token, or correct the issuer's profile."
        )
    if profile in _UNTYPED_PROFILES and any(claim in token.claims for claim in _ID_TOKEN_CLAIMS):
        raise InvalidToken("The token is not an access token: it has an ID token's claims. Send the access token.")


def _access_token_mark(token: SignedToken, profile: Profile) -> tuple[bool, str]:
    claims = token.claims
    match profile:
        case Profile.RFC9068:
            kind = token.header.get("typ")
            is_marked = isinstance(kind, str) and kind.lower() in ("at+jwt", "application/at+jwt")
            return is_marked, "the header 'typ' to be 'at+jwt'"
        case Profile.KEYCLOAK:
            return claims.get("typ") == "Bearer", "the claim 'typ' to be 'Bearer'"
        case Profile.COGNITO:
            return claims.get("token_use") == "access", "the claim 'token_use' to be 'access'"
        case Profile.ENTRA:
            # ID tokens carry 'roles' as well, but do not name a calling application.
            return any(claim in claims for claim in ("scp", "azp", "appid")), "an 'scp', 'azp' or 'appid' claim"
        case Profile.AUTH0:
            return "scope" in claims, "a 'scope' claim"
        case Profile.OKTA:
            return "scp" in claims, "an 'scp' claim"
        case _:
            assert_never(profile)


def _require_audience(claims: Claims, issuer: Issuer) -> None:
    claim = "client_id" if issuer.profile is Profile.COGNITO else "aud"
    if not any(audience in issuer.audiences for audience in read.strings(claims, claim)):
        raise InvalidToken(f"The token's audience ('{claim}') is not this API. Ask the issuer for a token for it.")


def _scope_words(claims: Claims, issuer: Issuer) -> list[str]:
    match issuer.profile:
        case Profile.ENTRA:
            # Never both: a user's roles would give a client more than the user consented to.
            return read.words(claims, "scp" if "scp" in claims else "roles")
        case Profile.OKTA:
            return read.words(claims, "scp")
        case Profile.COGNITO:
            return [word.removeprefix(f"{issuer.resource_server}/") for word in read.words(claims, "scope")]
        case _:
            return read.words(claims, "scope")


def _subject(claims: Claims, profile: Profile) -> str:
    if profile is not Profile.ENTRA:
        return read.name(claims, "sub")
    # Entra's 'sub' differs from one application to the next, so a directory export cannot know it.
    subject = f"{read.name(claims, 'tid')}:{read.name(claims, 'oid')}"
    if subject.count(":") != 1 or not read.is_name(subject):
        raise InvalidToken("The token's 'tid' and 'oid' claims must be the ids of a directory and an object in it.")
    return subject


def authentication_contexts(claims: Claims, profile: Profile) -> list[str]:
    if profile is Profile.ENTRA:
        return read.names(claims, "acrs")
    return [read.name(claims, "acr")] if "acr" in claims else []
