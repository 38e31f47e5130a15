"""Processes that check batches of documents side by side. Each has a connection of its own."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from threading import Thread
from typing import TypeVar

from app.attachments.blobs import Blobs
from app.db.database import Database
from app.db.keyring import CannotDecrypt
from app.kernel.refusal import Refusal

T = TypeVar("T")
# It is sent to each process, so it must be a module's function, or a `partial` of one.
Opener = Callable[[], tuple[Database, Blobs | None]]

# Starting a process takes about as long as checking this many entries.
WORTH_STARTING_AT = 20_000
_MOST_BY_DEFAULT = 8

_opened: list[tuple[Database, Blobs | None]] = []


def default_size() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_BY_DEFAULT)


class Crew:
    """No process starts until it has work."""

    def __init__(self, size: int, opener: Opener, worth_starting_at: int = WORTH_STARTING_AT) -> None:
        self.size, self._threshold, self._offered = size, worth_starting_at, 0
        # Not forked: the caller has threads and open connections.
        self._pool = ProcessPoolExecutor(size, multiprocessing.get_context("spawn"), _begin, (opener,))

    def takes_on(self, entries: int) -> bool:
        """Many small ledgers are worth as much as a large one."""
        self._offered += entries
        return self.size > 1 and self._offered >= self._threshold

    def start(self, work: Callable[[Database, Blobs | None], T]) -> "Future[T | None]":
        """None if the database or a key failed. Those errors do not travel, so the caller does that work itself."""
        return self._pool.submit(_do, work)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def collect_seldom() -> None:
    """A batch makes thousands of objects that all live until its end, so looking for garbage in it finds none."""
    gc.freeze()
    gc.set_threshold(50_000)


def _begin(opener: Opener) -> None:
    # Ctrl-C reaches every process of the terminal, and the command itself ends these.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    _opened.append(opener())
    # Garbage is looked for after each batch, when little else is there to look through.
    gc.freeze()
    gc.disable()


def _end_with_parent() -> None:
    """A command that is killed cannot end them, and they would wait for work for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(work: Callable[[Database, Blobs | None], T]) -> T | None:
    try:
        return work(*_opened[0])
    except (Refusal, CannotDecrypt):
        return None
    finally:
        gc.collect()
