"""Writing an export: rows go from short transactions, through the format and the cipher, into storage."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from app.attachments.blobs import Blobs
from app.attachments.errors import StorageUnavailable
from app.audit import sequencing
from app.audit import service as audit
from app.audit.model import Fact
from app.authz.rules.actors import as_absent
from app.db import envelope, jobs, operations, secrets
from app.db.database import Database
from app.db.jobs import Job
from app.db.tx import Row, Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor, Origin
from app.kernel.canonical import labelled
from app.kernel.ids import new_id
from app.queries.reports import ledger
from app.queries.reports.reading import SOURCES
from app.queries.reports.source import Candidates, Found, Key, Source
from app.queries.reports.totals import ControlTotals, Tally
from app.records.exports import removal, service, store
from app.records.exports.model import Export
from app.records.exports.summary import summary
from app.records.exports.writers import FORMATS

BATCH = 1000
# Well after a worker has given up on a handler, so that no file is deleted while it may still be kept.
_ABANDONED_AFTER = timedelta(hours=2)
_LEDGER_WAIT = timedelta(seconds=1)


class _StartOver(Exception):
    """A document in what has been written so far was erased."""


class _Unwanted(Exception):
    """The export was deleted, or expired while it waited."""


def write(blobs: Blobs, db: Database, job: Job, batch: int = BATCH) -> None:
    """The job's handler. A file cannot be continued, so each attempt writes one of its own from the start."""
    attempt = _Attempt(db, job, batch)
    if not attempt.ledger_caught_up():
        attempt.run(lambda tx: jobs.postpone(tx, job, tx.now + _LEDGER_WAIT))
        return
    object_key, file_key = f"{job.tenant_id}/exports/{new_id()}", envelope.new_key()
    attempt.run(lambda tx: removal.discard_later(tx, attempt.export, object_key, _ABANDONED_AFTER))
    try:
        written = blobs.write(object_key, attempt.chunks(), file_key)
        attempt.run(lambda tx: attempt.keep(tx, object_key, file_key, written.size, written.sha256))
    # After any other error the commit's fate may be unknown, and the queued job finds out.
    except (_StartOver, _Unwanted, jobs.LeaseLost) as cause:
        with suppress(StorageUnavailable):
            blobs.delete(object_key)
        if isinstance(cause, _StartOver):
            attempt.run(lambda tx: jobs.postpone(tx, job, tx.now))


def _read(tx: Tx, source: Source[Any], rows: Sequence[Row]) -> list[Found]:
    return list(source.read(tx, rows))


class _Attempt:
    def __init__(self, db: Database, job: Job, batch: int) -> None:
        self.run = partial(db.run, job.tenant_id, origin=Origin(request_id=f"job-{job.id}", channel="WORKER"))
        self._job, self._batch = job, batch
        self._tally, self._clearances = Tally(), set[str]()
        self._totals: ControlTotals | None = None
        self.run(self._load, snapshot=True)

    def _load(self, tx: Tx) -> None:
        self._operation = operations.of_job(tx, self._job)
        export = store.find(tx, self._operation.id)
        assert export is not None
        self.export: Export = export
        self._requester: Actor = as_absent(directory.roster(tx).by_id[export.requested_by_membership_id], tx.now)
        self._tenant = directory.roster(tx).tenant.slug

    def ledger_caught_up(self) -> bool:
        """Entries that were committed before the request must have their positions, or the file would lack them."""
        reads_ledger = SOURCES[self.export.report].reads_ledger
        while reads_ledger and self.run(lambda tx: ledger.is_behind(tx, self.export.created_at)):
            if not self.run(sequencing.sequence):
                return False
        return True

    def chunks(self) -> Iterator[bytes]:
        export, kind = self.export, SOURCES[self.export.report]
        filters = kind.filters_model.model_validate(export.filters)
        source = self.run(lambda tx: kind(tx, export.reach, filters, export.created_at), snapshot=True)
        after: Key | None = None
        with closing(FORMATS[export.format].writer(kind.item_model)) as writer:
            while True:
                candidates = self.run(partial(self._choose, source=source, after=after))
                for portion in candidates.portions():
                    for found in self.run(partial(_read, source=source, rows=portion), snapshot=True):
                        writer.add(found.item)
                        self._tally.add(found.item)
                        self._clearances.update(found.clearances)
                    yield writer.file.take()
                if (after := candidates.last) is None:
                    break
            self._totals = self._tally.totals(export.created_at, self.run(source.cycle_times, snapshot=True))
            writer.finish(summary(export, self._tenant, self._requester.ref, self._totals))
            yield writer.file.take()

    def _choose(self, tx: Tx, source: Source[Any], after: Key | None) -> Candidates:
        """The next rows, whose documents are noted before the lock is let go, so that no erasure can miss them."""
        store.lock(tx, shared=True)
        self._require_wanted(tx)
        candidates = source.candidates(tx, after, self._batch)
        new = store.link(tx, self.export.id, {row.document_id for row in candidates.rows if row.document_id})
        operations.note_progress(tx, self._job, replace(self._operation, done=self._tally.rows))
        facts = {"shown": "EXPORT", "exportId": str(self.export.id)}
        if restricted := sorted(new.intersection(row.document_id for row in candidates.rows if row.clearance)):
            reads = (Fact("RESTRICTED_READ", "DOCUMENT", each, facts, each) for each in restricted)
            audit.record_access(tx, self._requester, reads)
        return candidates

    def _require_wanted(self, tx: Tx) -> None:
        current = store.find(tx, self.export.id)
        assert current is not None
        if current.removal_at(tx.now):
            raise _Unwanted
        if current.erasures != self.export.erasures:
            raise _StartOver

    def keep(self, tx: Tx, object_key: str, file_key: bytes, size: int, sha256: bytes) -> None:
        assert self._totals is not None
        store.lock(tx)
        self._require_wanted(tx)
        export = replace(
            self.export,
            # Losing a clearance that nothing in it needs shall not lock it.
            clearances=sorted(self._clearances),
            object_key=object_key,
            file_key=secrets.seal(tx, self.export.key_purpose, file_key),
            totals=secrets.seal(tx, self.export.totals_purpose, self._totals.model_dump_json().encode()),
            size_bytes=size,
            sha256=sha256,
        )
        result = {"exportId": str(export.id), "rows": self._totals.rows, "sizeBytes": size, "sha256": labelled(sha256)}
        done = replace(self._operation, done=self._totals.rows, clearances=export.clearances)
        operations.succeed(tx, self._job, done, result)
        store.save(tx, export)
        audit.record_access(tx, self._requester, [service.fact("EXPORT_CREATED", export, rows=self._totals.rows)])
