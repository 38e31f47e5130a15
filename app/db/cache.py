"""A process's copies of tenants' configuration. Each is used only while the database shows the stamp it was read at."""

from collections import OrderedDict
from collections.abc import Callable
from threading import Lock
from typing import Generic, TypeVar
from uuid import UUID

from app.db.tx import Tx

T = TypeVar("T")


class StampedCache(Generic[T]):
    """Stamps are random, not counted, so one never comes back with other content after a restore."""

    def __init__(self, tenants: int = 256) -> None:
        self._limit = tenants
        self._copies: OrderedDict[UUID, _Copy[T]] = OrderedDict()
        self._lock = Lock()

    def get(self, tx: Tx, stamp: UUID, load: Callable[[], T]) -> T:
        tenant_id = tx.tenant_id
        with self._lock:
            copy = self._copies.get(tenant_id)
            if copy is None or copy.stamp != stamp:
                copy = self._copies[tenant_id] = _Copy(stamp)
            self._copies.move_to_end(tenant_id)
            if len(self._copies) > self._limit:
                self._copies.popitem(last=False)
        if copy.value is None:
            # Waiting for the database while holding the copy's lock could be a deadlock that PostgreSQL cannot see.
            tx.await_locks()
        # One request loads and the tenant's others wait for it, while other tenants carry on.
        with copy.lock:
            if copy.value is None:
                copy.value = load()
            return copy.value


class _Copy(Generic[T]):
    def __init__(self, stamp: UUID) -> None:
        self.stamp = stamp
        self.lock = Lock()
        self.value: T | None = None
