"""The bytes of files, in a folder or an S3 bucket. Every call here waits for storage: make none in a transaction."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import IO

import structlog
from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from app.attachments.errors import AttachmentDamaged, StorageUnavailable
from app.attachments.model import Attachment, Body

log = structlog.get_logger()

# The smallest part that S3 takes. One is in memory at a time.
_PART = 5 * 1024 * 1024
_CHUNK = 256 * 1024


@dataclass(frozen=True, slots=True)
class Bucket:
    """Nothing is optional: a client that is left without keys asks the cloud's metadata service for some."""

    endpoint: str
    name: str
    region: str
    access_key_id: str
    secret_access_key: str = field(repr=False)


class Blobs:
    def __init__(self, place: Path | Bucket) -> None:
        self._folder = place if isinstance(place, Path) else None
        self._store = LocalStore(place) if isinstance(place, Path) else _s3(place)

    def put(self, key: str, body: Body) -> None:
        """When this returns, the bytes survive a power cut."""
        with self._reaching("put"):
            self._store.put(key, body.rewound(), chunk_size=_PART, max_concurrency=1)
            if self._folder:
                # obstore renames the file into place and syncs nothing.
                for path in (Path(key), *Path(key).parents):
                    _sync(self._folder / path)

    def fetch(self, file: Attachment, into: IO[bytes] | None = None) -> Body:
        """A private copy, checked whole before any of it is used. The caller closes its stream."""
        with self._reaching("get"), ExitStack() as unless_sound:
            copy = into or unless_sound.enter_context(tempfile.TemporaryFile(prefix="attestary-file-"))
            digest = hashlib.sha256()
            with suppress(FileNotFoundError):
                for chunk in self._store.get(file.object_key).stream(_CHUNK):
                    digest.update(chunk)
                    copy.write(chunk)
                    if copy.tell() > file.size_bytes:
                        break
            if digest.digest() != file.sha256:
                log.error("attachment_damaged", attachment_id=str(file.id))
                raise AttachmentDamaged
            copy.flush()
            unless_sound.pop_all()
        return Body(copy, file.size_bytes, file.sha256)

    def delete(self, key: str) -> None:
        with self._reaching("delete"):
            # A folder refuses a missing key, and S3 does not.
            with suppress(FileNotFoundError):
                self._store.delete(key)
            if self._folder:
                # What a process was writing when it died.
                for partial in self._folder.glob(f"{key}#*"):
                    partial.unlink(missing_ok=True)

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


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
