"""Where data and downloads are kept, and the locks on them."""

import fcntl
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.dev.postgres.errors import PostgresError


def default_data_dir() -> Path:
    """The folder that keeps development data between runs. It is created if need be."""
    return _default_folder("data", Path("/var/lib/attestary-dev"), "XDG_DATA_HOME", ".local/share")


def cache_dir() -> Path:
    """The folder for downloads. It is created if need be."""
    return _default_folder("cache", Path("/var/cache/attestary"), "XDG_CACHE_HOME", ".cache")


@contextmanager
def scratch_dir() -> Iterator[Path]:
    """A data folder that is deleted on leaving."""
    with tempfile.TemporaryDirectory(prefix="attestary-") as name:
        if os.geteuid() == 0:
            Path(name).chmod(0o711)
        yield Path(name)


def _default_folder(kind: str, for_root: Path, variable: str, under_home: str) -> Path:
    if os.geteuid() == 0:
        # Root's home is closed to the user who runs the server, and only root can create a folder here.
        preferred, mode = for_root, 0o711
    else:
        base = Path(os.environ.get(variable) or Path(os.environ.get("HOME") or "/nonexistent") / under_home)
        preferred, mode = base.absolute() / "attestary", 0o700
    with suppress(OSError):
        preferred.parent.mkdir(parents=True, exist_ok=True)
        return own_folder(preferred.resolve(), mode)
    # Service accounts and containers often have no home to write in.
    fallback = Path(tempfile.gettempdir()) / f"attestary-{kind}-{os.geteuid()}"
    try:
        return own_folder(fallback, mode)
    except OSError as error:
        raise PostgresError(
            f"Neither {preferred} nor {fallback} can be created ({error.strerror}). Set TMPDIR to a writable folder."
        ) from error


def own_folder(path: Path, mode: int) -> Path:
    """Create a folder, or accept an existing one only if no other user can have put anything in it."""
    with suppress(FileExistsError):
        path.mkdir(mode)
        path.chmod(mode)  # The umask may have taken bits away.
    found = path.lstat()
    if not stat.S_ISDIR(found.st_mode):
        raise PostgresError(f"{path} is a file or a link, and a folder is needed there. Move it away.")
    if found.st_uid != os.geteuid():
        raise PostgresError(f"{path} belongs to another user (uid {found.st_uid}). Run as that user, or move it away.")
    if found.st_mode & stat.S_IWOTH:
        raise PostgresError(f"Every user can write in {path}. Check what it holds, then run `chmod o-w` on it.")
    return path


@contextmanager
def lock_file(path: Path) -> Iterator[int]:
    """A descriptor to lock. The lock lasts until every process that inherited the descriptor has ended."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
