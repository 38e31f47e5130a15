"""Who runs PostgreSQL's programs. They refuse to run as root, so root borrows an existing user."""

import os
import pwd
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.dev.postgres.errors import PostgresError

_DESCRIPTORS = Path("/proc/self/fd")


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    gid: int


@dataclass(frozen=True)
class Route:
    """A path by which a child process reaches a file, provided that it inherits `descriptor`."""

    path: str
    descriptor: int


def borrowed_account() -> Account | None:
    """The user to switch to, or None where the caller can run the server itself."""
    if os.geteuid() != 0:
        return None
    for name in ("postgres", "nobody", "daemon"):
        with suppress(KeyError):
            entry = pwd.getpwnam(name)
            if entry.pw_uid != 0:
                return Account(name, entry.pw_uid, entry.pw_gid)
    raise PostgresError(
        "PostgreSQL refuses to run as root, and there is no user `postgres`, `nobody` or `daemon` to run it as. "
        "Run this as an ordinary user, or set ATTESTARY_DATABASE_URL to a server of your own."
    )


def process_options(account: Account | None) -> dict[str, Any]:
    # PGPORT, PGDATA or a locale that is not installed would otherwise change or stop the server.
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    options = {"env": {**kept, "LC_ALL": "C", "TZ": "UTC"}, "cwd": "/", "stdin": subprocess.DEVNULL}
    if account is None:
        return options
    return {**options, "user": account.uid, "group": account.gid, "extra_groups": []}


def run_as(
    account: Account | None, command: Sequence[str | Path], routes: Sequence[Route] = ()
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        capture_output=True,
        text=True,
        errors="replace",
        pass_fds=[route.descriptor for route in routes],
        **process_options(account),
    )


def hand_over(path: Path, account: Account | None) -> None:
    """Give a file or a tree to the account, following no link."""
    if account is None or path.lstat().st_uid == account.uid:
        return
    if path.is_dir():
        # The top goes last, so that an interrupted hand-over is taken up again.
        for _, folders, files, parent in os.fwalk(path):
            for name in folders + files:
                os.chown(name, account.uid, account.gid, dir_fd=parent, follow_symlinks=False)
    os.chown(path, account.uid, account.gid, follow_symlinks=False)


@contextmanager
def route_to(path: Path, account: Account | None) -> Iterator[Route]:
    """Let a child reach one path, even below folders that are closed to it, without opening those folders."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        if _DESCRIPTORS.is_dir():
            # This name is also short, and PostgreSQL cuts paths at 1024 bytes.
            yield Route(str(_DESCRIPTORS / str(descriptor)), descriptor)
        elif account is None or run_as(account, ["test", "-r", path]).returncode == 0:
            yield Route(str(path), descriptor)
        else:
            raise PostgresError(
                f"PostgreSQL refuses to run as root, and the user `{account.name}` cannot enter the folders above "
                f"{path}. Choose a data folder that this user can reach, or run this as an ordinary user."
            )
    finally:
        os.close(descriptor)
