"""Running the `attestary` command as its users do, in processes of its own."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psycopg
from psycopg.conninfo import make_conninfo

ROOT = Path(__file__).resolve().parents[2]
ATTESTARY = Path(sys.executable).with_name("attestary")
PATIENCE_SECONDS = 180


def environment(**settings):
    """This process's, with only the given ATTESTARY_* settings: `database_url=...`."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("ATTESTARY_") or name == "ATTESTARY_POSTGRES_MAJOR"
    }
    return kept | {f"ATTESTARY_{name.upper()}": str(value) for name, value in settings.items()}


def attestary(*arguments, **settings):
    """Runs to its end, and never with a traceback."""
    with Running(*arguments, **settings) as command:
        status = command.process.wait(PATIENCE_SECONDS)
        assert "Traceback" not in command.stderr, command.stderr
        return subprocess.CompletedProcess(arguments, status, command.stdout, command.stderr)


class Running:
    """A command that is stopped on leaving, if it still runs."""

    def __init__(self, *arguments, **settings):
        self._folder = tempfile.TemporaryDirectory(prefix="attestary-output-")
        self._stdout, self._stderr = Path(self._folder.name, "stdout"), Path(self._folder.name, "stderr")
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                [ATTESTARY, *map(str, arguments)],
                env=environment(**settings),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.stop(signal.SIGKILL)
            self._folder.cleanup()

    @property
    def stdout(self):
        return self._stdout.read_text()

    @property
    def stderr(self):
        return self._stderr.read_text()

    @property
    def log(self):
        """Fails unless every finished line is JSON."""
        return [json.loads(line) for line in self.stderr.split("\n")[:-1]]

    def logged(self, event):
        return [entry for entry in self.log if entry["event"] == event]

    def until(self, condition):
        """The condition's first true value."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := condition()):
            assert self.process.poll() is None, f"It ended with {self.process.returncode}:\n{self.stderr}"
            assert time.monotonic() < deadline, f"It did not get there:\n{self.stdout}\n{self.stderr}"
            time.sleep(0.02)
        return found

    def stop(self, number=signal.SIGTERM):
        """The exit status."""
        self.process.send_signal(number)
        return self.process.wait(60)


def client(url):
    return httpx2.Client(base_url=url, timeout=60, trust_env=False)


@contextmanager
def empty_database(cluster_url):
    """A superuser's URL of a new database. Logins whose names start with the database's are dropped with it."""
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(cluster_url, autocommit=True) as cluster:
        cluster.execute(f"create database {name}")
        try:
            yield make_conninfo(cluster_url, dbname=name)
        finally:
            cluster.execute(f"drop database {name} with (force)")
            for (login,) in cluster.execute("select rolname from pg_roles where rolname ^@ %s", [name]).fetchall():
                cluster.execute(f"drop role {login}")
