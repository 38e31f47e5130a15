"""A thread that repeats one step until it is told to stop, whatever the step raises."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

import structlog

from app.kernel.refusal import Refusal

log = structlog.get_logger()

IDLE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5.0


def error_code(error: BaseException) -> str:
    return error.code if isinstance(error, Refusal) else type(error).__name__


def described(error: BaseException) -> dict[str, object]:
    """What a log may say about an error. Its message can quote a payload, so that is left out."""
    frames = traceback.extract_tb(error.__traceback__)[-8:]
    return {"cause": error_code(error), "frames": [f"{frame.filename}:{frame.lineno}" for frame in frames]}


class Loop:
    """`step` tells whether it found work. If it did not, the loop rests until `wake` is set, or briefly."""

    def __init__(
        self,
        name: str,
        step: Callable[[], bool],
        stopping: Event,
        *,
        wake: Event | None = None,
        finish: Callable[[], None] | None = None,
    ) -> None:
        self.name = name
        self._step = step
        self._stopping = stopping
        self._wake = wake or Event()
        self._finish = finish
        # A daemon, or a call to a server that hangs would keep the process from exiting.
        self._thread = Thread(target=self._run, name=f"attestary-{name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def join(self, seconds: float) -> bool:
        """Whether the loop has ended. Set `stopping` first."""
        self._wake.set()
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def _run(self) -> None:
        pause = IDLE_SECONDS
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                if not self._step():
                    self._wake.wait(IDLE_SECONDS)
                pause = IDLE_SECONDS
            except Exception as error:
                # A full disk or a closed pipe under the log must not end the loop either.
                with suppress(Exception):
                    log.error("worker_step_failed", loop=self.name, **described(error))
                self._stopping.wait(pause)
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        if self._finish:
            self._finish()
