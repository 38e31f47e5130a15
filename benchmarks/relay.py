"""One worker and a real Kafka: a backlog with a poisoned stream, then the delay and the cost of keeping up."""

import argparse
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from psycopg.conninfo import conninfo_to_dict

from app.wiring.signals import until_signalled
from benchmarks.client import Api
from benchmarks.figures import Verdicts, percentile
from benchmarks.load import CLIENTS, closed_loop, connected, paced
from benchmarks.options import up_to
from benchmarks.production import Production, Service, production
from benchmarks.relay_backlog import multiply
from benchmarks.relay_topic import LARGEST_BYTES, Arrivals, Topic
from benchmarks.tenant import APPROVERS, Approval, Tenant, approve_all
from benchmarks.usage import cpu_seconds, resident_megabytes
from tests.support.servers.kafka import Broker, ExternalBroker, kafka_broker

_ORIGINALS = 4 * CLIENTS
_POISONED_SEQUENCE = 3
_LONGEST_WAIT_SECONDS = 300
_BUSY = """
    select exists (select from outbox_events where position is null)
        or exists (select from audit_events where sequence_no is null)
        or exists (select from outbox_streams where due_at is not null)
"""
_STREAMS = """
    select document_id::text, array_agg(id::text order by document_event_sequence) from outbox_events
     where occurred_at >= to_timestamp(%s) group by 1
"""


@dataclass(frozen=True)
class _Worker:
    stage: Production
    pid: int
    broker_pid: int | None

    def cpu_seconds(self) -> dict[str, float]:
        """The database's share is that of the worker's own connections."""
        login = conninfo_to_dict(self.stage.logins.worker)["user"]
        backends = [pid for (pid,) in self.stage.sql("select pid from pg_stat_activity where usename = %s", login)]
        used = {"worker": cpu_seconds(self.pid), "database": cpu_seconds(*backends)}
        return used | ({"broker": cpu_seconds(self.broker_pid)} if self.broker_pid else {})

    def milliseconds_each(self, before: dict[str, float], count: int) -> str:
        each = {part: (seconds - before[part]) / count * 1000 for part, seconds in self.cpu_seconds().items()}
        return ", ".join(f"{part} {used:.3f}" for part, used in (each | {"in all": sum(each.values())}).items())

    def catch_up(self) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while self.stage.sql(_BUSY)[0][0]:
            if time.monotonic() > deadline:
                raise RuntimeError(f"The worker had not caught up after {_LONGEST_WAIT_SECONDS} s.")
            time.sleep(0.5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=up_to(2_000_000), default=200_000, help="in the backlog (200000)")
    parser.add_argument("--rate", type=up_to(1000), default=50, help="decisions a second of ordinary load (50)")
    parser.add_argument("--seconds", type=up_to(600), default=30, help="of ordinary load (30)")
    parser.add_argument("--documents", type=up_to(100_000), default=1000, help="approved at full speed (1000)")
    options = parser.parse_args()
    verdicts = Verdicts()
    with until_signalled() as stop, production() as stage, kafka_broker() as broker, stage.serve(2) as service:
        print(stage.describe(), flush=True)
        bench = _Bench(stage, service, broker)
        bench.backlog(options.events, verdicts)
        bench.keeping_up(options.rate, options.seconds, options.documents, verdicts)
    return 130 if stop.requested else 0


