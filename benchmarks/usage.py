"""What processes use, from Linux's /proc."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_GONE = (FileNotFoundError, ProcessLookupError)


def tree(pid: int) -> Iterator[int]:
    """The process and its living descendants."""
    yield pid
    children: list[str] = []
    with suppress(*_GONE):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(*_GONE):
                children += (thread / "children").read_text().split()
    for child in children:
        yield from tree(int(child))


def cpu_seconds(*roots: int) -> float:
    """Used so far by these processes and their descendants. One that has ended is counted in its parent's figure."""
    while True:
        ticks, pids = 0, {each for root in roots for each in tree(root)}
        for pid in pids:
            with suppress(*_GONE):
                ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
        # One that ended meanwhile may have been counted twice, or not at all.
        if pids <= {each for root in roots for each in tree(root)}:
            return ticks / os.sysconf("SC_CLK_TCK")


def resident_megabytes(pid: int, *, peak: bool = False) -> float:
    """Of one process, in millions of bytes."""
    return _megabytes(pid, "VmHWM" if peak else "VmRSS")


def allocated_megabytes(pid: int) -> float:
    """Without the pages of mapped files, which the kernel may take back at any time and so hide a leak."""
    return _megabytes(pid, "RssAnon") + _megabytes(pid, "VmSwap")


def _megabytes(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def accepted_by(root: int, port: int, client_port: int) -> int | None:
    """Which process under `root` holds the server's end of a loopback connection, if one has accepted it yet."""
    tables = (table for table in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")) if table.exists())
    rows = (line.split() for table in tables for line in table.read_text().splitlines()[1:])
    ends = (f":{port:04X}", f":{client_port:04X}")
    sockets = {f"socket:[{row[9]}]" for row in rows if (row[1][-5:], row[2][-5:]) == ends}
    for pid in tree(root):
        with suppress(*_GONE):
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(*_GONE):
                    if str(descriptor.readlink()) in sockets:
                        return pid
    return None
