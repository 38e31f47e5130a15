"""Giving committed entries their gapless position in the tenant's ledger."""

from uuid import UUID

from app.audit import store
from app.db.tx import Tx

BATCH = 500


def waiting_tenants(tx: Tx) -> list[UUID]:
    """The tenants that have entries without a position. Only a worker sees across tenants."""
    return store.waiting_tenants(tx)


def sequence(tx: Tx, batch: int = BATCH) -> int:
    """Place the tenant's oldest waiting entries and give their number: 0 if another worker is at it."""
    last = store.try_lock_positions(tx)
    return 0 if last is None else store.place(tx, last, batch)
