"""Whether storage has an object for each attachment. `attestary audit verify` is what reads their bytes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path
from uuid import UUID

from app.attachments.errors import StorageUnavailable
from app.attachments.objects import FAILURES, Bucket, ObjectStore
from app.operations.reconcile.model import Finding, Subject
from app.queries import faults

_AT_ONCE = 8


def missing(subject: Subject, before: datetime) -> Iterator[Finding]:
    for files in subject.judged(faults.FILES, before, lambda _, rows: rows):
        absent = _absent(subject.storage, subject.tenant_id, [file.object_key for file in files])
        # A file may have been removed, erased or encrypted anew since its row was read. The row always goes first.
        lost = subject.read(partial(faults.keys_named, object_keys=absent)) if absent else set()
        for file in files:
            if file.object_key in lost:
                remedy = f"Put the object {file.object_key} back from a backup."
                yield Finding(file.id, remedy, {"documentId": file.document_id})


def _absent(place: Path | Bucket, tenant_id: UUID, keys: list[str]) -> list[str]:
    try:
        store = ObjectStore(place)
        store.require_mounted()
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            absent = [key for key, found in zip(keys, pool.map(store.has, keys), strict=True) if not found]
        if absent:
            store.require_bucket(str(tenant_id))
    except FAILURES as error:
        raise StorageUnavailable from error
    return absent
