"""Stopping on a signal, at any point of a command, by unwinding what it has started."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class _Stopped(KeyboardInterrupt):
    """A KeyboardInterrupt, because psycopg cancels its statement for one and subprocess ends its child."""


@dataclass
class Stop:
    requested: bool = False
    put_off: bool = False


# Signal handlers belong to the whole process.
_stop = Stop()


@contextmanager
def until_signalled() -> Iterator[Stop]:
    """SIGTERM, SIGINT and SIGHUP leave the block quietly. Further signals are ignored, so that clean-up finishes."""

    def handle(*_: object) -> None:
        first, _stop.requested = not _stop.requested, True
        if first and not _stop.put_off:
            raise _Stopped

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Ignored under nohup.
            signal.signal(number, handle)
    try:
        yield _stop
    except BaseException:
        # A library that is interrupted may report it as an error of its own.
        if not _stop.requested:
            raise


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put a stop off until the block ends: between starting something and noting it down, a stop would leak it."""
    outer, _stop.put_off = _stop.put_off, True
    try:
        yield
    finally:
        _stop.put_off = outer
    if _stop.requested and not outer:
        raise _Stopped


def wait_while(running: Callable[[], bool] = lambda: True) -> None:
    while running():
        # Python drops an exception that is raised inside a finaliser, so the request is looked up as well.
        if _stop.requested:
            raise _Stopped
        time.sleep(0.1)
