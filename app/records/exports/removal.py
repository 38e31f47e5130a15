"""The end of an export: it expires, its requester deletes it, or a document in it is erased."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from app.attachments.blobs import Blobs
from app.attachments.errors import StorageUnavailable
from app.db import jobs
from app.db.database import Database
from app.db.tx import Tx
from app.records.exports import store
from app.records.exports.model import DISCARD, Export, Removal

_RETRY_AFTER = timedelta(minutes=1)


def erase_holding(tx: Tx, document_ids: Iterable[UUID]) -> list[str]:
    """Remove the exports that hold any of the documents, and give their files' keys. Call it where they are erased.

    A job notes the documents that it reads before it lets go of the lock. So it has either noted them by now, and
    starts over, or reads them after this transaction, as tombstones.
    """
    store.lock(tx)
    keys = []
    for export in store.holding(tx, document_ids):
        if export.object_key:
            remove(tx, export, "ERASED")
            keys.append(export.object_key)
        else:
            store.save(tx, replace(export, erasures=export.erasures + 1))
    # A second call in this transaction must not find them again.
    tx.flush()
    return keys


def remove(tx: Tx, export: Export, cause: Removal) -> None:
    """The caller holds the lock. The file cannot be read from now on, and a job deletes it."""
    store.save(tx, replace(export, removal=cause, file_key=None, totals=None))
    discard_later(tx, export, export.object_key, timedelta())


def discard_later(tx: Tx, export: Export, object_key: str | None, after: timedelta) -> None:
    jobs.enqueue(tx, DISCARD, {"exportId": str(export.id), "objectKey": object_key}, due_at=tx.now + after)


def discard(blobs: Blobs, db: Database, job: jobs.Job) -> None:
    """The job that deletes what is no longer needed of an export: all of it, or the file of an attempt that failed."""

    def unneeded(tx: Tx) -> set[str | None]:
        store.lock(tx)
        export = store.find(tx, UUID(job.payload["exportId"]))
        assert export is not None
        if not (cause := export.removal_at(tx.now)):
            return {job.payload["objectKey"]} - {export.object_key}
        store.save(tx, replace(export, removal=cause, file_key=None, totals=None))
        store.unlink(tx, export.id)
        return {job.payload["objectKey"], export.object_key}

    try:
        for key in filter(None, db.run(job.tenant_id, unneeded)):
            blobs.delete(key)
    except StorageUnavailable:
        db.run(job.tenant_id, lambda tx: jobs.postpone(tx, job, tx.now + _RETRY_AFTER))
