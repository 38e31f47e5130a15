"""The bytes of files, encrypted in storage. Every call here waits for storage: make none in a transaction."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import structlog

from app.attachments.errors import AttachmentDamaged, StorageUnavailable
from app.attachments.model import Attachment, Body
from app.attachments.objects import FAILURES, Bucket, ObjectStore
from app.db import envelope
from app.db.keyring import Altered

log = structlog.get_logger()

_CHUNK = 256 * 1024


@dataclass(frozen=True, slots=True)
class Written:
    """Of the bytes in clear."""

    size: int
    sha256: bytes


class Blobs:
    def __init__(self, place: Path | Bucket) -> None:
        self._store = ObjectStore(place)

    def put(self, key: str, body: Body, file_key: bytes) -> None:
        self.write(key, iter(partial(body.rewound().read, _CHUNK), b""), file_key)

    def write(self, key: str, pieces: Iterable[bytes], file_key: bytes) -> Written:
        """Encrypt and store. When this returns, the bytes survive a power cut; if `pieces` raises, none is stored."""
        digest, size = hashlib.sha256(), 0

        def measured() -> Iterator[bytes]:
            nonlocal size
            for piece in pieces:
                digest.update(piece)
                size += len(piece)
                yield piece

        # Spooled, so that a slow or failing source never leaves an upload hanging half done.
        with tempfile.TemporaryFile(prefix="attestary-sealed-") as spool:
            for chunk in envelope.encrypt(file_key, measured()):
                with self._reaching("spool"):
                    spool.write(chunk)
            with self._reaching("put"):
                spool.seek(0)
                self._store.put(key, spool)
        return Written(size, digest.digest())

    def read(self, key: str, file_key: bytes) -> Iterator[bytes]:
        """What `write` stored. Raises AttachmentDamaged on reaching a chunk that is altered or missing."""
        try:
            yield from envelope.decrypt(file_key, self._parts(key))
        except Altered:
            log.error("object_damaged", object_key=key)
            raise AttachmentDamaged from None

    def fetch(self, file: Attachment, into: IO[bytes] | None = None) -> Body:
        """A private copy, checked whole before any of it is used. The caller closes its stream."""
        with self._reaching("get"), ExitStack() as unless_sound:
            copy = into or unless_sound.enter_context(tempfile.TemporaryFile(prefix="attestary-file-"))
            digest, stored = hashlib.sha256(), self._parts(file.object_key)
            try:
                for chunk in envelope.decrypt(file.file_key, stored) if file.file_key else stored:
                    digest.update(chunk)
                    copy.write(chunk)
                    if copy.tell() > file.size_bytes:
                        break
                sound = digest.digest() == file.sha256
            except Altered:
                sound = False
            if not sound:
                log.error("attachment_damaged", attachment_id=str(file.id))
                raise AttachmentDamaged
            copy.flush()
            unless_sound.pop_all()
        return Body(copy, file.size_bytes, file.sha256)

    def _parts(self, key: str) -> Iterator[bytes]:
        """None if it is missing."""
        with self._reaching("get"), suppress(FileNotFoundError):
            yield from self._store.ranges(key)

    def delete(self, key: str) -> None:
        with self._reaching("delete"):
            self._store.delete(key)

    @contextmanager
    def _reaching(self, operation: str) -> Iterator[None]:
        try:
            self._store.require_mounted()
            yield
        except FAILURES as error:
            log.warning("storage_unavailable", operation=operation, cause=type(error).__name__)
            raise StorageUnavailable(headers={"Retry-After": "5"}) from error
