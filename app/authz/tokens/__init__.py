"""Access tokens: from a bearer token to the identity it proves."""

from app.authz.tokens.errors import InvalidToken, KeysUnavailable, MissingToken
from app.authz.tokens.issuer import Issuer, Profile
from app.authz.tokens.verifier import TokenVerifier

__all__ = ["InvalidToken", "Issuer", "KeysUnavailable", "MissingToken", "Profile", "TokenVerifier"]
