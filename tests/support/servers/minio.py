"""A real S3 server on loopback: the `minio` fixture."""

import fcntl
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest
from obstore.store import S3Store

from app.attachments.blobs import Bucket
from app.dev import postgres
from app.dev.postgres.errors import last_lines
from app.dev.postgres.places import cache_dir, lock_file
from tests.support.servers.missing import missing_server

_START_SECONDS = 90
_DOWNLOAD_SECONDS = 280


def find_minio():
    """The one on PATH, else conda-forge's, fetched once."""
    if on_path := shutil.which("minio"):
        return on_path
    prefix = cache_dir() / "minio"
    with lock_file(cache_dir() / "minio.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            command = [sys.executable, "-P", Path(postgres.__file__).with_name("conda.py"), "minio-server", prefix]
            try:
                subprocess.run(command, check=True, capture_output=True, text=True, timeout=_DOWNLOAD_SECONDS)
            except subprocess.SubprocessError as error:
                missing_server("MinIO", f"fetching it from conda-forge failed: {last_lines(str(error.stderr))}")
            (prefix / ".complete").touch()
    return prefix / "bin" / "minio"


class Minio:
    def __init__(self, folder):
        self._program, self._folder, self._process = find_minio(), folder, None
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
