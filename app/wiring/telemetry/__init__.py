"""Where traces and metrics go. With neither a port nor an endpoint in the settings, nothing here starts."""

import os
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import partial
from threading import Event
from typing import TYPE_CHECKING

from fastapi import FastAPI
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.registry import Collector

from app.kernel.telemetry import metrics
from app.wiring.settings import Settings
from app.wiring.telemetry.children import FOLDER_VARIABLE, Children
from app.wiring.telemetry.port import serving
from app.workers.census import Census
from app.workers.loop import Loop

if TYPE_CHECKING:
    # The API has no use for the Kafka client that comes with it.
    from app.workers.supervisor import Workers


@contextmanager
def tracing(settings: Settings, role: str) -> Iterator[None]:
    """For each process that does work."""
    with ExitStack() as stack:
        if settings.otlp_endpoint and settings.otlp_signals != "metrics":
            # Only now, because the SDK and protobuf would slow down the start of every command.
            from app.wiring.telemetry import otlp

            stack.enter_context(otlp.exporting_spans(settings.otlp_endpoint, role, settings.trace_sample_ratio))
        stack.enter_context(metrics.PROCESSES.labels(role).track_inprogress())
        yield


def trace_while_served(app: FastAPI, settings: Settings) -> None:
    """A server's child process is ended by a signal, so the end of its lifespan is the last chance to send spans."""
    own_lifespan = app.router.lifespan_context

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with tracing(settings, "api"):
            async with own_lifespan(app):
                yield

    app.router.lifespan_context = lifespan


@contextmanager
def measuring_api(settings: Settings, processes: int) -> Iterator[None]:
    """For the process that starts the others, and before it does."""
    with ExitStack() as stack:
        if _wants_metrics(settings):
            collectors: list[Collector] = [metrics.REGISTRY, ProcessCollector(registry=None)]
            if processes > 1:
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="attestary-metrics-"))
                os.environ[FOLDER_VARIABLE] = folder
                stack.callback(os.environ.pop, FOLDER_VARIABLE)
                collectors = [Children(folder)]
            stack.enter_context(_publishing(settings, "api", collectors, list))
        yield


@contextmanager
def measuring_workers(settings: Settings, workers: "Workers") -> Iterator[None]:
    with ExitStack() as stack:
        if _wants_metrics(settings):
            stopping = Event()
            census = Census(workers.db, stopping)
            collectors = [metrics.REGISTRY, ProcessCollector(registry=None), census]
            stack.enter_context(_publishing(settings, "worker", collectors, workers.stuck))
            # A loop for each, so that the walk through the tenants does not hold up the queues' figures.
            for part in census.parts:
                loop = Loop(f"census-{part}", partial(census.refresh, part), stopping, longest_rest=1)
                loop.start()
                stack.callback(loop.join, 0.5)
            stack.callback(stopping.set)
        yield


def _wants_metrics(settings: Settings) -> bool:
    return settings.metrics_port is not None or _pushes_metrics(settings)


def _pushes_metrics(settings: Settings) -> bool:
    return settings.otlp_endpoint is not None and settings.otlp_signals != "traces"


@contextmanager
def _publishing(
    settings: Settings, role: str, collectors: Sequence[Collector], stuck: Callable[[], list[str]]
) -> Iterator[None]:
    registry = CollectorRegistry()
    for collector in collectors:
        registry.register(collector)
    with ExitStack() as stack:
        if settings.metrics_port is not None:
            stack.enter_context(serving(settings.metrics_host, settings.metrics_port, registry, stuck))
        if settings.otlp_endpoint and _pushes_metrics(settings):
            from app.wiring.telemetry import otlp

            stack.enter_context(otlp.exporting_metrics(settings.otlp_endpoint, role, registry))
        yield
