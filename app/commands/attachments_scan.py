"""The job that scans a file. Storage and the scanner are asked between two transactions, never within one."""

from datetime import datetime
from functools import partial
from uuid import UUID

import structlog

from app.attachments import rules, scanner
from app.attachments.blobs import Blobs
from app.attachments.clamd import Address, NoVerdict
from app.attachments.errors import AttachmentDamaged, NoScanner, StorageUnavailable
from app.attachments.model import Attachment, ScanState, Verdict
from app.attachments.service import records
from app.commands.gateway import write_as_job
from app.db import jobs
from app.db.database import Database
from app.db.jobs import Job
from app.db.tx import Tx
from app.execution.service import runs
from app.intake.service import access
from app.intake.service import attachments as files
from app.kernel.telemetry import metrics, traces

log = structlog.get_logger()


def scan(blobs: Blobs, address: Address | None, db: Database, job: Job) -> None:
    file = db.run(job.tenant_id, lambda tx: _file_of(tx, job))
    if file is None:
        return
    with traces.span("scan file"):
        outcome = _examine(blobs, address, file)
    write_as_job(db, job, partial(_record, outcome))
    metrics.SCANS.labels(_result(outcome)).inc()
    about = {"tenant_id": str(job.tenant_id), "attachment_id": str(file.id)}
    if isinstance(outcome, str):
        log.warning("scan_delayed", cause=outcome, **about)
    elif outcome.state != ScanState.CLEAN:
        log.warning("attachment_withheld", cause=outcome.state, **about)


def _result(outcome: Verdict | str) -> str:
    if isinstance(outcome, str):
        return outcome if outcome in (StorageUnavailable.code, AttachmentDamaged.code) else "no-verdict"
    return outcome.state.lower()


def _examine(blobs: Blobs, address: Address | None, file: Attachment) -> Verdict | str:
    """A verdict, or the code of what stood in its way."""
    # The API expected a scanner. A worker that was given none must not wave the file through.
    if address is None:
        return NoScanner.code
    try:
        with blobs.fetch(file).stream as stream:
            return scanner.scan(address, stream)
    except (StorageUnavailable, AttachmentDamaged) as refusal:
        return refusal.code
    except NoVerdict as obstacle:
        return obstacle.cause


def _record(outcome: Verdict | str, tx: Tx, job: Job) -> None:
    document = access.ask_locked(tx, UUID(job.payload["documentId"])).get()
    file = _file_of(tx, job)
    if document is None or file is None:
        jobs.complete(tx, job)
    elif isinstance(outcome, str):
        # Postponed and not failed, because failures are counted and an outage may outlast any count.
        jobs.postpone(tx, job, tx.now + rules.pause_after(tx.now - datetime.fromisoformat(job.payload["since"])))
        records.save_delay(tx, file, outcome, damaged=outcome == AttachmentDamaged.code)
    else:
        jobs.complete(tx, job)
        run = runs.latest(tx, document) if file.is_in(document.current_version_no) else None
        files.record_scan(tx, document, file, outcome, run.workflow.id if run else None)


def _file_of(tx: Tx, job: Job) -> Attachment | None:
    return records.find(tx, UUID(job.payload["documentId"]), UUID(job.payload["attachmentId"]))
