"""A real S3 server on loopback: the `minio` fixture."""

import os
import secrets
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest
from obstore.store import S3Store

from app.attachments.objects import Bucket
from app.dev.postgres.errors import last_lines
from tests.support.servers.programs import find_program

_START_SECONDS = 90


class Minio:
    def __init__(self, folder):
        self._program, self._folder, self._process = find_program("MinIO", "minio", "minio-server"), folder, None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._address = f"127.0.0.1:{free.getsockname()[1]}"
        self.bucket = Bucket(f"http://{self._address}", "files", "us-east-1", "attestary", secrets.token_hex(16))
        # To a server with one drive, a folder is a bucket.
        (folder / "data" / self.bucket.name).mkdir(parents=True)
        self.objects = S3Store(
            self.bucket.name,
            endpoint=self.bucket.endpoint,
            region=self.bucket.region,
            access_key_id=self.bucket.access_key_id,
            secret_access_key=self.bucket.secret_access_key,
            client_options={"allow_http": True},
        )

    def keys(self, tenant_id):
        return [found["path"] for found in self.objects.list(tenant_id).collect()]

    def start(self):
        """Start with the same port and data, unless it is running."""
        if self._process and self._process.poll() is None:
            return
        environment = {
            "PATH": os.environ.get("PATH", ""),
            "HOME": str(self._folder),
            "MINIO_ROOT_USER": self.bucket.access_key_id,
            "MINIO_ROOT_PASSWORD": self.bucket.secret_access_key,
            **dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off"),
            # Otherwise it refuses a drive that it shares with the system.
            "MINIO_CI_CD": "on",
        }
        log, command = self._folder / "minio.log", [self._program, "server", "--address", self._address]
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [*command, self._folder / "data"],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + _START_SECONDS
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"MinIO did not start:\n{last_lines(log.read_text(), 30)}")
            time.sleep(0.05)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def _answers(self):
        with suppress(httpx2.HTTPError):
            return httpx2.get(f"{self.bucket.endpoint}/minio/health/cluster", trust_env=False).is_success


@pytest.fixture(scope="session")
def shared_minio():
    with tempfile.TemporaryDirectory(prefix="attestary-minio-") as folder:
        server = Minio(Path(folder))
        try:
            yield server
        finally:
            server.kill()


@pytest.fixture
def minio(shared_minio):
    """Running, whatever the last test did to it."""
    shared_minio.start()
    return shared_minio
