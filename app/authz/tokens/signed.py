"""A compact JWT taken apart. Nothing in it is trusted until a key has vouched for it."""

import json
from dataclasses import dataclass
from typing import Any

import jwt

from app.authz.tokens.errors import InvalidToken

MAX_TOKEN_BYTES = 16 * 1024
_MALFORMED = "The token is not a well-formed signed JWT. Send the access token exactly as it was issued."


@dataclass(frozen=True, slots=True, repr=False)
class SignedToken:
    algorithm: str
    key_id: str | None
    header: dict[str, Any]
    claims: dict[str, Any]
    signing_input: bytes
    signature: bytes


def to_bytes(token: str) -> bytes:
    if len(token) > MAX_TOKEN_BYTES:
        raise InvalidToken("The token is larger than 16 KiB. Have the issuer leave out claims, such as groups.")
    if not token.isascii():
        raise InvalidToken(_MALFORMED)
    return token.encode("ascii")


def take_apart(token: bytes) -> SignedToken:
    try:
        parts = jwt.api_jws.decode_complete(token, options={"verify_signature": False})
        claims = json.loads(parts["payload"].decode("utf-8"))
    except (jwt.PyJWTError, ValueError, RecursionError):
        raise InvalidToken(_MALFORMED) from None
    header = parts["header"]
    if not isinstance(claims, dict) or not isinstance(header.get("alg"), str):
        raise InvalidToken(_MALFORMED)
    return SignedToken(header["alg"], header.get("kid"), header, claims, token.rpartition(b".")[0], parts["signature"])
