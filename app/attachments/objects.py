"""A folder or an S3 bucket, as a store of objects. It encrypts nothing, and every call waits for storage."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import IO

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from app.kernel import disk

# What any call here can raise. A missing object is a FileNotFoundError.
FAILURES = (BaseError, OSError)
# The smallest part that S3 takes. One is in memory at a time.
_PART = 5 * 1024 * 1024
_RANGE = 2 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Bucket:
    """Nothing is optional: a client that is left without keys asks the cloud's metadata service for some."""

    endpoint: str
    name: str
    region: str
    access_key_id: str
    secret_access_key: str = field(repr=False)


class ObjectStore:
    def __init__(self, place: Path | Bucket) -> None:
        self._folder = place if isinstance(place, Path) else None
        self._store = LocalStore(place) if isinstance(place, Path) else _s3(place)

    def require_mounted(self) -> None:
        """Call it first: obstore would make the folder anew where a volume used to be mounted."""
        if self._folder:
            self._folder.stat()

    def put(self, key: str, content: IO[bytes] | bytes) -> None:
        """When this returns, the object survives a power cut."""
        self._store.put(key, content, chunk_size=_PART, max_concurrency=1)
        if self._folder:
            # obstore renames the file into place and syncs nothing.
            for path in (Path(key), *Path(key).parents):
                disk.sync(self._folder / path)

    def has(self, key: str) -> bool:
        with suppress(FileNotFoundError):
            self._store.head(key)
            return True
        return False

    def get(self, key: str) -> bytes:
        """For small objects."""
        return bytes(self._store.get(key).bytes())

    def ranges(self, key: str) -> Iterator[bytes]:
        """A request for each, since one long request would time out under a slow reader."""
        size = self._store.head(key)["size"]
        for start in range(0, size, _RANGE):
            yield bytes(self._store.get_range(key, start=start, end=min(start + _RANGE, size)))

    def sizes(self, prefix: str) -> Iterator[tuple[str, int]]:
        """Each key below the prefix with its size, in no order."""
        return ((each["path"], each["size"]) for page in self._store.list(prefix) for each in page)

    def require_bucket(self, prefix: str) -> None:
        """S3 answers for a bucket that is gone as it does for an object that is. Only a listing tells them apart."""
        if not self._folder:
            self._store.list_with_delimiter(prefix)

    def delete(self, key: str) -> None:
        # A folder refuses a missing key, and S3 does not.
        with suppress(FileNotFoundError):
            self._store.delete(key)
        if self._folder:
            # What a process was writing when it died.
            for unfinished in self._folder.glob(f"{key}#*"):
                unfinished.unlink(missing_ok=True)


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
