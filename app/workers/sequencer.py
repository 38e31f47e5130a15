"""The loops that give committed events and audit entries their positions."""

from collections.abc import Callable
from threading import Event
from uuid import UUID

import structlog

from app.audit import sequencing as ledger
from app.db.database import Database
from app.db.tx import PLATFORM, Tx
from app.kernel.refusal import Unavailable
from app.outbox.service import sequencing as feed
from app.workers.loop import described

log = structlog.get_logger()


def sequence_events(db: Database, stopping: Event | None = None) -> bool:
    return _one_batch_each(db, feed.waiting_tenants, feed.sequence, stopping)


def sequence_audit(db: Database, stopping: Event | None = None) -> bool:
    return _one_batch_each(db, ledger.waiting_tenants, ledger.sequence, stopping)


def _one_batch_each(
    db: Database, waiting: Callable[[Tx], list[UUID]], sequence: Callable[[Tx], int], stopping: Event | None
) -> bool:
    """No tenant gets a second batch before all have had one, and a fault in one tenant stops no other."""
    placed = 0
    for tenant_id in db.run(PLATFORM, waiting):
        if stopping and stopping.is_set():
            break
        try:
            placed += db.run(tenant_id, sequence)
        except Unavailable:
            raise
        except Exception as error:
            log.error("sequencing_failed", tenant_id=str(tenant_id), **described(error))
    return placed > 0
