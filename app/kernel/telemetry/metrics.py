"""What each process counts. The gauges that are read from the database are in `app.workers.census`."""

from collections.abc import Iterable
from itertools import product

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

REGISTRY = CollectorRegistry()
disable_created_metrics()  # type: ignore[no-untyped-call]

# The objectives in deploy/monitoring/slos.yaml need the bounds 0.5, 1 and 60.
_QUICK = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_SLOW = (0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800)


def _counter(name: str, meaning: str, **labels: Iterable[str]) -> Counter:
    """The listed values start at 0. Prometheus sees no increase in a series that is born at 1."""
    counter = Counter(f"attestary_{name}", meaning, list(labels), registry=REGISTRY)
    for values in product(*labels.values()):
        counter.labels(*values)
    return counter


def _seconds(name: str, meaning: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
    return Histogram(f"attestary_{name}_seconds", meaning, labels, buckets=buckets, registry=REGISTRY)


def _gauge(name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(f"attestary_{name}", meaning, labels, multiprocess_mode="livesum", registry=REGISTRY)


def destination_label(destination: str) -> str:
    """A webhook's destination holds its id, which would make a series for each."""
    return destination if destination in DESTINATIONS else "webhook"


PROCESSES = _gauge("processes", "Processes that are running.", "role")

REQUESTS = _counter("http_requests_total", "Requests, by route template.", method=(), route=(), status=())
REQUEST_SECONDS = _seconds("http_request_duration", "Time to answer.", _QUICK, "method", "route", "status_class")
REFUSALS = _counter("refusals_total", "Refused requests, by problem code.", route=(), status=(), code=())

COMPILATION_SECONDS = _seconds("compilation_duration", "Time to screen and route a submission.", _QUICK, "outcome")
EVENTS = _counter(
    "events_total",
    "Committed events.",
    type=("submitted", "approved", "rejected", "paused", "cancelled", "overridden"),
)

DESTINATIONS = ("kafka", "notifications", "webhook")
DELIVERIES = _counter(
    "outbox_attempts_total",
    "Attempts to send a document's next events.",
    destination=DESTINATIONS,
    outcome=("sent", "failed", "parked"),
)
PUBLISH_SECONDS = _seconds("outbox_publish_delay", "Time from an event to its delivery.", _SLOW, "destination")

JOBS = _counter("job_attempts_total", "Attempts at jobs.", kind=(), outcome=())
JOB_SECONDS = _seconds("job_duration", "Time that an attempt at a job took.", _SLOW, "kind")
LOOP_FAILURES = _counter("worker_step_failures_total", "Steps of a worker's loop that ended in an error.", loop=())

NOTIFICATIONS = _counter(
    "notifications_total",
    "What became of attempts to notify.",
    channel=("email", "chat"),
    outcome=("sent", "retried", "failed", "dropped"),
)
SCANS = _counter(
    "scans_total",
    "Scans of files, by verdict or by what stood in the way.",
    result=("clean", "infected", "quarantined", "no-verdict", "storage-unavailable", "attachment-damaged"),
)

POOL_SIZE = _gauge("db_pool_size", "The most connections that the pools may open.")
POOL_IN_USE = _gauge("db_pool_in_use", "Connections that are in a transaction.")
POOL_WAIT_SECONDS = _seconds("db_pool_wait", "Time that a transaction waited for its connection.", _QUICK)
DB_FAILURES = _counter(
    "db_failures_total",
    "Transactions that were tried again or given up.",
    cause=("DeadlockDetected", "LockNotAvailable", "QueryCanceled", "PoolTimeout", "TenantShareExhausted"),
)
