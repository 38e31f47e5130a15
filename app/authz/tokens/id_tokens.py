"""What an ID token adds at sign-in: that the answer is to this very request, and how and when the person signed in."""

from dataclasses import replace

from app.authz.tokens import claims as read
from app.authz.tokens.claims import Claims
from app.authz.tokens.errors import InvalidToken
from app.authz.tokens.issuer import Issuer
from app.authz.tokens.profiles import authentication_contexts
from app.kernel.actor import Identity


def signed_in(identity: Identity, claims: Claims, issuer: Issuer, nonce: str) -> Identity:
    """`identity` is the access token's. Okta's and Entra's ID tokens have another `sub`, which no directory knows."""
    assert issuer.client is not None, "only an issuer with a client signs people in"
    audiences, client_id = read.strings(claims, "aud"), issuer.client.id
    if client_id not in audiences or claims.get("azp", client_id if len(audiences) == 1 else None) != client_id:
        raise InvalidToken("The ID token was issued to another client ('aud', 'azp').")
    if claims.get("nonce") != nonce:
        raise InvalidToken("The ID token answers another sign-in ('nonce').")
    identity = replace(identity, authenticated_at=read.instant(claims, "auth_time") or identity.authenticated_at)
    for context in authentication_contexts(claims, issuer.profile):
        if context in issuer.step_up_acr:
            return replace(identity, acr=context, stepped_up=True)
    return identity
