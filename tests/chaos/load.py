"""Clients that take invoices from draft to release, and send each command again, with its key, until it is answered."""

import itertools
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from threading import Event, Lock
from uuid import uuid4

from app.client import Client, Problem, Unreachable
from tests.support.paying import IBAN, transfer
from tests.support.policies import invoice_of

GIVE_UP_SECONDS = 180


class Load:
    def __init__(self, site, slug):
        self._site, self._slug, self._lock = site, slug, Lock()
        self.stopping = Event()
        # By table, the ids that an answer has told of.
        self.acknowledged = defaultdict(list)
        self.counts = Counter()
        self.longest_wait = 0.0

    @property
    def finished(self):
        return len(self.acknowledged["payment_releases"])

    @property
    def failed_tries(self):
        with self._lock:
            return sum(count for name, count in self.counts.items() if name.startswith("tries"))

    def run_client(self):
        with ExitStack() as stack:
            clients = {
                ref: [
                    stack.enter_context(Client(url, self._slug, self._site.token(ref), attempts=1, timeout=30))
                    for url in self._site.urls
                ]
                for ref in ("erp", "anna", "bo", "fia")
            }
            while not self.stopping.is_set():
                self._one_invoice(clients)

    def _one_invoice(self, clients):
        def command(table, member, who, path, body=None, **options):
            answer = self._until_answered(clients[who], "POST", path, body, **options)
            self.acknowledged[table].append(answer[member])
            return answer

        draft = command(
            "documents", "documentId", "erp", "/documents", invoice_of("18750.00 SEK", payeeAccounts=[IBAN])
        )
        path, file = f"/documents/{draft['documentId']}", uuid4().hex.encode() * 100
        command("attachments", "attachmentId", "erp", f"{path}/attachments", file=file, params={"filename": "a.txt"})
        etag = self._until_answered(clients["erp"], "GET", path)["etag"]
        version = {"documentVersionId": draft["draftVersionId"]}
        moved = command("workflow_instances", "workflowId", "erp", f"{path}/submit", version, etag=etag)
        tasks = self._until_answered(clients["erp"], "GET", f"/workflows/{moved['workflowId']}")["tasks"]
        for who in ("anna", "bo", "fia"):
            (task_id,) = (task["taskId"] for task in tasks if task["memberRef"] == who)
            moved = command(
                "workflow_decisions", "decisionId", who, f"/tasks/{task_id}/approve", {}, etag=moved["etag"]
            )
        command("payment_releases", "releaseId", "erp", f"{path}/releases", transfer("18750.00 SEK", paymentRef="1"))

    def _until_answered(self, clients, method, path, body=None, **options):
        """Any refusal but 503 ends the run: a command that was done twice would meet one."""
        key, started = uuid4(), time.monotonic()
        turns = itertools.cycle(clients if key.int % 2 else clients[::-1])
        while True:
            try:
                answer = next(turns).request(method, path, body, key=str(key), **options)
            except (Unreachable, Problem) as error:
                if getattr(error, "status", 503) != 503 or time.monotonic() > started + GIVE_UP_SECONDS:
                    raise
                with self._lock:
                    self.counts[f"tries that met {getattr(error, 'code', 'no answer')}"] += 1
                time.sleep(0.1)
            else:
                with self._lock:
                    self.counts["commands acknowledged"] += method == "POST"
                    self.counts["of those, as a replay"] += answer.replayed
                    self.longest_wait = max(self.longest_wait, time.monotonic() - started)
                return answer.json()
