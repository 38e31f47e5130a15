"""Sharing one process's connections, and its time, among tenants."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Condition
from uuid import UUID

# In seconds. A transaction that is older is waiting for a lock or doing long work, and nobody waits for it.
BRIEF = 0.05
# The most that one transaction spends giving way, so that a busy tenant is slowed and never stopped.
PATIENCE = 0.05


class ShareExhausted(Exception):
    pass


@dataclass(slots=True)
class _Load:
    # Also those that wait for their turn at a connection.
    transactions: int = 0
    connections: int = 0
    newest_began: float = 0


@dataclass
class Shares:
    """`most` is how many connections one tenant may hold."""

    most: int
    _loads: defaultdict[UUID, _Load] = field(default_factory=lambda: defaultdict(_Load))
    _changed: Condition = field(default_factory=Condition)

    @contextmanager
    def held(self, tenant_id: UUID, timeout: float) -> Iterator[None]:
        held = False
        with self._changed:
            load = self._loads[tenant_id]
            load.transactions += 1
            load.newest_began = time.monotonic()
        try:
            with self._changed:
                held = self._changed.wait_for(lambda: load.connections < self.most, timeout)
                load.connections += held
            if not held:
                raise ShareExhausted
            yield
        finally:
            with self._changed:
                load.connections -= held
                load.transactions -= 1
                if not load.transactions:
                    del self._loads[tenant_id]
                self._changed.notify_all()

    def give_way(self, tenant_id: UUID, patience: float) -> float:
        """Wait while a tenant with fewer transactions is being served, and give the patience that is left.

        Threads share one interpreter, so eight of one tenant would otherwise make another's request nine times as slow.
        """
        if len(self._loads) < 2 or patience <= 0:
            return patience
        started = time.monotonic()
        with self._changed:
            self._changed.wait_for(lambda: not self._is_in_the_way(self._loads[tenant_id]), patience)
        return patience - (time.monotonic() - started)

    def _is_in_the_way(self, own: _Load) -> bool:
        since = time.monotonic() - BRIEF
        return any(load.transactions < own.transactions and load.newest_began > since for load in self._loads.values())