class _Bench:
    def __init__(self, stage: Production, service: Service, broker: Broker | ExternalBroker) -> None:
        self._stage, self._service, self._broker = stage, service, broker
        self._tenant = Tenant(stage, service.port)

    def backlog(self, events: int, verdicts: Verdicts) -> None:
        stage, topic = self._stage, Topic(self._broker.bootstrap_servers)
        with connected(self._service) as clients:
            closed_loop(clients, self._routes(clients, _ORIGINALS), approve_all)
        each = stage.sql("select count(*) from outbox_events")[0][0] / _ORIGINALS
        copies = max(1, math.ceil(events / each) - _ORIGINALS)
        poisoned = multiply(stage, copies, poisoned_sequence=_POISONED_SEQUENCE, poison_bytes=LARGEST_BYTES + 1)
        stage.sql("vacuum analyze")
        stage.sql("checkpoint")
        due = dict(stage.sql(_STREAMS, 0))
        waiting = sum(map(len, due.values()))
        due[str(poisoned)] = due[str(poisoned)][: _POISONED_SEQUENCE - 1]
        with self._working(topic) as worker:
            before = worker.cpu_seconds()
            worker.catch_up()
            used = worker.milliseconds_each(before, waiting)
            megabytes = resident_megabytes(worker.pid, peak=True)
        arrivals = topic.arrivals()
        _require(due, arrivals)
        parked = stage.sql("select document_id, last_error_code from outbox_streams where parked_at is not null")
        if parked != [(poisoned, "MessageSizeTooLargeError")]:
            raise RuntimeError(f"Only the stream of {poisoned} should be parked, for its size, and not {parked[:5]}.")
        began = stage.sql("select min(sequenced_at) from outbox_events")[0][0].timestamp()
        seconds = max(stored_at for _, stored_at in arrivals.times) - began
        print(
            f"Backlog: {waiting:,} events of {len(due):,} documents. {len(arrivals.times):,} arrived in order in "
            f"{seconds:.1f} s, with {arrivals.repeats} repeats; the poisoned stream is parked.\n"
            f"  ms of CPU per event: {used}"
        )
        verdicts.at_least("Events a second, one stream poisoned", len(arrivals.times) / seconds, 5000)
        verdicts.under("The worker's peak memory", megabytes, 200, "MB")

    def keeping_up(self, rate: int, seconds: int, documents: int, verdicts: Verdicts) -> None:
        ordinary = math.ceil(rate * seconds / len(APPROVERS))
        topic, opened = Topic(self._broker.bootstrap_servers), time.time()
        with self._working(topic) as worker, connected(self._service) as clients:
            routes = self._routes(clients, ordinary + documents)
            worker.catch_up()
            self._stage.sql("vacuum analyze")

            def measure(name: str, load: Callable[[], int]) -> float:
                """`load` gives its number of decisions. This gives the 99th percentile of their events' delay."""
                before, began = worker.cpu_seconds(), time.time()
                decisions = load()
                reached = decisions / (time.time() - began)
                worker.catch_up()
                used, arrivals = worker.milliseconds_each(before, decisions), topic.arrivals()
                _require(dict(self._stage.sql(_STREAMS, opened)), arrivals)
                delays = [(stored_at - at) * 1000 for at, stored_at in arrivals.times if at >= began]
                median, p99, most = (percentile(delays, rank) for rank in (50, 99, 100))
                print(
                    f"{name}: {reached:.0f} decisions a second, {len(delays):,} events.\n"
                    f"  ms from commit to broker: median {median:.0f}, p99 {p99:.0f}, at most {most:.0f}\n"
                    f"  ms of CPU per decision: {used}; the worker holds {resident_megabytes(worker.pid):.0f} MB"
                )
                return p99

            p99 = measure("Ordinary load", lambda: _at_pace(clients, routes[:ordinary], rate))
            measure("Full speed", lambda: len(closed_loop(clients, routes[ordinary:], approve_all)) * len(APPROVERS))
        verdicts.under("Commit to broker p99, under ordinary load", p99, 500, "ms")

    def _routes(self, clients: Sequence[Api], count: int) -> list[list[Approval]]:
        return closed_loop(clients, range(count), lambda api, _: self._tenant.approvals(api, self._tenant.submit(api)))

    @contextmanager
    def _working(self, topic: Topic) -> Iterator[_Worker]:
        with self._stage.work(topic.servers, kafka_topic=topic.name) as (pid,):
            yield _Worker(self._stage, pid, self._broker.pid if isinstance(self._broker, Broker) else None)


def _at_pace(clients: Sequence[Api], routes: list[list[Approval]], rate: int) -> int:
    """All first approvals, then all second ones and so on, so that the decisions are evenly spaced."""
    rounds = zip(*routes, strict=True)
    # With time to spare, since an approval that was left out would have the next one refused.
    return sum(len(paced(clients, each, lambda api, it: it.send(api), rate, 10 * len(each) / rate)) for each in rounds)


def _require(due: dict[str, list[str]], arrivals: Arrivals) -> None:
    for document in due.keys() | arrivals.streams.keys():
        if (arrived := arrivals.streams.get(document)) != due.get(document):
            raise RuntimeError(f"Of document {document}, the topic has {arrived} and should have {due.get(document)}.")
