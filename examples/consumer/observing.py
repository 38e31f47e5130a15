"""The consumer's spans, and the metrics that Attestary's alerts on consumers read."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from aiokafka import ConsumerRecord
from opentelemetry import propagate, trace
from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from .books import Books

tracer = trace.get_tracer("consumer")


def export_spans() -> None:
    """If OTEL_EXPORTER_OTLP_ENDPOINT names a collector."""
    if os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        name = os.environ.get("OTEL_SERVICE_NAME", "attestary-consumer")
        provider = TracerProvider(resource=Resource.create({"service.name": name}))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)


@contextmanager
def processing(records: Iterable[ConsumerRecord]) -> Iterator[None]:
    """A span for each record, in the trace of the request that caused it. They end when the batch has committed."""
    spans = []
    for record in records:
        headers = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
        about = {"messaging.system": "kafka", "messaging.message.id": headers.get("ce_id", "")}
        spans.append(tracer.start_span("process event", propagate.extract(headers), trace.SpanKind.CONSUMER, about))
    try:
        yield
    except Exception as error:
        for span in spans:
            # The class alone, because the message may quote the event.
            span.set_status(trace.StatusCode.ERROR, type(error).__name__)
        raise
    finally:
        for span in spans:
            span.end()


class Figures:
    """Read from the books, so they are as durable as the effects that they count."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def collect(self) -> Iterator[Metric]:
        # A connection of its own: a scrape comes on another thread.
        with closing(Books(self._path)) as books:
            events = CounterMetricFamily("attestary_consumer_events", "What became of events.", labels=["outcome"])
            for outcome, count in books.counts().items():
                events.add_metric([outcome.replace(" ", "-")], count)
            ((blocked, quarantined),) = books.run(
                "select (select count(distinct document_id) from waiting), (select count(*) from quarantine)"
            )
        yield events
        yield GaugeMetricFamily("attestary_consumer_blocked_documents", "Documents with an open gap.", blocked)
        yield GaugeMetricFamily("attestary_consumer_quarantined_events", "Events that wait for a person.", quarantined)


def serve_metrics(path: Path, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(Figures(path))
    start_http_server(port, "127.0.0.1", registry)
