"""A deployment as in production, on loopback: PostgreSQL with fsync on, `serve`, `worker`, and an issuer's keys."""

import json
import os
import platform
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import psycopg
from psycopg.conninfo import make_conninfo

from app.dev.folder import Secrets
from app.dev.logins import Logins, prepare_database
from app.dev.postgres import Server, embedded_postgres, scratch_dir
from app.dev.postgres.cluster import cluster_in
from app.dev.postgres.leftovers import pid_file_lines
from app.kernel.actor import Scope
from tests.support.key_server import AUDIENCE, KeyServer

_START_SECONDS, _STOP_SECONDS = 180, 40
MASTER_KEY = secrets.token_hex(32)


@dataclass(frozen=True)
class Service:
    """An HTTP server. `pid` is the first of its processes, and `processes` counts those that take connections."""

    port: int
    pid: int
    processes: int


@dataclass(frozen=True)
class Production:
    folder: Path
    postgres: Server
    logins: Logins
    keys: KeyServer

    @property
    def postgres_pid(self) -> int:
        return int(pid_file_lines(cluster_in(self.folder / "postgres"))[0])

    def token(self, subject: str) -> str:
        return self.keys.mint(subject, scope=" ".join(Scope))

    def sql(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        """As the superuser."""
        with psycopg.connect(self.postgres.url, autocommit=True) as connection:
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def new_database(self, name: str) -> str:
        """The superuser's way into an empty database on the same server."""
        self.sql(f"create database {name}")
        return make_conninfo(self.postgres.url, dbname=name)

    def beside(self, name: str) -> "Production":
        """Another deployment on the same server, with a database of its own."""
        url = self.new_database(name)
        return replace(self, postgres=replace(self.postgres, url=url), logins=prepare_database(url, Secrets()))

    def describe(self) -> str:
        names = ("server_version", "fsync", "synchronous_commit")
        version, fsync, commit = (self.sql(f"show {name}")[0][0] for name in names)
        return (
            f"{os.cpu_count()} CPUs, load {os.getloadavg()[0]:.1f}; Python {platform.python_version()}; "
            f"PostgreSQL {version.split()[0]}, fsync {fsync}, synchronous_commit {commit}"
        )

    @contextmanager
    def serve(self, processes: int, database_url: str | None = None, **settings: str) -> Iterator[Service]:
        """The rate limit is off unless `settings` say otherwise, since three people make all the requests."""
        settings = {"database_url": database_url or self.logins.app, "rate_limit_per_second": "0"} | settings
        arguments = ("serve", "--port", "0", "--workers", str(processes))
        # A process that is still starting accepts no connection, so all are waited for.
        with self._attestary(arguments, settings, '"api_started"', processes) as (pid, log):
            address = next(json.loads(line)["address"] for line in log.splitlines() if '"api_listening"' in line)
            yield Service(int(address.rpartition(":")[2]), pid, processes)

    @contextmanager
    def work(self, kafka: str | None, processes: int = 1, **settings: str) -> Iterator[list[int]]:
        """The ids of running workers. `kafka` is a broker's address, such as that of `kafka_broker()`."""
        settings = {"database_url": self.logins.worker} | settings
        if kafka:
            settings["kafka_bootstrap_servers"] = kafka
        with ExitStack() as stack:
            workers = (self._attestary(["worker"], settings, '"workers_started"') for _ in range(processes))
            yield [stack.enter_context(worker)[0] for worker in workers]

    @contextmanager
    def _attestary(
        self, arguments: Sequence[str], settings: dict[str, str], ready: str, times: int = 1
    ) -> Iterator[tuple[int, str]]:
        usual = {
            "issuers": json.dumps([{"issuer": self.keys.url, "audience": AUDIENCE}]),
            "platform_issuer": self.keys.url,
            "secret_key": secrets.token_hex(),
            "master_keys": MASTER_KEY,
            "storage_dir": str(self.folder),
            "scanner": "none",
            "files_origin": "https://files.example",
        }
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ATTESTARY_")}
        environment |= {f"ATTESTARY_{name.upper()}": value for name, value in (usual | settings).items()}
        command = [str(Path(sys.executable).with_name("attestary")), *arguments]
        with started(command, environment, self.folder / f"{arguments[0]}-{uuid4()}.log", ready, times) as running:
            yield running


@contextmanager
def started(
    command: Sequence[str], environment: dict[str, str], log: Path, ready: str, times: int = 1
) -> Iterator[tuple[int, str]]:
    """A process's id and its output so far, once it has written `ready` so many times."""
    with log.open("wb") as output:
        process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + _START_SECONDS
        while (text := log.read_text(errors="replace")).count(ready) < times:
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{Path(command[0]).name} did not start:\n{text[-4000:]}")
            time.sleep(0.1)
        yield process.pid, text
    finally:
        process.terminate()
        try:
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def production() -> Iterator[Production]:
    with scratch_dir() as folder, embedded_postgres(folder, durable=True) as postgres, KeyServer() as keys:
        yield Production(folder, postgres, prepare_database(postgres.url, Secrets()), keys)
