"""A real clamd on a private socket: the `clamd` fixture, and `clamd_with()` for one with other settings."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from app.attachments.clamd import address_of
from app.dev.postgres.errors import last_lines
from tests.support.servers.missing import missing_server

# In pieces, or a scanner on a developer's machine would take this file away.
EICAR = b"-".join([rb"X5O!P%@AP[4\PZX54(P^)7CC)7}$EICAR", b"STANDARD", b"ANTIVIRUS", b"TEST", b"FILE!$H+H*"])
# As docs/integration/attachments.md asks.
SOUND = {"AlertExceedsMax": "yes", "AlertEncrypted": "yes", "StreamMaxLength": "100M", "MaxFileSize": "100M"}
_START_SECONDS = 60


class Clamd:
    def __init__(self, folder, settings):
        self._program = shutil.which("clamd", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/local/sbin")
        if self._program is None:
            missing_server("ClamAV", "clamd is not installed. On Debian, install clamav-daemon.")
        self._folder, self._process = folder, None
        self.address = str(folder / "clamd.sock")
        own = {"Foreground": "yes", "LocalSocket": self.address, "DatabaseDirectory": folder}
        own["TemporaryDirectory"] = folder
        (folder / "clamd.conf").write_text("".join(f"{name} {value}\n" for name, value in (own | settings).items()))
        self.knows()

    def knows(self, *patterns):
        """Besides EICAR, from the next start on."""
        lines = (f"Test.Signature-{n}:0:*:{pattern.hex()}\n" for n, pattern in enumerate((EICAR, *patterns)))
        (self._folder / "test.ndb").write_text("".join(lines))

    def start(self):
        if self._process and self._process.poll() is None:
            return
        log, command = self._folder / "clamd.log", [self._program, "-c", self._folder / "clamd.conf"]
        with log.open("wb") as output:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        deadline = time.monotonic() + _START_SECONDS
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"clamd did not start:\n{last_lines(log.read_text(), 30)}")
            time.sleep(0.02)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def restart(self):
        self.kill()
        self.start()

    def _answers(self):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(5)
            connection.connect(self.address)
            connection.sendall(b"zPING\0")
            return connection.recv(16).startswith(b"PONG")


@contextmanager
def clamd_with(**settings):
    with tempfile.TemporaryDirectory(prefix="attestary-clamd-") as folder:
        daemon = Clamd(Path(folder), SOUND | settings)
        try:
            daemon.start()
            yield daemon
        finally:
            daemon.kill()


@pytest.fixture(scope="session")
def clamd():
    """The address of a sound daemon that no test stops. ATTESTARY_TEST_SCANNER names one to use instead."""
    if url := os.environ.get("ATTESTARY_TEST_SCANNER"):
        yield address_of(url)
        return
    with clamd_with() as daemon:
        yield daemon.address
