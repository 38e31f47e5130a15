"""The loops that give committed events and audit entries their positions."""

import time
from collections.abc import Callable
from threading import Event
from uuid import UUID

import structlog

from app.audit import sequencing as ledger
from app.db.backlog import BATCH
from app.db.database import Database
from app.db.tx import PLATFORM, Tx
from app.kernel.refusal import Unavailable
from app.outbox.service import sequencing as feed
from app.workers.loop import described

log = structlog.get_logger()


def sequence_events(db: Database, stopping: Event | None = None) -> int:
    return _one_batch_each(db, feed.waiting_tenants, feed.sequence, stopping)


def sequence_audit(db: Database, stopping: Event | None = None) -> int:
    return _one_batch_each(db, ledger.waiting_tenants, ledger.sequence, stopping)


class Gathering:
    """A sequencer's step that lets rows gather for `seconds`, unless there is a backlog.

    A batch of a few rows costs nearly as much as one of a hundred, here and in every loop that follows. Under load
    there are always a few, so without the pause the workers would take all the CPU that they could get.
    """

    def __init__(self, sequence: Callable[[], int], seconds: float, stopping: Event) -> None:
        self._sequence = sequence
        self._seconds = seconds
        self._stopping = stopping
        self._not_before = 0.0

    def step(self) -> bool:
        # Before the batch and not after it, which would keep the loops that follow waiting too.
        if self._stopping.wait(max(0, self._not_before - time.monotonic())):
            return False
        started = time.monotonic()
        largest = self._sequence()
        self._not_before = started + self._seconds if 0 < largest < BATCH else 0
        return largest > 0


def _one_batch_each(
    db: Database, waiting: Callable[[Tx], list[UUID]], sequence: Callable[[Tx], int], stopping: Event | None
) -> int:
    """No tenant gets a second batch before all have had one, and a fault in one tenant stops no other.

    Gives the size of the largest batch.
    """
    largest = 0
    for tenant_id in db.run(PLATFORM, waiting):
        if stopping and stopping.is_set():
            break
        try:
            largest = max(largest, db.run(tenant_id, sequence))
        except Unavailable:
            raise
        except Exception as error:
            log.error("sequencing_failed", tenant_id=str(tenant_id), **described(error))
    return largest
