"""Getting bytes into storage before the transaction that acknowledges them, and out again if it never commits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from app.attachments import media, rules
from app.attachments import store as rows
from app.attachments.blobs import Blobs
from app.attachments.errors import StorageUnavailable
from app.attachments.model import Incoming, ScanState, StoredFile
from app.db import envelope, jobs
from app.db.database import Database
from app.db.tx import Tx
from app.formats.errors import EmptyFile
from app.kernel.ids import new_id
from app.kernel.refusal import Refusal

DISCARD = "discard-blob"
ATTACH_WITHIN = timedelta(minutes=30)
# Well after the last moment to attach, so that a blob is never removed under a command that is about to commit.
DISCARD_AFTER = 2 * ATTACH_WITHIN
_RETRY_AFTER = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Storage:
    blobs: Blobs
    # False only where the operator has said that there is no scanner.
    scanned: bool


def put(db: Database, storage: Storage, tenant_id: UUID, files: Sequence[Incoming]) -> list[StoredFile]:
    """Into storage, to be attached before `attach_by`. A job removes what never is."""
    if any(file.body.size == 0 for file in files):
        raise EmptyFile
    types = [media.detect(file.body.stream) for file in files]
    state = ScanState.PENDING if storage.scanned else ScanState.NOT_SCANNED
    stored = db.run(tenant_id, lambda tx: [_reserve(tx, *pair, state) for pair in zip(files, types, strict=True)])
    for file, kept in zip(files, stored, strict=True):
        storage.blobs.put(kept.object_key, file.body, kept.file_key)
    return stored


@contextmanager
def store(db: Database, storage: Storage, tenant_id: UUID, files: Sequence[Incoming]) -> Iterator[list[StoredFile]]:
    """Enter outside any transaction, and attach the files in one that commits before leaving.

    What was not attached, because the command was refused or replayed, is removed on leaving. After a crash, or a
    commit whose fate is unknown, a job that was queued before the first byte was written finds out and does the same.
    """
    stored = put(db, storage, tenant_id, files)
    try:
        yield stored
    except Refusal as refusal:
        if refusal.status < 500:
            _discard_unattached(db, storage.blobs, tenant_id, stored)
        raise
    _discard_unattached(db, storage.blobs, tenant_id, stored)


def discard_later(tx: Tx, object_key: str, after: timedelta = timedelta()) -> None:
    jobs.enqueue(tx, DISCARD, {"objectKey": object_key}, due_at=tx.now + after, dedupe_key=_name(object_key))


def keep(tx: Tx, object_key: str) -> None:
    jobs.cancel(tx, DISCARD, _name(object_key))


def _name(object_key: str) -> str:
    """The attachment's id. A file that was encrypted after it was stored has a dot and a random end as well."""
    return object_key.rpartition("/")[2]


def discard(blobs: Blobs, db: Database, job: jobs.Job) -> None:
    """The job that removes a blob which no attachment names."""
    key = job.payload["objectKey"]
    named = db.run(job.tenant_id, lambda tx: rows.by_ids(tx, [UUID(_name(key).partition(".")[0])]))
    if any(file.object_key == key for file in named):
        return
    try:
        blobs.delete(key)
    except StorageUnavailable:
        db.run(job.tenant_id, lambda tx: jobs.postpone(tx, job, tx.now + _RETRY_AFTER))


def _reserve(tx: Tx, file: Incoming, media_type: str, state: ScanState) -> StoredFile:
    file_id = new_id()
    # The id's random end spreads a tenant's files over 256 folders.
    key = f"{tx.tenant_id}/attachments/{file_id.hex[-2:]}/{file_id}"
    discard_later(tx, key, DISCARD_AFTER)
    return StoredFile(
        id=file_id,
        object_key=key,
        filename=rules.shown_name(file.filename),
        declared_media_type=rules.declared_type(file.declared_media_type),
        detected_media_type=media_type,
        size_bytes=file.body.size,
        sha256=file.body.sha256,
        scan_state=state,
        attach_by=tx.now + ATTACH_WITHIN,
        file_key=envelope.new_key(),
    )


def _discard_unattached(db: Database, blobs: Blobs, tenant_id: UUID, stored: list[StoredFile]) -> None:
    # The caller's answer stands whatever happens here. What is left over, the job removes.
    with suppress(Refusal):
        attached = {file.id for file in db.run(tenant_id, lambda tx: rows.by_ids(tx, [each.id for each in stored]))}
        for file in stored:
            if file.id not in attached:
                blobs.delete(file.object_key)
