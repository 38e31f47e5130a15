"""Gauges that are read from the database on a schedule and kept, so that a scrape costs no query.

Every worker reports the same figures for the whole deployment. Take their `max`, never their `sum`.
"""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from threading import Event
from typing import get_args

import structlog
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from app.attachments.service.records import SCAN
from app.db.database import Database
from app.db.tx import PLATFORM, Tx
from app.downstream.payments.rules import progress
from app.kernel.telemetry.metrics import DESTINATIONS, destination_label
from app.operations.reconcile import results
from app.operations.recovery import runs
from app.policy.service import current as policies
from app.queries import vitals
from app.workers.loop import described

log = structlog.get_logger()

# Each name, without `attestary_`, with its meaning and its labels.
GAUGES: dict[str, tuple[str, ...]] = {
    "outbox_oldest_unpublished_seconds": ("Age of the oldest event that waits and is not parked.", "destination"),
    "outbox_waiting_streams": ("Documents with events to send.", "destination"),
    "outbox_failing_streams": ("Documents whose next event has failed.", "destination", "state"),
    "outbox_held_feeds": ("Tenants whose events are held back after a restore.",),
    "jobs_due": ("Jobs that are due and that no worker has.", "kind"),
    "job_delay_seconds": ("How long the first of them has been due.", "kind"),
    "scan_oldest_seconds": ("Age of the oldest file that waits for its scan.",),
    "db_lock_waits": ("Statements that wait for a lock.",),
    "db_longest_lock_wait_seconds": ("How long the first of them has waited.",),
    "db_size_bytes": ("The database's size on disk.",),
    "tasks_actionable": ("Tasks that wait for a decision.",),
    "tasks_overdue": ("Those of them that are past their deadline.",),
    "task_oldest_seconds": ("How long the oldest of them has waited.",),
    "overrides_unreviewed": ("Overrides that have taken effect and wait for their review.",),
    "override_oldest_unreviewed_seconds": ("Age of the oldest of them.",),
    "approvals_unacknowledged": ("Approvals that no other system has taken further.",),
    "approval_oldest_unacknowledged_seconds": ("Age of the oldest of them.",),
    "files_withheld": ("Files that are infected, quarantined or damaged.", "state"),
    "reconciliation_findings": ("What the latest reconciliation found.", "check"),
    "reconciliation_unchecked_tenants": ("Tenants in which the latest try failed.", "check"),
    "reconciliation_timestamp_seconds": ("The latest success in the tenant that was checked longest ago.", "check"),
    "recovery_run_timestamp_seconds": ("The latest backup and restore test. 0 is never.", "kind", "outcome"),
    "restore_test_duration_seconds": ("How long the latest restore test that succeeded took.",),
    "census_timestamp_seconds": ("When these gauges were last read. 0 is never.", "part"),
}


class Figures(dict[tuple[str, ...], float]):
    """Values by a gauge's name and its labels' values."""

    def add(self, amount: float, *key: str) -> None:
        self[key] = self.get(key, 0) + amount

    def age(self, since: datetime | None, now: datetime, *key: str) -> None:
        self[key] = max(self.get(key, 0), (now - since).total_seconds() if since else 0)


