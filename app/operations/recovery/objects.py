"""Objects as they are stored, encrypted under their own keys, and the epochs that are noted beside them."""

import sqlite3
import tempfile
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

from app.attachments.objects import FAILURES, Bucket, ObjectStore
from app.operations.recovery.container import Backup
from app.operations.recovery.errors import RecoveryFailed

_PIECE = 2 * 1024 * 1024


class Keys:
    """A set of object keys that spills to disk, since there can be many millions."""

    def __init__(self, keys: Iterable[str] = ()) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("create table keys (key text primary key) without rowid")
        self._db.executemany("insert or ignore into keys values (?)", ((key,) for key in keys))

    def add(self, key: str) -> None:
        self._db.execute("insert or ignore into keys values (?)", (key,))

    def close(self) -> None:
        self._db.close()

    def __contains__(self, key: object) -> bool:
        return self._db.execute("select 1 from keys where key = ?", (key,)).fetchone() is not None

    def __iter__(self) -> Iterator[str]:
        return (key for (key,) in self._db.execute("select key from keys"))

    def __len__(self) -> int:
        return int(self._db.execute("select count(*) from keys").fetchone()[0])


class Objects:
    def __init__(self, place: Path | Bucket) -> None:
        self._store = ObjectStore(place)

    def has(self, key: str) -> bool:
        with self._reaching():
            return self._store.has(key)

    def read(self, key: str) -> Iterator[bytes] | None:
        """None if it is missing. It is fetched whole first, because it can be deleted between two of its ranges."""
        spool = tempfile.SpooledTemporaryFile(_PIECE)  # noqa: SIM115
        with self._reaching():
            try:
                for part in self._store.ranges(key):
                    spool.write(part)
            except FileNotFoundError:
                spool.close()
                return None

        def pieces() -> Iterator[bytes]:
            with spool:
                spool.seek(0)
                while piece := spool.read(_PIECE):
                    yield piece

        return pieces()

    def write(self, key: str, pieces: Iterable[bytes]) -> None:
        with tempfile.TemporaryFile(prefix="attestary-restored-") as spool:
            spool.writelines(pieces)
            spool.seek(0)
            with self._reaching():
                self._store.put(key, spool)

    def fill(self, backup: Backup, wanted: Container[str]) -> int:
        """How many of the wanted objects the backup had."""
        count = 0
        for key, pieces in backup.objects():
            if key in wanted:
                self.write(key, pieces)
                count += 1
        return count

    def delete(self, key: str) -> None:
        with self._reaching():
            self._store.delete(key)

    def note_epoch(self, tenant_id: UUID, epoch: int) -> None:
        """Outside the database, or restoring the same backup twice would give two histories the same epoch."""
        self.write(f"{tenant_id}/epochs/{epoch}", [b"used\n"])

    def highest_epoch(self, tenant_id: UUID) -> int:
        with self._reaching():
            names = [key.rpartition("/")[2] for key, _ in self._store.sizes(f"{tenant_id}/epochs")]
        return max((int(name) for name in names if name.isdecimal()), default=0)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            self._store.require_mounted()
            yield
        except FAILURES as error:
            raise RecoveryFailed(f"Storage failed ({type(error).__name__}). Check it, and run this again.") from error
