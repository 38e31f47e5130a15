"""A real SMTP server on loopback, which keeps what it is sent and fails on request."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx2

from app.dev.postgres.errors import last_lines
from app.notifications.channels.smtp import Smtp
from tests.support.servers.programs import find_program

_START_SECONDS = 90
_NO_FAULTS = {stage: {"ErrorCode": 451, "Probability": 0} for stage in ("Sender", "Recipient", "Authentication")}


class Mailpit:
    def __init__(self, port, api):
        self.port, self._api = port, api

    def smtp(self, **settings):
        usual = {"host": "127.0.0.1", "mail_from": "Approvals <approvals@acme.example>", "security": "none"}
        return Smtp(port=self.port, **usual | settings)

    def take(self):
        """What has arrived since the last call, oldest first, as Mailpit has parsed it. `Raw` is its source."""
        listed = self._get("/messages?limit=500").json()["messages"]
        found = [
            self._get(f"/message/{each['ID']}").json() | {"Raw": self._get(f"/message/{each['ID']}/raw").text}
            for each in reversed(listed)
        ]
        if found:
            self._api.request("DELETE", "/messages", json={"IDs": [each["ID"] for each in found]}).raise_for_status()
        return found

    @contextmanager
    def answering(self, status, stage="Recipient"):
        self._api.put("/chaos", json=_NO_FAULTS | {stage: {"ErrorCode": status, "Probability": 100}}).raise_for_status()
        try:
            yield
        finally:
            self._api.put("/chaos", json=_NO_FAULTS).raise_for_status()

    def answers(self):
        with suppress(httpx2.HTTPError, OSError), socket.create_connection(("127.0.0.1", self.port)):
            return self._api.get("/messages").is_success

    def _get(self, path):
        return self._api.get(path).raise_for_status()


@contextmanager
def running_mailpit(folder, *options):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        smtp, http = one.getsockname()[1], other.getsockname()[1]
    command = [
        find_program("Mailpit", "mailpit", "mailpit"),
        "--smtp",
        f"127.0.0.1:{smtp}",
        "--listen",
        f"127.0.0.1:{http}",
    ]
    command += ["--database", folder / "mail.db", "--disable-version-check", "--smtp-disable-rdns", "--enable-chaos"]
    log = folder / "mailpit.log"
    with ExitStack() as stack:
        output, environment = stack.enter_context(log.open("wb")), {"PATH": os.environ.get("PATH", "")}
        process = stack.enter_context(
            subprocess.Popen(
                [*command, *options], env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        )
        stack.callback(process.kill)
        api = stack.enter_context(
            httpx2.Client(base_url=f"http://127.0.0.1:{http}/api/v1", timeout=60, trust_env=False)
        )
        server, deadline = Mailpit(smtp, api), time.monotonic() + _START_SECONDS
        while not server.answers():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Mailpit did not start:\n{last_lines(log.read_text(), 30)}")
            time.sleep(0.05)
        yield server
