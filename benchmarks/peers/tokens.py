"""How the Python peers check a caller's token."""

import os
import time
from functools import lru_cache
from typing import Any

import jwt

APPROVERS = os.environ["PEER_APPROVERS"].split(",")
_keys = jwt.PyJWKClient(os.environ["PEER_KEYS"])


def subject_of(authorization: str) -> str | None:
    """Who sent this `Authorization` header, if its token is valid."""
    try:
        claims = _verified(authorization.removeprefix("Bearer "))
    except jwt.PyJWTError:
        return None
    return claims["sub"] if time.time() < claims["exp"] else None


# Attestary remembers the tokens that it has verified, so the peers do too.
@lru_cache(4096)
def _verified(token: str) -> dict[str, Any]:
    return jwt.decode(
        token,
        _keys.get_signing_key_from_jwt(token),
        ["ES256"],
        audience=os.environ["PEER_AUDIENCE"],
        issuer=os.environ["PEER_ISSUER"],
        options={"require": ["exp", "sub"]},
    )
