"""Encrypting a stream of any length under a key of its own, in chunks that are each authenticated.

The stream is `ATSF`, the byte 1 and a salt (24 bytes), then AES-256-GCM chunks of 64 KiB with their tags. A chunk's
nonce is its number and whether it is the last, so none can be moved, dropped or added. The last one is shorter, and
may be empty.
"""

import hmac
import os
from collections.abc import Iterable, Iterator
from itertools import count

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from app.db.keyring import KEY_BYTES, Altered

CHUNK = 64 * 1024
_MAGIC = b"ATSF\x01"
_HEADER = len(_MAGIC) + 24
_TAG = 16


def new_key() -> bytes:
    """Keep it sealed in the row that names the object. Removing the row then also voids every copy of the object."""
    return os.urandom(KEY_BYTES)


def encrypt(key: bytes, pieces: Iterable[bytes]) -> Iterator[bytes]:
    # Salted, so that writing an object again under its key repeats no nonce.
    header = _MAGIC + os.urandom(_HEADER - len(_MAGIC))
    cipher, source = _cipher(key, header), _Reader(pieces)
    yield header
    for number in count():
        chunk = source.take(CHUNK)
        last = len(chunk) < CHUNK
        yield cipher.encrypt(_nonce(number, last), chunk, None)
        if last:
            return


def decrypt(key: bytes, pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Raises Altered at the first chunk that is wrong or missing. Those before it were sound."""
    source = _Reader(pieces)
    cipher = _cipher(key, source.take(_HEADER))
    for number in count():
        sealed = source.take(CHUNK + _TAG)
        last = len(sealed) < CHUNK + _TAG
        try:
            chunk = cipher.decrypt(_nonce(number, last), sealed, None)
        except InvalidTag:
            raise Altered(f"Chunk {number} of the object is altered or missing.") from None
        if chunk:
            yield chunk
        if last:
            return


def _cipher(key: bytes, header: bytes) -> AESGCM:
    return AESGCM(hmac.digest(key, header, "sha256"))


def _nonce(number: int, last: bool) -> bytes:
    return number.to_bytes(11) + bytes([last])


class _Reader:
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = iter(pieces)
        self._rest = memoryview(b"")

    def take(self, size: int) -> bytes:
        """Fewer bytes only at the end."""
        taken = bytearray()
        while len(taken) < size:
            if not self._rest:
                if (piece := next(self._pieces, None)) is None:
                    break
                self._rest = memoryview(piece)
            wanted = size - len(taken)
            taken += self._rest[:wanted]
            self._rest = self._rest[wanted:]
        return bytes(taken)
