"""The backup file: a line, the id of its key (8 bytes), and one encrypted stream of frames.

A frame is a letter, a length (4 bytes) and that many bytes. `O` names an object and `T` a table, and the `D` frames
that follow hold its bytes, or its rows as whole lines of COPY text, compressed. `M`, the manifest, comes last.
"""

import hmac
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import IO

from app.db import envelope
from app.db.keyring import Altered
from app.operations.recovery.errors import RecoveryFailed
from app.operations.recovery.model import Manifest

_NAME = b"attestary backup "
_MAGIC = _NAME + b"1\n"
_KEY_ID = 8
_HEAD = struct.Struct("!cI")
_OBJECT, _TABLE, _DATA, _MANIFEST = b"O", b"T", b"D", b"M"
_PIECE = 1024 * 1024


def of_object(key: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
    yield _frame(_OBJECT, key.encode())
    yield from (_frame(_DATA, piece) for piece in pieces)


def of_table(name: str, lines: Iterable[bytes]) -> Iterator[bytes]:
    yield _frame(_TABLE, name.encode())
    batch = bytearray()
    for line in lines:
        batch += line
        if len(batch) >= _PIECE:
            yield _frame(_DATA, zlib.compress(batch, 1))
            batch.clear()
    if batch:
        yield _frame(_DATA, zlib.compress(batch, 1))


def of_manifest(manifest: Manifest) -> bytes:
    return _frame(_MANIFEST, manifest.model_dump_json().encode())


def write(target: IO[bytes], key: bytes, frames: Iterable[bytes]) -> None:
    """If `frames` raises, the stream lacks its last chunk, and no reader takes it."""
    target.write(_MAGIC + _id_of(key))
    for chunk in envelope.encrypt(_stream_key(key), frames):
        target.write(chunk)


class Backup:
    """Opening one reads and authenticates all of it. So does each later pass, in case the file changes meanwhile."""

    def __init__(self, file: IO[bytes], keys: Sequence[bytes]) -> None:
        if not file.seekable():
            raise RecoveryFailed("A backup is read more than once, so it cannot come from a pipe. Save it to a file.")
        file.seek(0)
        magic, key_id = file.read(len(_MAGIC)), file.read(_KEY_ID)
        if not magic.startswith(_NAME) or len(key_id) < _KEY_ID:
            raise RecoveryFailed("The file is not a backup. Name one that `attestary backup` wrote.")
        if magic != _MAGIC:
            raise RecoveryFailed("The backup is damaged, or is in the format of a later release.")
        key = next((each for each in keys if _id_of(each) == key_id), None)
        if key is None:
            raise RecoveryFailed(f"ATTESTARY_BACKUP_KEYS lacks the key {key_id.hex()}, which this backup names.")
        self._file, self._key = file, _stream_key(key)
        self._last_frame: bytes | None = None
        (self._last_frame,) = (body for kind, body in self._frames() if kind == _MANIFEST)
        self.manifest = Manifest.model_validate_json(self._last_frame)

    def objects(self) -> Iterator[tuple[str, Iterator[bytes]]]:
        return self._sections(_OBJECT)

    def tables(self) -> Iterator[tuple[str, Iterator[bytes]]]:
        return ((name, map(zlib.decompress, pieces)) for name, pieces in self._sections(_TABLE))

    def _sections(self, wanted: bytes) -> Iterator[tuple[str, Iterator[bytes]]]:
        def labelled() -> Iterator[tuple[tuple[bytes, bytes], bytes]]:
            label = (b"", b"")
            for kind, body in self._frames():
                label = label if kind == _DATA else (kind, body)
                yield label, body if kind == _DATA else b""

        for (kind, name), frames in groupby(labelled(), lambda pair: pair[0]):
            if kind == wanted:
                yield name.decode(), (body for _, body in frames if body)

    def _frames(self) -> Iterator[tuple[bytes, bytes]]:
        self._file.seek(len(_MAGIC) + _KEY_ID)
        held = bytearray()
        try:
            for chunk in envelope.decrypt(self._key, iter(partial(self._file.read, _PIECE), b"")):
                held += chunk
                while len(held) >= _HEAD.size:
                    kind, size = _HEAD.unpack_from(held)
                    if len(held) < (end := _HEAD.size + size):
                        break
                    body = bytes(held[_HEAD.size : end])
                    del held[:end]
                    if kind == _MANIFEST and self._last_frame not in (None, body):
                        raise RecoveryFailed("The file was replaced by another backup while it was being read.")
                    yield kind, body
        except Altered:
            raise RecoveryFailed("The backup is damaged or cut short. Use another copy, or an earlier one.") from None


def _frame(kind: bytes, body: bytes) -> bytes:
    return _HEAD.pack(kind, len(body)) + body


def _id_of(key: bytes) -> bytes:
    return hmac.digest(key, b"attestary backup key id", "sha256")[:_KEY_ID]


def _stream_key(key: bytes) -> bytes:
    return hmac.digest(key, _MAGIC, "sha256")
