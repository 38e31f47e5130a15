"""Sharing one process's connections, and its time, among tenants. Nothing relies on it to be correct.

Threads share one interpreter, so eight of one tenant would make another's request nine times as slow. While others
are about, a tenant's requests therefore run one at a time, and pause for those of a tenant that has fewer.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Condition, Lock
from time import monotonic
from uuid import UUID

# In seconds. A transaction that is older is waiting for a lock or doing long work, and nobody waits for it.
BRIEF = 0.05
# The most that one transaction spends paused, so that a busy tenant is slowed and never stopped.
PATIENCE = 0.05
# How long after its last request a tenant counts as being about.
REMEMBERED = 5.0
# With so many transactions under way, a tenant rests after each for as long as it took, if others are about.
FLOOD = 3


class ShareExhausted(Exception):
    pass


@dataclass(slots=True)
class _Load:
    # Also those that wait to begin.
    transactions: int = 0
    # When each of those with a connection began, oldest first.
    running: list[float] = field(default_factory=list)
    rests_until: float = 0
    # Only the first in line waits for a change, or each one would wake them all.
    first_in_line: Lock = field(default_factory=Lock)

    def is_being_served(self) -> bool:
        return bool(self.running) and self.running[-1] > monotonic() - BRIEF


class Shares:
    """`most` is how many connections one tenant may hold."""

    def __init__(self, most: int) -> None:
        self.most = most
        self._loads: dict[UUID, _Load] = {}
        # When the last two tenants to send a request did so.
        self._seen: dict[UUID, float] = {}
        self._changed = Condition()

    @contextmanager
    def held(self, tenant_id: UUID, timeout: float, *, takes_turns: bool) -> Iterator[Callable[[], None]]:
        """A place for one transaction. It calls what it is given wherever it can pause."""
        began, patience = None, PATIENCE if takes_turns else 0

        def give_way() -> None:
            nonlocal patience
            if patience > 0 and len(self._loads) > 1:
                started = monotonic()
                with self._changed:
                    self._changed.wait_for(lambda: not self._is_in_the_way(load), patience)
                patience -= monotonic() - started

        load = self._arrive(tenant_id, takes_turns)
        try:
            began = self._begin(tenant_id, load, timeout, takes_turns)
            yield give_way
        finally:
            self._leave(tenant_id, load, began)

    def _arrive(self, tenant_id: UUID, takes_turns: bool) -> _Load:
        with self._changed:
            load = self._loads.get(tenant_id) or self._loads.setdefault(tenant_id, _Load())
            load.transactions += 1
            if takes_turns:
                self._seen.pop(tenant_id, None)
                self._seen = dict([*self._seen.items(), (tenant_id, monotonic())][-2:])
            return load

    def _begin(self, tenant_id: UUID, load: _Load, timeout: float, takes_turns: bool) -> float:
        deadline = monotonic() + timeout
        if not load.first_in_line.acquire(timeout=timeout):
            raise ShareExhausted
        try:
            with self._changed:
                while delay := self._delay(tenant_id, load, takes_turns):
                    if (left := deadline - monotonic()) <= 0:
                        raise ShareExhausted
                    self._changed.wait(min(left, delay))
                load.running.append(monotonic())
                return load.running[-1]
        finally:
            load.first_in_line.release()

    def _delay(self, tenant_id: UUID, load: _Load, takes_turns: bool) -> float:
        """How long the tenant's next transaction is to wait before it looks again."""
        if len(load.running) >= self.most:
            return BRIEF
        if not (takes_turns and self._others_are_about(tenant_id)):
            return 0
        return BRIEF if load.is_being_served() else max(0, load.rests_until - monotonic())

    def _leave(self, tenant_id: UUID, load: _Load, began: float | None) -> None:
        with self._changed:
            if began is not None:
                load.running.remove(began)
                if load.transactions >= FLOOD:
                    load.rests_until = monotonic() + min(monotonic() - began, BRIEF)
            load.transactions -= 1
            if not load.transactions:
                del self._loads[tenant_id]
            self._changed.notify_all()

    def _others_are_about(self, tenant_id: UUID) -> bool:
        since = monotonic() - REMEMBERED
        return any(other != tenant_id and at > since for other, at in self._seen.items())

    def _is_in_the_way(self, own: _Load) -> bool:
        return any(load.transactions < own.transactions and load.is_being_served() for load in self._loads.values())
