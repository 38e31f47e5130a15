"""Spans and metrics around the work that requests and workers have in common."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from opentelemetry.trace import SpanKind

from app.kernel.canonical import Json
from app.kernel.refusal import Refusal
from app.kernel.telemetry import metrics, traces

TRACEPARENT = "traceparent"
_POSTGRES = {"db.system.name": "postgresql"}
# A trace store has closed a trace long before a reminder fires, so a later job begins its own.
_SAME_TRACE_WITHIN = timedelta(minutes=5)


class Transaction:
    """From asking for a connection to giving it back, with any retries."""

    __slots__ = ("_asked_at", "_connected", "_span", "_tracing")

    def __enter__(self) -> "Transaction":
        self._asked_at, self._connected = time.perf_counter(), False
        self._tracing = traces.span("db transaction", SpanKind.CLIENT, _POSTGRES)
        self._span = self._tracing.__enter__()
        return self

    def connected(self) -> None:
        if not self._connected:
            self._connected = True
            self._end_wait()
            metrics.POOL_IN_USE.inc()

    def __exit__(self, *error: object) -> None:
        if self._connected:
            metrics.POOL_IN_USE.dec()
        else:
            self._end_wait()
        self._tracing.__exit__(*error)  # type: ignore[arg-type]

    def _end_wait(self) -> None:
        waited = time.perf_counter() - self._asked_at
        metrics.POOL_WAIT_SECONDS.observe(waited)
        self._span.set_attribute("attestary.pool_wait_seconds", waited)


@contextmanager
def compilation() -> Iterator[None]:
    started, outcome = time.perf_counter(), "error"
    try:
        with traces.span("compile plan"):
            yield
        outcome = "routed"
    except Refusal as refusal:
        # The class's code. That of an unmet precondition is the template's own text.
        outcome = type(refusal).code
        raise
    finally:
        metrics.COMPILATION_SECONDS.labels(outcome).observe(time.perf_counter() - started)


def with_trace(payload: Json, due_in: timedelta) -> Json:
    """A job's payload, with the trace that queues it. The worker takes that out again before the handler runs."""
    traceparent = traces.traceparent() if due_in <= _SAME_TRACE_WITHIN else None
    return {**payload, TRACEPARENT: traceparent} if traceparent else payload
