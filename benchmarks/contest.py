"""Contenders take turns at the same job, so that a change in the machine's mood falls on all of them alike."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchmarks.load import CLIENTS
from benchmarks.tenant import APPROVERS
from benchmarks.usage import cpu_seconds

# Documents that go first in a turn, untimed. `vacuum analyze` makes each connection plan its statements again.
LEAD_IN = 2 * CLIENTS
_SETTLE_SECONDS, _QUIET_SECONDS = 120, 2


@dataclass(slots=True)
class Turn:
    """`cpu` has the seconds that each part of the system used."""

    count: int
    seconds: float = 0
    cpu: dict[str, float] = field(default_factory=dict)

    @property
    def rate(self) -> float:
        return self.count / self.seconds


@contextmanager
def timed(count: int, parts: Mapping[str, Sequence[int]]) -> Iterator[Turn]:
    """The turn is complete once the block has ended. `parts` gives each one's first processes."""

    def used() -> dict[str, float]:
        return {part: cpu_seconds(*pids) for part, pids in parts.items()}

    turn, before = Turn(count), used()
    client, started = time.process_time(), time.perf_counter()
    yield turn
    turn.seconds, client = time.perf_counter() - started, time.process_time() - client
    turn.cpu = {part: after - before[part] for part, after in used().items()} | {"client": client}


def wait_until(done: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + _SETTLE_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise RuntimeError(f"After {_SETTLE_SECONDS} s, it is still not so that {what}.")
        time.sleep(0.02)


def quieten(pids: Sequence[int]) -> None:
    """Gives what these processes do in the background a moment to end, so that it falls in nobody's turn."""
    deadline, before = time.monotonic() + _QUIET_SECONDS, -math.inf
    while (used := cpu_seconds(*pids)) - before > 0.015 and time.monotonic() < deadline:
        before = used
        time.sleep(0.1)


class Contender(ABC):
    # The first turn is a small one, which finds the rate.
    warm_up_turns = 2

    def __init__(self, title: str) -> None:
        self.title = title
        self.turns: list[Turn] = []

    @abstractmethod
    def play(self, seconds: float, rate: float) -> Turn:
        """A turn that lasts `seconds` if it goes at `rate`."""

    @abstractmethod
    def check(self) -> None:
        """Raises unless the database holds all that was answered."""

    def take_turn(self, seconds: float) -> Turn:
        self.turns.append(self.play(seconds, self.turns[-1].rate if self.turns else 0))
        return self.turns[-1]


def documents_for(seconds: float, rate: float) -> int:
    return max(4 * CLIENTS, round(seconds * rate / len(APPROVERS)))


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise RuntimeError(f"{what}: expected {expected}, and found {found}.")
