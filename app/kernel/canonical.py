"""RFC 8785 canonical JSON and the digests taken over it."""

import hashlib
import secrets
from contextlib import suppress
from typing import Any

import orjson
import rfc8785

Json = dict[str, Any]


def canonical(value: Any) -> bytes:
    # A name that is no string, and half a surrogate pair, are left to the library, which names the fault.
    with suppress(TypeError):
        if _is_plain(value):
            return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    return rfc8785.dumps(value)


def _is_plain(value: Any) -> bool:
    """Whether sorted JSON is its canonical form. They differ only in fractions and in the order of names past ASCII."""
    waiting = [value]
    for each in waiting:
        if isinstance(each, str) or each is None:
            continue
        if isinstance(each, dict):
            if not "".join(each).isascii():
                return False
            waiting += each.values()
        elif isinstance(each, list | tuple):
            waiting += each
        elif not (isinstance(each, int) and abs(each) < 2**53):
            return False
    return True


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def labelled(digest: bytes) -> str:
    return f"sha256:{digest.hex()}"


def new_salt() -> str:
    return secrets.token_hex(16)
