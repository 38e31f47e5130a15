"""Sending to a collector by OTLP over HTTP. One that is slow or away costs telemetry, and never a request or a stop."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from itertools import pairwise
from threading import Event, Thread
from typing import Any
from uuid import uuid4

import structlog
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import export as otel
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from prometheus_client import CollectorRegistry, Metric

from app.kernel.telemetry import traces

log = structlog.get_logger()

METRICS_EVERY_SECONDS = 30
_LAST_WORD_SECONDS = 2
_SCOPE = "attestary"
_CUMULATIVE = otel.AggregationTemporality.CUMULATIVE


@cache
def _resource(role: str) -> Resource:
    ours = {
        "service.name": f"attestary-{role}",
        "service.version": version("attestary"),
        # Or the counters of two replicas would be taken for one that jumps up and down.
        "service.instance.id": str(uuid4()),
    }
    return Resource(ours).merge(OTELResourceDetector().detect())


@contextmanager
def exporting_spans(endpoint: str, role: str, ratio: float) -> Iterator[None]:
    provider = TracerProvider(ParentBasedTraceIdRatio(ratio), _resource(role), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{endpoint}/v1/traces")))
    traces.use(provider.get_tracer(_SCOPE))
    try:
        yield
    finally:
        traces.use(None)
        _in_background(provider.shutdown).join(_LAST_WORD_SECONDS)


@contextmanager
def exporting_metrics(endpoint: str, role: str, registry: CollectorRegistry) -> Iterator[None]:
    """The same names, labels and values as at /metrics, so that one set of rules serves both."""
    exporter, stopping, since = OTLPMetricExporter(f"{endpoint}/v1/metrics"), Event(), time.time_ns()

    def push() -> None:
        last = False
        while not last:
            last = stopping.wait(METRICS_EVERY_SECONDS)
            try:
                found = [_converted(each, since, time.time_ns()) for each in registry.collect() if each.samples]
                scope = otel.ScopeMetrics(InstrumentationScope(_SCOPE), found, "")
                exporter.export(otel.MetricsData([otel.ResourceMetrics(_resource(role), [scope], "")]))
            except Exception:
                log.exception("metrics_export_failed")
        exporter.shutdown()

    pusher = _in_background(push)
    try:
        yield
    finally:
        stopping.set()
        pusher.join(_LAST_WORD_SECONDS)


def _in_background(work: Callable[[], None]) -> Thread:
    thread = Thread(target=work, name="otlp", daemon=True)
    thread.start()
    return thread


def _converted(family: Metric, since: int, now: int) -> otel.Metric:
    if family.type == "histogram":
        histogram = otel.Histogram(list(_distributions(family, since, now)), _CUMULATIVE)
        return otel.Metric(family.name, family.documentation, "", histogram)
    points = [otel.NumberDataPoint(sample.labels, since, now, float(sample.value)) for sample in family.samples]
    data = otel.Sum(points, _CUMULATIVE, is_monotonic=True) if family.type == "counter" else otel.Gauge(points)
    return otel.Metric(family.samples[0].name, family.documentation, "", data)


def _distributions(family: Metric, since: int, now: int) -> Iterator[otel.HistogramDataPoint]:
    buckets: dict[frozenset[tuple[str, str]], dict[float, float]] = defaultdict(dict)
    sums = {}
    for sample in family.samples:
        labels = frozenset(pair for pair in sample.labels.items() if pair[0] != "le")
        if sample.name.endswith("_bucket"):
            buckets[labels][float(sample.labels["le"])] = sample.value
        elif sample.name.endswith("_sum"):
            sums[labels] = sample.value
    for labels, up_to in buckets.items():
        bounds = sorted(up_to)
        # A bucket of Prometheus includes those below it, and one of OTLP does not.
        counts = [int(upper - lower) for lower, upper in pairwise([0, *(up_to[bound] for bound in bounds)])]
        unknown: Any = None  # The least and the greatest value.
        yield otel.HistogramDataPoint(
            dict(labels), since, now, sum(counts), sums[labels], counts, bounds[:-1], unknown, unknown
        )
