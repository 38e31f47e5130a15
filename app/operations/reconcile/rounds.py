"""The workers' round of each tenant: reconcile it, store the counts, and prune it.

A worker takes a tenant by moving its `due_at` an interval ahead, so no other takes it before then. If the worker dies,
the tenant misses that one round.
"""

from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from threading import Event

import structlog

from app.attachments.objects import Bucket
from app.db.database import Database
from app.db.sql import Sql
from app.db.tx import PLATFORM, Row, Tx
from app.kernel.refusal import Refusal, cause_of
from app.operations.reconcile import pruning, results
from app.operations.reconcile.checks import CHECKS
from app.operations.reconcile.model import Check, Subject
from app.operations.reconcile.tables import upkeep_rounds

log = structlog.get_logger()

THOROUGH_EVERY = timedelta(hours=6)
PRUNE_EVERY = timedelta(hours=6)

# In order, or two workers that enrol the same tenants could deadlock.
_ENROL = Sql(
    """
    insert into upkeep_rounds (tenant_id, due_at)
    select id, cast(:now as timestamptz) from (select id from tenants union all select cast(:tenant as uuid)) everyone
     where not exists (select from upkeep_rounds where tenant_id = everyone.id) order by id
    on conflict do nothing
    """
)
_TAKE = Sql(
    """
    update upkeep_rounds set due_at = :next
     where ctid = any (array(select ctid from upkeep_rounds where due_at <= :now
                              order by due_at limit 1 for no key update skip locked))
    returning tenant_id, pruned_at, (select slug from tenants where id = tenant_id) as slug
    """
)


class _Stopping(BaseException):
    """Not an Exception, so it is never stored as a check's failure."""


class Rounds:
    """`db` logs in as a member of attestary_worker."""

    def __init__(self, db: Database, storage: Path | Bucket, every: timedelta, stopping: Event | None = None) -> None:
        self._db = db
        self._storage = storage
        self._every = every
        self._stopping = stopping or Event()
        self._held_at = db.clock()

    def run_due(self) -> int:
        """Make the rounds that are due at this moment, and give their number."""
        made, began = 0, self._db.clock()

        def take(tx: Tx) -> Row | None:
            self._held_at = tx.now
            return tx.first(_TAKE, now=began, next=tx.now + self._every)

        self._db.run(PLATFORM, lambda tx: tx.stage(_ENROL, now=began))
        while not self._stopping.is_set() and (taken := self._db.run(PLATFORM, take)):
            try:
                self._make(taken)
            except _Stopping:
                # For the next worker, or deployments that come often enough would starve a large tenant.
                with suppress(Refusal):
                    self._db.run(taken.tenant_id, lambda tx: tx.update(upkeep_rounds, due_at=began))
            made += 1
        return made

    def _make(self, taken: Row) -> None:
        subject = Subject(self._db, taken.tenant_id, taken.slug, self._storage, partial(self._hold, taken))
        if taken.slug is not None:
            rested = subject.read(lambda tx: results.clean_since(tx, tx.now - THOROUGH_EVERY))
            for check in CHECKS.values():
                if not (check.thorough and check.name in rested):
                    self._reconcile(subject, check)
        if taken.pruned_at is None or taken.pruned_at <= self._db.clock() - PRUNE_EVERY:
            self._prune(subject)

    def _hold(self, taken: Row) -> None:
        """Keep a round that outlasts the interval from being started beside itself."""
        if self._stopping.is_set():
            raise _Stopping
        if (now := self._db.clock()) - self._held_at > self._every / 2:
            self._db.run(taken.tenant_id, lambda tx: tx.update(upkeep_rounds, due_at=now + self._every))
            self._held_at = now

    def _reconcile(self, subject: Subject, check: Check) -> None:
        about = {"tenant_id": str(subject.tenant_id), "check": check.name}
        try:
            count = sum(1 for _ in check.findings(subject))
        except Exception as error:
            # One tenant's damage must hide neither its other findings nor any other tenant's.
            log.error("reconciliation_failed", cause=cause_of(error), **about)
            self._db.run(subject.tenant_id, partial(results.save_failure, check=check.name, code=cause_of(error)))
            return
        if count:
            log.warning("reconciliation_found", count=count, **about)
        self._db.run(subject.tenant_id, partial(results.save_count, check=check.name, findings=count))

    def _prune(self, subject: Subject) -> None:
        try:
            deleted = pruning.prune(self._db, subject.tenant_id, subject.pulse)
        except Exception as error:
            log.error("pruning_failed", tenant_id=str(subject.tenant_id), cause=cause_of(error))
            return
        for table, count in deleted.items():
            log.info("pruned", tenant_id=str(subject.tenant_id), table=table, count=count)
        self._db.run(subject.tenant_id, lambda tx: tx.update(upkeep_rounds, pruned_at=tx.now))
