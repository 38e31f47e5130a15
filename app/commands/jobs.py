"""The jobs that change documents. Each goes through the write path as a command by the product itself."""

from collections.abc import Mapping
from functools import partial

from app.attachments.blobs import Blobs
from app.attachments.clamd import Address
from app.attachments.service import records, storing
from app.commands import attachments_scan
from app.commands.gateway import write_as_job
from app.db.jobs import Handler
from app.execution.service import runs, timers, when_clean

DOCUMENT_JOBS: Mapping[str, Handler] = {
    runs.STEP_TIMER: partial(write_as_job, act=timers.fire),
    when_clean.KIND: partial(write_as_job, act=when_clean.resume),
}


def file_jobs(blobs: Blobs, scanner: Address | None) -> Mapping[str, Handler]:
    scans = (records.SCAN, records.BELATED_SCAN) if scanner else (records.SCAN,)
    return {
        storing.DISCARD: partial(storing.discard, blobs),
        **dict.fromkeys(scans, partial(attachments_scan.scan, blobs, scanner)),
    }
