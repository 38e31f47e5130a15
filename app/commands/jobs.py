"""The jobs that change documents. Each goes through the write path as a command by the product itself."""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial

from app.attachments.blobs import Blobs
from app.attachments.clamd import Address
from app.attachments.service import records, storing
from app.commands import attachments_scan
from app.commands.gateway import while_served
from app.db import jobs
from app.db.jobs import Handler, Job
from app.db.tx import Tx
from app.directory.model.standing import DEFAULT_REGION
from app.execution.service import runs, timers, when_clean
from app.queries.restores import ask_held


def _fire_unless_held(tx: Tx, job: Job) -> None:
    """After a restore, a timeout could approve what someone had rejected in time."""
    if ask_held(tx).get():
        jobs.postpone(tx, job, tx.now + timedelta(minutes=1))
    else:
        timers.fire(tx, job)


def document_jobs(region: str = DEFAULT_REGION) -> Mapping[str, Handler]:
    return {
        runs.STEP_TIMER: while_served(region, _fire_unless_held),
        when_clean.KIND: while_served(region, when_clean.resume),
    }


def file_jobs(blobs: Blobs, scanner: Address | None) -> Mapping[str, Handler]:
    scans = (records.SCAN, records.BELATED_SCAN) if scanner else (records.SCAN,)
    return {
        storing.DISCARD: partial(storing.discard, blobs),
        **dict.fromkeys(scans, partial(attachments_scan.scan, blobs, scanner)),
    }
