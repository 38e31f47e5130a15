"""Attestary as a contender, with its workers paused or running."""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from benchmarks.backlog import catch_up
from benchmarks.client import Api
from benchmarks.contest import LEAD_IN, Contender, Turn, documents_for, expect, timed
from benchmarks.load import closed_loop, connected
from benchmarks.production import Production, Service
from benchmarks.tenant import APPROVERS, Approval, Tenant, approve_all
from tests.support.round_trips import tapped
from tests.support.servers.kafka import Broker, ExternalBroker, kafka_broker

_TOPIC = f"bench-{secrets.token_hex(6)}"


class Ours(Contender):
    """With its workers paused. Making a turn's documents is timed too, in `submissions`."""

    def __init__(self, title: str, stage: Production, service: Service) -> None:
        super().__init__(title)
        self.stage, self.service, self.tenant = stage, service, Tenant(stage, service.port)
        self.parts = {"app": [service.pid], "database": [stage.postgres_pid]}
        self.submissions: list[Turn] = []
        # What the database must hold in the end.
        self.approved = self.decisions = 0

    def play(self, seconds: float, rate: float) -> Turn:
        documents = documents_for(seconds, rate)
        with connected(self.service) as clients:
            lead_in = self.submit(clients, LEAD_IN)
            self.settle()
            with timed(documents, self.parts) as submission:
                submitted = closed_loop(clients, range(documents), lambda api, _: self.tenant.submit(api))
                self.settle()
            self.submissions.append(submission)
            routes = closed_loop(clients, submitted, self.tenant.approvals)
            self.stage.sql("vacuum analyze")
            closed_loop(clients, lead_in, approve_all)
            self.settle()
            with timed(documents * len(APPROVERS), self.parts) as turn:
                closed_loop(clients, routes, approve_all)
                self.settle()
        self.count_as_approved(LEAD_IN + documents)
        return turn

    def settle(self) -> float:
        """Waits for the workers, and gives the seconds that they were behind."""
        return 0

    def submit(self, clients: Sequence[Api], documents: int) -> list[list[Approval]]:
        return closed_loop(
            clients, range(documents), lambda api, _: self.tenant.approvals(api, self.tenant.submit(api))
        )

    def count_as_approved(self, documents: int) -> None:
        self.approved += documents
        self.decisions += documents * len(APPROVERS)

    def check(self) -> None:
        approved = "select count(*) from workflow_instances where state = 'APPROVED'"
        (found,) = self.stage.sql(f"select ({approved}), (select count(*) from workflow_decisions)")
        expect(f"{self.title}: approved documents and decisions", found, (self.approved, self.decisions))

    def round_trips(self) -> list[int]:
        """Of each of a document's approvals, on the wire between one warm process and PostgreSQL."""
        stage = self.stage
        with tapped(stage.logins.app) as wire, stage.serve(1, wire.url) as service, closing(Api(service.port)) as api:
            warm_up, route = self.submit([api], 2)
            approve_all(api, warm_up)
            trips = [wire.during(partial(approval.send, api))[1] for approval in route]
        self.count_as_approved(2)
        return trips


class OursWithWorkers(Ours):
    """A turn lasts until the workers have done all that it gave them, so work that they put off still counts."""

    def __init__(
        self, title: str, stage: Production, service: Service, workers: list[int], broker: Broker | ExternalBroker
    ) -> None:
        super().__init__(title, stage, service)
        self.parts |= {"workers": workers} | ({"broker": [broker.pid]} if isinstance(broker, Broker) else {})
        # For each turn, how far behind the workers were at its last answer.
        self.lags: list[float] = []
        self._broker, self._lag = broker, 0.0

    def play(self, seconds: float, rate: float) -> Turn:
        turn = super().play(seconds, rate)
        self.lags.append(self._lag)
        return turn

    def settle(self) -> float:
        self._lag = catch_up(self.stage)
        return self._lag

    def check(self) -> None:
        super().check()
        self.settle()
        sent = {json.loads(record.value)["eventId"] for record in self._broker.read(_TOPIC, timeout=300)}
        stored = {event for (event,) in self.stage.sql("select id::text from outbox_events")}
        expect("Events that Kafka lacks", len(stored - sent), 0)
        signed = "select sum(tree_size) from ledger_checkpoints"
        (found,) = self.stage.sql(f"select ({signed}), (select count(*) from audit_events)")
        expect("Audit entries under a signed checkpoint", *found)


@contextmanager
def paused(stage: Production, processes: int) -> Iterator[Ours]:
    with stage.serve(processes) as service:
        yield Ours("Attestary, workers paused", stage, service)


@contextmanager
def with_workers(stage: Production, processes: int) -> Iterator[OursWithWorkers]:
    """In a database of its own, where no paused turn leaves a backlog."""
    with ExitStack() as stack:
        broker, stage = stack.enter_context(kafka_broker()), stage.beside("with_workers")
        service = stack.enter_context(stage.serve(processes))
        workers = stack.enter_context(stage.work(broker.bootstrap_servers, kafka_topic=_TOPIC))
        yield OursWithWorkers("Attestary, workers running", stage, service, workers, broker)
