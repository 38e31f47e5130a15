"""A peer as a contender."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import psycopg

from benchmarks.client import Api
from benchmarks.contest import LEAD_IN, Contender, Turn, documents_for, expect, quieten, timed, wait_until
from benchmarks.load import CLIENTS, closed_loop, connected
from benchmarks.production import Production, Service
from benchmarks.tenant import APPROVERS, invoice
from tests.support.key_server import Key, new_key


class Peer(Contender):
    """`approved` is SQL that counts the documents that are through. A turn lasts until it counts them all."""

    def __init__(self, title: str, stage: Production, database: str, services: list[Service], approved: str) -> None:
        super().__init__(title)
        self._stage, self._database, self._services, self._approved = stage, database, services, approved
        self._tokens = {subject: stage.token(subject) for subject in ("erp", *APPROVERS)}
        self._documents = 0

    def play(self, seconds: float, rate: float) -> Turn:
        numbers = range(self._documents, self._documents + LEAD_IN + documents_for(seconds, rate))
        parts = {"app": [service.pid for service in self._services], "database": [self._stage.postgres_pid]}
        with self._connected() as clients, psycopg.connect(self._database, autocommit=True) as connection:
            paths = closed_loop(clients, numbers, self._submit)
            connection.execute("vacuum analyze")
            self._approve(clients, paths[:LEAD_IN], connection)
            quieten(parts["app"])
            with timed((len(paths) - LEAD_IN) * len(APPROVERS), parts) as turn:
                self._approve(clients, paths[LEAD_IN:], connection)
        quieten(parts["app"])
        return turn

    def check(self) -> None:
        """Also that it does check tokens and approvers, since one that did not would have less to do."""
        signer = self._stage.keys.keys[-1]
        wrongly_signed = self._stage.keys.mint(APPROVERS[0], key=Key(signer.kid, signer.algorithm, new_key().private))
        with self._connected() as (api, *_), psycopg.connect(self._database, autocommit=True) as connection:
            path = self._submit(api, self._documents)
            out_of_turn = self._tokens[APPROVERS[-1]]
            for who, token, status in (("another key", wrongly_signed, 401), ("another approver", out_of_turn, 403)):
                headers = {"Authorization": f"Bearer {token}"}
                expect(f"{self.title}'s answer to {who}", api.exchange("POST", path, headers)[0], status)
            self._approve([api], [path], connection)

    def _approve(self, clients: list[Api], paths: list[str], connection: psycopg.Connection) -> None:
        self._documents += len(closed_loop(clients, paths, self._approve_all))
        wait_until(
            lambda: connection.execute(self._approved).fetchone() == (self._documents,),
            f"{self.title} holds {self._documents} approved documents",
        )

    def _submit(self, api: Api, number: int) -> str:
        return api.call(self._tokens["erp"], "POST", "/documents", invoice(number))["next"]

    def _approve_all(self, api: Api, path: str) -> None:
        for approver in APPROVERS:
            path = api.call(self._tokens[approver], "POST", path)["next"]

    @contextmanager
    def _connected(self) -> Iterator[list[Api]]:
        share = math.ceil(CLIENTS / len(self._services))
        with ExitStack() as stack:
            each = [stack.enter_context(connected(service, share)) for service in self._services]
            yield [api for row in zip(*each, strict=True) for api in row][:CLIENTS]
