from collections.abc import Mapping
from functools import partial

from app.attachments.blobs import Blobs
from app.db.jobs import Handler
from app.records.exports import job, removal
from app.records.exports.model import DISCARD, WRITE


def export_jobs(blobs: Blobs) -> Mapping[str, Handler]:
    return {WRITE: partial(job.write, blobs), DISCARD: partial(removal.discard, blobs)}
