"""Reading what the product tells about itself: scrapes, and a receiver of OTLP."""

import socket
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.servers.receiver import receiving


class Scrape:
    def __init__(self, text):
        self.text = text
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum of the series of `attestary_<name>` that have those labels, or None if there is none."""
        name = f"attestary_{name}"
        found = [each.value for each in self.samples if each.name == name and labels.items() <= each.labels.items()]
        return sum(found) if found else None


def scrape(address):
    return Scrape(httpx2.get(f"{address}/metrics", trust_env=False, timeout=60).raise_for_status().text)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def attributes_of(item):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in item.attributes}


class Collector:
    def __init__(self, receiver):
        self._requests, self.url = receiver.requests, f"http://127.0.0.1:{receiver.port}"

    def _bodies(self, path):
        return [request.body for request in self._requests if request.path == path]

    @property
    def everything(self):
        """Protobuf holds text as it is, so a search of the bytes misses no field."""
        assert all("content-encoding" not in request.headers for request in self._requests)
        return b"".join(request.body for request in self._requests)

    @property
    def spans(self):
        return [
            SimpleNamespace(
                service=attributes_of(source.resource)["service.name"],
                name=span.name,
                trace=span.trace_id.hex(),
                id=span.span_id.hex(),
                parent=span.parent_span_id.hex(),
                failed=span.status.code == span.status.STATUS_CODE_ERROR,
                attributes=attributes_of(span),
            )
            for body in self._bodies("/v1/traces")
            for source in ExportTraceServiceRequest.FromString(body).resource_spans
            for scope in source.scope_spans
            for span in scope.spans
        ]

    @property
    def metrics(self):
        """The latest export, by name."""
        (source,) = ExportMetricsServiceRequest.FromString(self._bodies("/v1/metrics")[-1]).resource_metrics
        return {metric.name: metric for scope in source.scope_metrics for metric in scope.metrics}


@contextmanager
def collecting():
    with receiving() as receiver:
        receiver.answer = lambda request: 200
        yield Collector(receiver)
