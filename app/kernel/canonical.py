"""RFC 8785 canonical JSON and the digests taken over it."""

import hashlib
import json
import secrets
from contextlib import suppress
from typing import Any

import rfc8785

Json = dict[str, Any]

_sorted_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, sort_keys=True, separators=(",", ":")).encode


def canonical(value: Any) -> bytes:
    if _is_plain(value):
        # Half a surrogate pair is left to the library, which names the fault.
        with suppress(UnicodeEncodeError):
            return _sorted_json(value).encode()
    return rfc8785.dumps(value)


def _is_plain(value: Any) -> bool:
    """Whether sorted JSON is its canonical form. They differ only in fractions and in the order of names past ASCII."""
    if isinstance(value, dict):
        if not all(isinstance(name, str) and name.isascii() for name in value):
            return False
        value = value.values()
    elif not isinstance(value, list | tuple):
        return value is None or isinstance(value, str) or (isinstance(value, int) and abs(value) < 2**53)
    return all(_is_plain(each) for each in value if type(each) is not str)


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def labelled(digest: bytes) -> str:
    return f"sha256:{digest.hex()}"


def new_salt() -> str:
    return secrets.token_hex(16)
