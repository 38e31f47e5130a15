"""Finding PostgreSQL's programs: installed ones first, else a download."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from app.dev.postgres.account import Account, run_as
from app.dev.postgres.errors import BinariesUnavailable, PostgresError, last_lines
from app.dev.postgres.places import cache_dir, lock_file

OLDEST_MAJOR = 15
DOWNLOADED_MAJOR = 18
_DOWNLOAD_SECONDS = 900
# Debian, Red Hat, Homebrew and Postgres.app all keep the server's programs off PATH.
_INSTALL_PATTERNS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/local/pgsql/bin",
    "usr/local/opt/postgresql@*/bin",
    "opt/homebrew/opt/postgresql@*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def requested_major(major: int | None) -> int | None:
    if major is None:
        text = os.environ.get("ATTESTARY_POSTGRES_MAJOR", "").strip()
        if not text:
            return None
        if not re.fullmatch(r"[0-9]{1,3}", text):
            raise PostgresError(f"ATTESTARY_POSTGRES_MAJOR is {text!r}. Set it to a major version such as 18.")
        major = int(text)
    if major < OLDEST_MAJOR:
        raise PostgresError(f"PostgreSQL {major} is too old. Choose {OLDEST_MAJOR} or newer.")
    return major


def find_binaries(major: int | None, account: Account | None) -> Path:
    """The `bin` folder of that major version, or of the newest one installed."""
    installed = {found: folder for folder in _installed_folders() if (found := _major_in(folder, account))}
    major = major or max((found for found in installed if found >= OLDEST_MAJOR), default=DOWNLOADED_MAJOR)
    if major in installed:
        return installed[major]
    folder = download(major, cache_dir())
    if _major_in(folder, account) != major:
        who = f"the user `{account.name}`" if account else "this user"
        raise BinariesUnavailable(
            f"The PostgreSQL in {folder.parent} does not run as {who}. Delete that folder to download it again, "
            f"or install PostgreSQL {major} with the system's package manager."
        )
    return folder


def _installed_folders() -> Iterator[Path]:
    for pattern in _INSTALL_PATTERNS:
        yield from Path("/").glob(pattern)
    if on_path := shutil.which("postgres"):
        yield Path(on_path).resolve().parent


def _major_in(folder: Path, account: Account | None) -> int | None:
    """Asked as the server's user, so an install that only root can reach counts as absent."""
    try:
        if not (folder / "initdb").is_file():
            return None
        answer = run_as(account, [folder / "postgres", "--version"]).stdout
    except OSError:
        return None
    version = re.search(r"\(PostgreSQL\) (\d+)", answer)
    return int(version[1]) if version else None


def download(major: int, cache: Path) -> Path:
    # Conda writes the prefix into the programs, so the folder cannot be built elsewhere and renamed.
    prefix = cache / f"postgresql-{major}"
    complete = prefix / ".complete"
    with lock_file(cache / f"postgresql-{major}.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            _fetch(major, prefix, lock)
            complete.touch()
    return prefix / "bin"


def _fetch(major: int, prefix: Path, lock: int) -> None:
    sys.stderr.write(f"Downloading PostgreSQL {major} from conda-forge into {prefix} (once).\n")
    # A process of its own has its own umask and event loop. It inherits the lock in case it outlives this one.
    command = [sys.executable, "-P", str(Path(__file__).with_name("conda.py")), f"postgresql {major}.*", str(prefix)]
    try:
        subprocess.run(
            command, check=True, capture_output=True, umask=0o022, pass_fds=[lock], timeout=_DOWNLOAD_SECONDS
        )
    except subprocess.SubprocessError as error:
        cause = f"No result after {_DOWNLOAD_SECONDS} seconds."
        if isinstance(error, subprocess.CalledProcessError):
            cause = error.stderr.decode(errors="replace")
        raise BinariesUnavailable(
            f"PostgreSQL {major} is not installed, and downloading it from conda-forge failed:\n{last_lines(cause)}\n"
            "Check the network, install it with the system's package manager, "
            "or set ATTESTARY_DATABASE_URL to a server of your own."
        ) from error
