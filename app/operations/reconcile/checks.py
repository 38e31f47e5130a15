"""The checks, each with what resolves its findings."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from pydantic.alias_generators import to_camel

from app.attachments.service.records import BELATED_SCAN
from app.db.sql import Sql
from app.db.tx import Row, Tx
from app.directory.service import current as directory
from app.kernel.clock import rfc3339
from app.operations.reconcile import blobs, live_runs
from app.operations.reconcile.model import Check, Finding, Subject
from app.policy.service import current as policies
from app.queries import faults

_TAMPERED = "No command does this. Run `attestary audit verify --tenant {slug}`, and treat it as an incident."
_STALLED = "A workflow-admin starts it anew with POST /workflows/{id}/migrate, or cancels it."
_UNPUBLISHED = "Check that a worker runs, that `attestary doctor` reaches Kafka, and that no restore holds the feed."
_UNACKNOWLEDGED = "The tenant's integration takes it up and sends POST /documents/{id}/acknowledgements."
_PARKED = "attestary repair replay-stream {slug} {destination} {id}"
_OVERDUE = "Check that a worker runs and keeps up. An erasure needs one with ATTESTARY_ERASER_DATABASE_URL."

Remedy = str | Callable[[Row], str]


def _finding(subject: Subject, row: Row, remedy: Remedy) -> Finding:
    values = row._asdict()
    details = {
        to_camel(name): rfc3339(value) if isinstance(value, datetime) else value
        for name, value in values.items()
        if name not in ("id", "of_an_operation") and value is not None
    }
    advice = remedy if isinstance(remedy, str) else remedy(row)
    return Finding(row.id, advice.format(slug=subject.slug, **values), details)


def _rows_of(query: Sql, remedy: Remedy, **params: object) -> Callable[[Subject, datetime], Iterator[Finding]]:
    def find(subject: Subject, before: datetime) -> Iterator[Finding]:
        return (_finding(subject, row, remedy) for row in subject.rows(query, before, **params))

    return find


def _for_a_file(file: Row) -> str:
    if file.scan_state == "QUARANTINED":
        return "The document's owner replaces it with a file that can be scanned, after withdrawing any live run."
    if file.scan_state == "ERROR":
        return "Its stored bytes are missing or wrong. Put the object back from a backup, and the scan goes on."
    if file.scan_delay:
        return "Its scan is being tried again. `attestary doctor` tells what is wrong with the scanner or storage."
    return "attestary repair rescan-file {slug} {id}"


def _for_a_job(job: Row) -> str:
    return f"attestary repair {'dismiss' if job.of_an_operation else 'retry'}-job {{slug}} {{id}}"


def _is_closed(tx: Tx) -> bool:
    return directory.roster(tx).tenant.status == "CLOSED"


def _unscanned(subject: Subject, before: datetime) -> Iterator[Finding]:
    """Nobody can replace a quarantined file in a closed tenant, so that finding would stand for ever."""
    closed = subject.read(_is_closed)
    for file in subject.rows(faults.UNSCANNED_FILES, before):
        if not (closed and file.scan_state == "QUARANTINED"):
            yield _finding(subject, file, _for_a_file)


def _awaiting_types(tx: Tx) -> list[str]:
    """A type without a downstream path awaits nothing, and nobody can acknowledge in a closed tenant."""
    if _is_closed(tx):
        return []
    types = policies.policy(tx).types
    return [key for key, kind in types.items() if set(kind.definition.downstream_states) - {"FAILED"}]


def _unacknowledged(subject: Subject, before: datetime) -> Iterator[Finding]:
    types = subject.read(_awaiting_types)
    yield from _rows_of(faults.UNACKNOWLEDGED_APPROVALS, _UNACKNOWLEDGED, types=types)(subject, before)


def _parked(subject: Subject, before: datetime) -> Iterator[Finding]:
    for destination in subject.read(faults.troubled_destinations):
        yield from _rows_of(faults.PARKED_STREAMS, _PARKED, destination=destination)(subject, before)


_ALL = (
    Check("stalled-run", "workflow", _rows_of(faults.STALLED_RUNS, _STALLED)),
    Check("unannounced-approval", "workflow", _rows_of(faults.UNANNOUNCED_APPROVALS, _TAMPERED), thorough=True),
    Check(
        "unpublished-events",
        "document",
        _rows_of(faults.UNPUBLISHED_EVENTS, _UNPUBLISHED),
        timedelta(minutes=15),
        thorough=True,
    ),
    Check("unscanned-file", "attachment", _unscanned, timedelta(minutes=30)),
    Check("task-without-decision", "task", _rows_of(faults.TASKS_WITHOUT_DECISION, _TAMPERED), thorough=True),
    Check("blocked-run", "workflow", live_runs.blocked),
    Check("lost-timer", "workflow", live_runs.without_timer),
    Check("unacknowledged-approval", "document", _unacknowledged, timedelta(hours=24)),
    Check("missing-blob", "attachment", blobs.missing, thorough=True),
    Check("parked-stream", "document", _parked),
    Check("failed-job", "job", _rows_of(faults.FAILED_JOBS, _for_a_job)),
    # A belated scan is meant to wait until some worker has a scanner.
    Check("overdue-job", "job", _rows_of(faults.OVERDUE_JOBS, _OVERDUE, but=[BELATED_SCAN]), timedelta(hours=1)),
)
CHECKS = {check.name: check for check in _ALL}
