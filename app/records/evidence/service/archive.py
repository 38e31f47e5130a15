"""Checkpoints kept outside the database. Only they show a log that was cut short, or begun again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from uuid import UUID

import structlog

from app.attachments.errors import StorageUnavailable
from app.attachments.objects import FAILURES, Bucket, ObjectStore
from app.audit import ledger, sequencing
from app.audit.model import Sealed
from app.audit.notes import LARGEST_NOTE, Note
from app.db.database import Database
from app.db.keyring import CannotDecrypt
from app.db.tx import PLATFORM
from app.kernel.refusal import Refusal

log = structlog.get_logger()

SUFFIX = ".checkpoint"


class Archive:
    """Every call waits for storage: make none in a transaction."""

    def __init__(self, place: Path | Bucket) -> None:
        self._place = place

    def add(self, tenant_id: UUID, sealed: Sealed) -> None:
        # With the root and the key in the name, a rewritten log's checkpoint never replaces that of the true one.
        key_id = Note.parse(sealed.note.encode()).signatures[0][1][:4].hex()
        name = f"{sealed.size:018}-{sealed.root[:8].hex()}-{key_id}{SUFFIX}"
        with self._reaching() as store:
            store.put(f"{_folder(tenant_id)}/{name}", sealed.note.encode())

    def of(self, tenant_id: UUID) -> Iterator[tuple[str, bytes]]:
        """Each with its name, in no order."""
        with self._reaching() as store:
            for key, size in store.sizes(_folder(tenant_id)):
                if key.endswith(SUFFIX):
                    yield key.rpartition("/")[2], store.get(key) if size <= LARGEST_NOTE else b""

    @contextmanager
    def _reaching(self) -> Iterator[ObjectStore]:
        try:
            store = ObjectStore(self._place)
            store.require_mounted()
            yield store
        except FAILURES as error:
            log.warning("storage_unavailable", operation="checkpoint", cause=type(error).__name__)
            raise StorageUnavailable("The storage for checkpoints cannot be reached.") from error


def _folder(tenant_id: UUID) -> str:
    return f"{tenant_id}/checkpoints"


def export_all(db: Database, archive: Archive, stopping: Event | None = None) -> None:
    """Export each checkpoint that has changed. It also seals a ledger that had its positions before it had a tree."""
    for tenant_id in db.run(PLATFORM, ledger.unexported_tenants):
        if stopping and stopping.is_set():
            return
        try:
            export(db, archive, tenant_id)
        except (Refusal, CannotDecrypt) as error:
            log.error("checkpoint_not_exported", tenant_id=str(tenant_id), cause=type(error).__name__)


def export(db: Database, archive: Archive, tenant_id: UUID) -> Sealed:
    sealed = sequencing.catch_up(db, tenant_id).checkpoint
    archive.add(tenant_id, sealed)
    db.run(tenant_id, lambda tx: ledger.mark_exported(tx, sealed.note))
    return sealed
