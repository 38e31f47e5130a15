"""Runs a function on a stranger's file in a process of its own, with limits on processor time and memory.

The process gets no environment, and so no secrets. What it prints or logs is discarded, since libraries quote the file
in their warnings. This contains runaway work and crashes. It is no barrier to native code that has been taken over.
"""

import importlib
import io
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from app.kernel.refusal import Unavailable

_STARTED = b"+"
_OUT_OF_MEMORY = 71
_START = "import json, sys; sys.path[:] = json.loads(sys.argv[1]); from app.formats.sandbox import serve; serve()"
_FORBIDDEN = ("socket.", "subprocess.", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system")
# Each process may use its whole memory limit, so a burst of files waits its turn.
_turns = threading.BoundedSemaphore(max(2, os.cpu_count() or 2))


@dataclass(frozen=True, slots=True)
class Limits:
    """`cpu_seconds` start after the imports. Unlike time on the clock, they do not run out because others are busy."""

    cpu_seconds: float
    memory_bytes: int
    wall_seconds: float = 30


class Stopped(Exception):
    """The file made the function run into a limit, raise or crash."""

    def __init__(self, cause: Literal["time", "memory", "crash"]) -> None:
        super().__init__(cause)
        self.cause = cause


def run_sandboxed(function: str, data: bytes, *arguments: str, limits: Limits) -> list[bytes]:
    """Calls `module:function` with the data and the arguments. It returns a sequence of bytes, and so does this.

    Raises `Stopped` if the file is to blame, and `Unavailable` if the machine is too busy.
    """
    path = json.dumps([os.path.abspath(entry) for entry in sys.path])  # noqa: PTH100
    command = [sys.executable, "-I", "-S", "-c", _START, path, str(limits.cpu_seconds), str(limits.memory_bytes)]
    if not _turns.acquire(timeout=limits.wall_seconds):
        raise Unavailable
    try:
        done = subprocess.run(
            [*command, function, *arguments],
            input=data,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={name: os.environ[name] for name in ("LD_LIBRARY_PATH", "SYSTEMROOT") if name in os.environ},
            timeout=limits.wall_seconds,
            check=False,
        )
    except (subprocess.TimeoutExpired, OSError):
        raise Unavailable from None
    finally:
        _turns.release()
    if not done.stdout.startswith(_STARTED):
        raise RuntimeError(f"{function} could not be started in a process of its own (status {done.returncode}).")
    if done.returncode == _OUT_OF_MEMORY:
        raise Stopped("memory")
    if sys.platform != "win32" and done.returncode == -signal.SIGPROF:
        raise Stopped("time")
    if done.returncode:
        raise Stopped("crash")
    return _parts(done.stdout)


def _parts(output: bytes) -> list[bytes]:
    stream = io.BytesIO(output)
    stream.seek(len(_STARTED))
    parts = []
    while size := stream.read(8):
        parts.append(stream.read(min(int.from_bytes(size), len(output))))
    return parts


def serve() -> None:
    """The other process's side."""
    cpu_seconds, memory_bytes, target, *arguments = sys.argv[2:]
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Or a library's print would become part of the answer.
    module, _, name = target.partition(":")
    function = getattr(importlib.import_module(module), name)
    data = sys.stdin.buffer.read()
    _confine(float(cpu_seconds), int(memory_bytes))
    answer.write(_STARTED)
    answer.flush()
    try:
        parts: Sequence[bytes] = function(data, *arguments)
    except MemoryError:
        os._exit(_OUT_OF_MEMORY)
    for part in parts:
        answer.write(len(part).to_bytes(8))
        answer.write(part)
    answer.flush()
    os._exit(0)  # Freeing a large structure object by object would count against the time.


def _confine(cpu_seconds: float, memory_bytes: int) -> None:
    sys.dont_write_bytecode = True
    if sys.platform != "win32":
        import resource

        for kind, most in ((resource.RLIMIT_AS, memory_bytes), (resource.RLIMIT_CORE, 0), (resource.RLIMIT_FSIZE, 0)):
            # Refused where a lower limit is already in force, and by macOS for the address space.
            with suppress(ValueError):
                resource.setrlimit(kind, (most, most))
        # The signal's default action ends the process even inside native code, where no Python handler would run.
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    sys.addaudithook(_forbid)


def _forbid(event: str, _: tuple[object, ...]) -> None:
    if event.startswith(_FORBIDDEN):
        raise PermissionError(event)
