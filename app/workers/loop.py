"""A thread that repeats one step until it is told to stop, whatever the step raises."""

import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Event, Thread

import structlog

from app.kernel.refusal import cause_of
from app.kernel.telemetry import metrics

log = structlog.get_logger()

IDLE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5.0
# Longer than a worker's statement may run by default, so that only a call that never returns gets there.
STUCK_SECONDS = 900.0
_BACKOFF = 1.25


def described(error: BaseException) -> dict[str, object]:
    """What a log may say about an error. Its message can quote a payload, so that is left out."""
    frames = traceback.extract_tb(error.__traceback__)[-8:]
    return {"cause": cause_of(error), "frames": [f"{frame.filename}:{frame.lineno}" for frame in frames]}


class Loop:
    """`step` tells whether it found work. If it did not, the loop rests until `wake` is set, or briefly.

    The rests grow from `shortest_rest` to `longest_rest` while nothing happens. A step that found work wakes the loops
    in `feeds`. Once the work is done, nothing wakes this loop for `gather` seconds, so that the next comes in a batch.
    """

    def __init__(
        self,
        name: str,
        step: Callable[[], bool],
        stopping: Event,
        *,
        wake: Event | None = None,
        shortest_rest: float = IDLE_SECONDS,
        longest_rest: float = IDLE_SECONDS,
        gather: float = 0,
        feeds: Sequence["Loop"] = (),
        finish: Callable[[], None] | None = None,
    ) -> None:
        self.name = name
        self._step = step
        self._stopping = stopping
        self._wake = wake or Event()
        self._shortest_rest = shortest_rest
        self._longest_rest = longest_rest
        self._gather = gather
        self._feeds = feeds
        self._finish = finish
        self._stepped_at = time.monotonic()
        # A daemon, or a call to a server that hangs would keep the process from exiting.
        self._thread = Thread(target=self._run, name=f"attestary-{name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def join(self, seconds: float) -> bool:
        """Whether the loop has ended. Set `stopping` first."""
        self._wake.set()
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def is_stuck(self, patience: float = STUCK_SECONDS) -> bool:
        """Steps that fail are not that: a restart does nothing for a database that is down."""
        return not self._thread.is_alive() or time.monotonic() - self._stepped_at > patience

    def _run(self) -> None:
        pause, rest, worked = IDLE_SECONDS, self._shortest_rest, False
        while not self._stopping.is_set():
            self._wake.clear()
            self._stepped_at = time.monotonic()
            try:
                if self._step():
                    rest, worked = self._shortest_rest, True
                    for fed in self._feeds:
                        fed._wake.set()
                elif worked and self._gather:
                    worked = False
                    self._stopping.wait(self._gather)
                elif self._stopping.is_set() or self._wake.wait(rest):
                    rest = self._shortest_rest
                else:
                    rest = min(_BACKOFF * rest, self._longest_rest)
                pause = IDLE_SECONDS
            except Exception as error:
                # A full disk or a closed pipe under the log must not end the loop either.
                with suppress(Exception):
                    metrics.LOOP_FAILURES.labels(self.name).inc()
                    log.error("worker_step_failed", loop=self.name, **described(error))
                self._stopping.wait(pause)
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        if self._finish:
            self._finish()
