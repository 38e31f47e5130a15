"""The bytes of files, in a folder or an S3 bucket. Every call here waits for storage: make none in a transaction."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import IO

import structlog
from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from app.attachments.errors import AttachmentDamaged, StorageUnavailable
from app.attachments.model import Attachment, Body
from app.db import envelope
from app.db.keyring import Altered
from app.kernel import disk

log = structlog.get_logger()

# The smallest part that S3 takes. One is in memory at a time.
_PART = 5 * 1024 * 1024
_RANGE = 2 * 1024 * 1024
_CHUNK = 256 * 1024


@dataclass(frozen=True, slots=True)
class Bucket:
    """Nothing is optional: a client that is left without keys asks the cloud's metadata service for some."""

    endpoint: str
    name: str
    region: str
    access_key_id: str
    secret_access_key: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Written:
    """Of the bytes in clear."""

    size: int
    sha256: bytes


def store_at(place: Path | Bucket) -> LocalStore | S3Store:
    """What is put straight into this is not encrypted."""
    return LocalStore(place) if isinstance(place, Path) else _s3(place)


class Blobs:
    def __init__(self, place: Path | Bucket) -> None:
        self._folder = place if isinstance(place, Path) else None
        self._store = store_at(place)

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
                self._store.put(key, spool, chunk_size=_PART, max_concurrency=1)
                if self._folder:
                    # obstore renames the file into place and syncs nothing.
                    for path in (Path(key), *Path(key).parents):
                        disk.sync(self._folder / path)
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
        """A request for each, since one long request would time out under a slow reader. None if it is missing."""
        with self._reaching("get"), suppress(FileNotFoundError):
            size = self._store.head(key)["size"]
            for start in range(0, size, _RANGE):
                yield bytes(self._store.get_range(key, start=start, end=min(start + _RANGE, size)))

    def delete(self, key: str) -> None:
        with self._reaching("delete"):
            # A folder refuses a missing key, and S3 does not.
            with suppress(FileNotFoundError):
                self._store.delete(key)
            if self._folder:
                # What a process was writing when it died.
                for unfinished in self._folder.glob(f"{key}#*"):
                    unfinished.unlink(missing_ok=True)

    @contextmanager
    def _reaching(self, operation: str) -> Iterator[None]:
        try:
            if self._folder:
                # obstore would make the folder anew where a volume used to be mounted.
                self._folder.stat()
            yield
        except (BaseError, OSError) as error:
            log.warning("storage_unavailable", operation=operation, cause=type(error).__name__)
            raise StorageUnavailable(headers={"Retry-After": "5"}) from error


def _s3(bucket: Bucket) -> S3Store:
    return S3Store(
        bucket.name,
        endpoint=bucket.endpoint,
        region=bucket.region,
        # A bucket with object lock refuses a put that has no checksum.
        checksum_algorithm="SHA256",
        access_key_id=bucket.access_key_id,
        secret_access_key=bucket.secret_access_key,
        virtual_hosted_style_request=False,
        client_options={
            "allow_http": bucket.endpoint.startswith("http://"),
            "connect_timeout": timedelta(seconds=3),
            "timeout": timedelta(seconds=30),
        },
        # Someone is waiting for the answer. Longer outages are bridged by their retry, or by a job's.
        retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
    )
