"""RFC 8785 canonical JSON and the digests taken over it."""

import hashlib
import secrets
from typing import Any

import rfc8785

Json = dict[str, Any]


def canonical(value: Any) -> bytes:
    return rfc8785.dumps(value)


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def labelled(digest: bytes) -> str:
    return f"sha256:{digest.hex()}"


def new_salt() -> str:
    return secrets.token_hex(16)
