"""What an idle worker, the metrics and tracing cost in CPU time, and how long an event waits for an idle worker."""

import argparse
import logging
import random
import statistics
import time
from collections.abc import Callable
from functools import partial

import structlog
from opentelemetry.trace import INVALID_SPAN

from app.api import measuring
from app.commands.jobs import document_jobs
from app.dev.postgres import embedded_postgres, scratch_dir
from app.kernel.telemetry import metrics, traces, watches
from app.notifications.service.sending import Post
from app.wiring import telemetry
from app.wiring.settings import Settings
from app.workers.kafka_settings import KafkaSettings
from app.workers.supervisor import Workers
from tests.deliveries.office import LOOPBACK_ONLY, anna_decides, invoice
from tests.support.company import Company, ok
from tests.support.deployment import deployed
from tests.support.monitoring import collecting
from tests.support.servers.kafka_mock import mock_kafka
from tests.workers.running import eventually

# Until every loop has reached its longest rest.
_SETTLE_SECONDS = 12


def others_cpu(work: Callable[[], object]) -> float:
    """Seconds that the process's other threads used meanwhile: the server's, and not the client's."""
    before = time.process_time() - time.thread_time()
    work()
    return time.process_time() - time.thread_time() - before


def value(name: str, **labels: str) -> float:
    return metrics.REGISTRY.get_sample_value(f"attestary_{name}", labels) or 0


def recording() -> None:
    scope, started, times = {"method": "POST", "state": {}}, time.thread_time(), 20_000
    for _ in range(times):
        with watches.Transaction() as watch:
            watch.connected()
            for _ in range(4):
                with traces.span("db round trip"):
                    traces.traceparent()
        for kind in ("task-decided", "approved"):
            metrics.EVENTS.labels(kind).inc()
        measuring.record(INVALID_SPAN, scope, "/approve", 200, 0.01)
    print(f"Recording one approve's metrics: {(time.thread_time() - started) / times * 1e6:.0f} µs")


def idling(acme: Company, broker: str, seconds: float) -> None:
    with acme.deployment.database("worker") as db:
        post = Post(None, None, LOOPBACK_ONLY)
        workers = Workers(db, kafka=KafkaSettings(broker), handlers=document_jobs(), post=post)
        workers.start()
        try:
            publish(acme)
            time.sleep(_SETTLE_SECONDS)
            before = value("db_pool_wait_seconds_count")
            cpu = others_cpu(lambda: time.sleep(seconds))
            rate = (value("db_pool_wait_seconds_count") - before) / seconds
            print(f"An idle worker: {cpu / seconds:.1%} of a core, {rate:.0f} transactions a second")
            waits = [time.sleep(random.uniform(1.5, 2)) or publish(acme) for _ in range(10)]
            print(
                f"From event to Kafka after a pause: median {statistics.median(waits):.2f} s, most {max(waits):.2f} s"
            )
        finally:
            workers.stop()


def publish(acme: Company) -> float:
    def delay(part: str) -> float:
        return value(f"outbox_publish_delay_seconds_{part}", destination="kafka")

    count, total = delay("count"), delay("sum")
    invoice(acme.erp)
    eventually(lambda: delay("count") == count + 2)
    return (delay("sum") - total) / 2


def approve(acme: Company, tasks: list[dict], settings: Settings) -> None:
    with telemetry.tracing(settings, "api"):
        for task in tasks:
            ok(acme.anna.tries_to_approve(task))


def approving(acme: Company, approvals: int) -> None:
    used = dict.fromkeys((None, 0.1, 1), 0.0)
    with collecting() as collector:
        # In turns, so that a machine that changes its pace changes all alike. The first round warms up.
        for counts in (False, True, True, True):
            for ratio in used:
                for _ in range(approvals // 3):
                    invoice(acme.erp)
                tasks = acme.anna.inbox()
                settings = Settings(otlp_endpoint=collector.url if ratio else None, trace_sample_ratio=ratio or 0)
                used[ratio] += counts * others_cpu(partial(approve, acme, tasks, settings)) / len(tasks) / 3
    for ratio, seconds in used.items():
        print(f"An approve, with {ratio or 0:.0%} traced: {seconds * 1000:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15, help="how long the idle worker is watched")
    parser.add_argument("--documents", type=int, default=150, help="approvals for each ratio, from 3 to 600")
    given, _ = parser.parse_known_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    recording()
    with scratch_dir() as folder, embedded_postgres(folder) as postgres, deployed(postgres.url) as deployment:
        acme = Company(deployment)
        anna_decides(acme)
        with mock_kafka() as broker:
            idling(acme, broker.bootstrap_servers, given.seconds)
        approving(acme, min(max(given.documents, 3), 600))
