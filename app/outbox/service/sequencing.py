"""Giving committed events their feed positions, and handing them to each destination's streams."""

from uuid import UUID

from app.db.backlog import BATCH
from app.db.tx import Tx
from app.outbox.model import KAFKA, NOTIFICATIONS
from app.outbox.store import feeds as store


def waiting_tenants(tx: Tx) -> list[UUID]:
    """The tenants that have events without a position. Only a worker sees across tenants."""
    return store.waiting_tenants(tx)


def sequence(tx: Tx, batch: int = BATCH) -> int:
    """Place the tenant's oldest waiting events and give their number: 0 if its feed is held or another worker is at it.

    Kafka's streams advance with or without a relay, so that one added later delivers everything.
    """
    last = store.try_lock(tx)
    if last is None:
        return 0
    return store.place(tx, last, batch, [KAFKA, NOTIFICATIONS]) - last
