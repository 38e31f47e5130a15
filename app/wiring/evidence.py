"""Where checkpoints are kept outside the database, and the loop that puts them there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Event

from app.attachments.objects import Bucket
from app.db.database import Database
from app.records.evidence.service.archive import Archive, export_all
from app.wiring import files
from app.wiring.settings import Settings
from app.workers.loop import Loop


def archive(settings: Settings) -> Archive:
    if settings.checkpoint_dir:
        return Archive(settings.checkpoint_dir.absolute())
    place = files.place(settings)
    if settings.checkpoint_s3_bucket and isinstance(place, Bucket):
        place = replace(place, name=settings.checkpoint_s3_bucket)
    return Archive(place)


def archive_faults(settings: Settings) -> Iterator[str]:
    folder = settings.checkpoint_dir
    if folder and settings.checkpoint_s3_bucket:
        yield "ATTESTARY_CHECKPOINT_DIR is set along with ATTESTARY_CHECKPOINT_S3_BUCKET. Unset one of them."
    elif settings.checkpoint_s3_bucket and not settings.s3_bucket:
        yield "ATTESTARY_CHECKPOINT_S3_BUCKET uses the endpoint and keys of ATTESTARY_S3_*. Set those, or unset it."
    elif folder and not (folder.is_dir() and os.access(folder, os.R_OK | os.X_OK)):
        yield f"ATTESTARY_CHECKPOINT_DIR is not a folder that this user can open. Create {folder}, or name another."


@contextmanager
def exporting_checkpoints(db: Database, settings: Settings) -> Iterator[None]:
    stopping, target = Event(), archive(settings)

    def step() -> bool:
        export_all(db, target, stopping)
        return stopping.wait(settings.checkpoint_export_seconds)

    loop = Loop("checkpoints", step, stopping)
    loop.start()
    try:
        yield
    finally:
        stopping.set()
        loop.join(1)
