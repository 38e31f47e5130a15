"""Finding a server's program."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

from app.dev import postgres
from app.dev.postgres.errors import last_lines
from app.dev.postgres.places import cache_dir, lock_file
from tests.support.servers.missing import missing_server

_DOWNLOAD_SECONDS = 280


def find_program(title, program, package):
    """The one on PATH, else that of a package of conda-forge, fetched once."""
    if on_path := shutil.which(program):
        return on_path
    prefix = cache_dir() / program
    with lock_file(cache_dir() / f"{program}.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            command = [sys.executable, "-P", Path(postgres.__file__).with_name("conda.py"), package, prefix]
            try:
                subprocess.run(command, check=True, capture_output=True, text=True, timeout=_DOWNLOAD_SECONDS)
            except subprocess.SubprocessError as error:
                missing_server(title, f"fetching it from conda-forge failed: {last_lines(str(error.stderr))}")
            (prefix / ".complete").touch()
    return prefix / "bin" / program