class Census(Collector):
    def __init__(self, db: Database, stopping: Event) -> None:
        self._db = db
        self._stopping = stopping
        self._parts: dict[str, tuple[timedelta, Callable[[], Figures]]] = {
            "queues": (timedelta(seconds=15), lambda: db.run(PLATFORM, _queues, snapshot=True)),
            "tenants": (timedelta(minutes=5), self._tenants),
        }
        self._tried_at: dict[str, datetime] = {}
        self._figures = {part: Figures({("census_timestamp_seconds", part): 0}) for part in self._parts}

    @property
    def parts(self) -> list[str]:
        return list(self._parts)

    def refresh(self, part: str) -> bool:
        """Read a part if it is due. One that fails keeps its figures, and its timestamp tells their age."""
        every, read = self._parts[part]
        now, tried_at = self._db.clock(), self._tried_at.get(part)
        if tried_at is None or not tried_at <= now < tried_at + every:
            self._tried_at[part] = now
            try:
                self._figures[part] = Figures({**read(), ("census_timestamp_seconds", part): now.timestamp()})
            except Exception as error:
                log.warning("census_failed", part=part, **described(error))
        return False

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(f"attestary_{name}", meaning, labels=labels)
            for name, (meaning, *labels) in GAUGES.items()
        }
        for figures in list(self._figures.values()):
            for (name, *labels), value in figures.items():
                families[name].add_metric(labels, value)
        yield from families.values()

    def _tenants(self) -> Figures:
        found = Figures({("files_withheld", state): 0 for state in ("infected", "quarantined", "error")})
        found.add(self._db.run(PLATFORM, vitals.size).bytes, "db_size_bytes")
        # Row security shows a worker one tenant's tasks and files at a time.
        for tenant in self._db.run(PLATFORM, vitals.active_tenants):
            if self._stopping.is_set():
                raise InterruptedError
            tasks, overrides, approvals, files = self._db.run(
                tenant.id, lambda tx: vitals.of_tenant(tx, _acknowledged_types(tx)), snapshot=True
            )
            now = self._db.clock()
            found.add(tasks.open, "tasks_actionable")
            found.add(tasks.overdue, "tasks_overdue")
            found.age(tasks.oldest, now, "task_oldest_seconds")
            found.add(overrides.waiting, "overrides_unreviewed")
            found.age(overrides.oldest, now, "override_oldest_unreviewed_seconds")
            found.add(approvals.waiting, "approvals_unacknowledged")
            found.age(approvals.oldest, now, "approval_oldest_unacknowledged_seconds")
            for row in files:
                found.add(row.files, "files_withheld", row.scan_state.lower())
        return found


def _acknowledged_types(tx: Tx) -> list[str]:
    return [
        key for key, kind in policies.policy(tx).types.items() if progress.path_of(kind.definition.downstream_states)
    ]


def _queues(tx: Tx) -> Figures:
    found = Figures()
    _outbox(tx, found)
    _recovery(tx, found)
    for row in vitals.due_jobs(tx):
        found.add(row.jobs, "jobs_due", row.kind)
        found.age(row.oldest, tx.now, "job_delay_seconds", row.kind)
    found.age(vitals.oldest_job(tx, SCAN).oldest, tx.now, "scan_oldest_seconds")
    locks = vitals.lock_waits(tx)
    found.add(locks.waiting, "db_lock_waits")
    found.add(float(locks.seconds), "db_longest_lock_wait_seconds")
    for total in results.totals(tx):
        found.add(total.findings, "reconciliation_findings", total.check)
        found.add(total.unchecked, "reconciliation_unchecked_tenants", total.check)
        found.add(
            total.checked_at.timestamp() if total.checked_at else 0, "reconciliation_timestamp_seconds", total.check
        )
    return found


def _recovery(tx: Tx, found: Figures) -> None:
    latest = runs.latest(tx)
    for kind in get_args(runs.Kind):
        for outcome in ("succeeded", "failed"):
            at = latest.get((kind, outcome == "succeeded"))
            label = kind.lower().replace("_", "-")
            found.add(at.timestamp() if at else 0, "recovery_run_timestamp_seconds", label, outcome)
    if restore := vitals.latest_restore_test(tx):
        found.add(restore.took.total_seconds(), "restore_test_duration_seconds")


def _outbox(tx: Tx, found: Figures) -> None:
    feeds = vitals.feeds(tx)
    found.add(feeds.held, "outbox_held_feeds")
    found.age(feeds.oldest, tx.now, "outbox_oldest_unpublished_seconds", "feed")
    for row in vitals.streams(tx):
        found.add(row.waiting, "outbox_waiting_streams", destination_label(row.destination))
        found.age(row.oldest, tx.now, "outbox_oldest_unpublished_seconds", destination_label(row.destination))
    for kind in DESTINATIONS:
        for state in ("retrying", "parked"):
            found.add(0, "outbox_failing_streams", kind, state)
    for row in vitals.failing_streams(tx):
        found.add(
            row.streams,
            "outbox_failing_streams",
            destination_label(row.destination),
            "parked" if row.parked else "retrying",
        )
