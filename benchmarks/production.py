"""A deployment as in production, on loopback: PostgreSQL with fsync on, `attestary serve`, and an issuer's keys."""

import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from uuid import uuid4

from app.dev.folder import Secrets
from app.dev.logins import Logins, prepare_database
from app.dev.postgres import Server, embedded_postgres, scratch_dir
from app.kernel.actor import Scope
from tests.support.key_server import AUDIENCE, KeyServer

_START_SECONDS = 120
MASTER_KEY = secrets.token_hex(32)


class Api:
    """One kept-alive connection. `http.client`, because a heavier client would take its CPU from the server."""

    def __init__(self, port: int) -> None:
        self._connection = HTTPConnection("127.0.0.1", port, timeout=60)

    def close(self) -> None:
        self._connection.close()

    def call(self, token: str, method: str, path: str, body: object = None, etag: str | None = None) -> Any:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        headers |= {"Idempotency-Key": str(uuid4())} | ({"If-Match": etag} if etag else {})
        self._connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        response = self._connection.getresponse()
        answer = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path} gave {response.status}: {answer.decode()}")
        return json.loads(answer)


@dataclass(frozen=True)
class Production:
    folder: Path
    postgres: Server
    logins: Logins
    keys: KeyServer

    def token(self, subject: str) -> str:
        return self.keys.mint(subject, scope=" ".join(Scope))

    @contextmanager
    def serve(self, processes: int, database_url: str | None = None) -> Iterator[int]:
        """The port. Only the rate limit differs from the defaults, since three people make all the requests."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ATTESTARY_")} | {
            "ATTESTARY_DATABASE_URL": database_url or self.logins.app,
            "ATTESTARY_ISSUERS": json.dumps([{"issuer": self.keys.url, "audience": AUDIENCE}]),
            "ATTESTARY_PLATFORM_ISSUER": self.keys.url,
            "ATTESTARY_SECRET_KEY": secrets.token_hex(),
            "ATTESTARY_MASTER_KEYS": MASTER_KEY,
            "ATTESTARY_STORAGE_DIR": str(self.folder),
            "ATTESTARY_SCANNER": "none",
            "ATTESTARY_FILES_ORIGIN": "https://files.example",
            "ATTESTARY_RATE_LIMIT_PER_SECOND": "0",
        }
        command = [Path(sys.executable).with_name("attestary"), "serve", "--port", "0", "--workers", str(processes)]
        log = self.folder / f"serve-{uuid4()}.log"
        with log.open("wb") as output, subprocess.Popen(command, env=environment, stderr=output) as process:
            try:
                yield _port_once_started(process, log, processes)
            finally:
                process.terminate()


def _port_once_started(process: subprocess.Popen[bytes], log: Path, processes: int) -> int:
    # A process that is still starting accepts no connection, and would sit idle through the whole run.
    deadline = time.monotonic() + _START_SECONDS
    while (text := log.read_text()).count('"api_started"') < processes:
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"attestary serve did not start:\n{text}")
        time.sleep(0.1)
    address = next(json.loads(line)["address"] for line in text.splitlines() if '"api_listening"' in line)
    return int(address.rpartition(":")[2])


@contextmanager
def production() -> Iterator[Production]:
    with scratch_dir() as folder, embedded_postgres(folder, durable=True) as postgres, KeyServer() as keys:
        yield Production(folder, postgres, prepare_database(postgres.url, Secrets()), keys)
