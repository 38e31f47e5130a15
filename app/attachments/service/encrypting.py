"""Encrypting a file that was stored in clear. If this stops, a job removes the copy that the row does not name."""

import os
from dataclasses import replace
from uuid import UUID

from app.attachments import store
from app.attachments.blobs import Blobs
from app.attachments.model import Attachment
from app.attachments.service import storing
from app.db import envelope
from app.db.database import Database
from app.db.tx import Tx


def in_clear(tx: Tx, after: UUID, limit: int) -> list[Attachment]:
    return store.in_clear(tx, after, limit)


def count_in_clear(tx: Tx) -> int:
    return store.count_in_clear(tx)


def copy(db: Database, blobs: Blobs, tenant_id: UUID, file: Attachment) -> Attachment:
    # A name of its own, so that two runs at once never write one object under two keys.
    object_key, file_key = f"{file.object_key}.{os.urandom(6).hex()}", envelope.new_key()
    body = blobs.fetch(file)
    with body.stream:
        db.run(tenant_id, lambda tx: storing.discard_later(tx, object_key, storing.DISCARD_AFTER))
        blobs.put(object_key, body, file_key)
    return replace(file, object_key=object_key, file_key=file_key)


def swap(tx: Tx, old: Attachment, new: Attachment) -> bool:
    """The caller holds the document's lock. False if the file has been removed or encrypted meanwhile."""
    if [file.object_key for file in store.by_ids(tx, [old.id])] != [old.object_key]:
        return False
    store.move(tx, new)
    storing.keep(tx, new.object_key)
    storing.discard_later(tx, old.object_key)
    return True
