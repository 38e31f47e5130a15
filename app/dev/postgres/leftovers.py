"""Clearing up after a process that was killed while its server ran."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from app.dev.postgres.errors import PostgresError
from app.dev.postgres.places import try_lock

_PATIENCE_SECONDS = 60


def pid_file_lines(cluster: Path) -> list[str]:
    try:
        return [line.strip() for line in (cluster / "postmaster.pid").read_text(errors="replace").splitlines()]
    except FileNotFoundError:
        return []


def take_over(cluster: Path, name: str, server_lock: int) -> None:
    """Take `server_lock`, which every process of an earlier server holds for as long as it lives."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not try_lock(server_lock):
        pid = _recorded_pid(cluster)
        if pid and f"cluster_name={name}" in _command_line(pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGINT)
        if time.monotonic() > deadline:
            raise PostgresError(
                f"An earlier PostgreSQL still uses {cluster} after {_PATIENCE_SECONDS} seconds. "
                f"End the processes that have {name} in their command line, and try again."
            )
        time.sleep(0.05)

    pid = _recorded_pid(cluster)
    if pid and _may_serve(pid, cluster):
        raise PostgresError(
            f"A PostgreSQL that was started some other way (process {pid}) seems to use {cluster}. "
            "Stop it. If it serves another folder, delete postmaster.pid in this one."
        )
    # PostgreSQL would take a zombie, or any process that has since got the same id, for a running server.
    (cluster / "postmaster.pid").unlink(missing_ok=True)


def _recorded_pid(cluster: Path) -> int | None:
    lines = pid_file_lines(cluster)
    return int(lines[0]) if lines and lines[0].isdecimal() else None


def _may_serve(pid: int, cluster: Path) -> bool:
    program = _command_line(pid).partition(" -")[0].strip()
    if Path(program).name not in ("postgres", "postmaster"):
        return False
    try:
        return Path(f"/proc/{pid}/cwd").samefile(cluster)
    except OSError:
        return True  # Two servers on one folder would ruin it, so doubt counts as yes.


def _command_line(pid: int) -> str:
    if not Path("/proc/self").exists():
        return subprocess.run(["ps", "-ww", "-o", "command=", "-p", str(pid)], capture_output=True, text=True).stdout
    try:
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " ")
    except OSError:
        return ""
