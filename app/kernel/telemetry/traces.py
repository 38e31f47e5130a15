"""Spans. Until `use` is given a tracer, each function here returns at once.

The tracer is never made OpenTelemetry's global one. That would turn on FastAPI's own spans, which hold the path, the
query and the messages of errors.
"""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext

from opentelemetry import context, trace
from opentelemetry.trace import INVALID_SPAN, Span, SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from app.kernel.refusal import Refusal

Attributes = Mapping[str, str | int | float]

NO_SPAN: AbstractContextManager[Span] = nullcontext(INVALID_SPAN)
_W3C = TraceContextTextMapPropagator()
_tracer: Tracer | None = None


def use(tracer: Tracer | None) -> None:
    global _tracer
    _tracer = tracer


def is_on() -> bool:
    return _tracer is not None


def is_sampled(traceparent: str | None) -> bool:
    return is_on() and trace.get_current_span(_context_of(traceparent)).get_span_context().trace_flags.sampled


def span(
    name: str, kind: SpanKind = SpanKind.INTERNAL, attributes: Attributes | None = None
) -> AbstractContextManager[Span]:
    """A part of the current span. Outside one it is nothing, or each poll of an idle worker would be a trace."""
    if _tracer is None or not trace.get_current_span().is_recording():
        return NO_SPAN
    return _current(_tracer.start_span(name, None, kind, attributes))


def resume(
    traceparent: str | None, name: str, kind: SpanKind, attributes: Attributes | None = None
) -> AbstractContextManager[Span]:
    """A span in the trace that another process began. Without a valid `traceparent` it begins one."""
    if _tracer is None:
        return NO_SPAN
    return _current(_tracer.start_span(name, _context_of(traceparent), kind, attributes))


def headers() -> dict[str, str]:
    """What makes the receiver of a message a part of the current trace."""
    found: dict[str, str] = {}
    if _tracer is not None:
        _W3C.inject(found)
    return found


def traceparent() -> str | None:
    return headers().get("traceparent")


def fail(failed: Span, cause: str) -> None:
    failed.set_attribute("error.type", cause)
    failed.set_status(StatusCode.ERROR)


def _context_of(traceparent: str | None) -> context.Context:
    # Neither `tracestate` nor `baggage` is taken: they are a caller's free text.
    return _W3C.extract({"traceparent": traceparent or ""}, context.Context())


@contextmanager
def _current(started: Span) -> Iterator[Span]:
    token = context.attach(trace.set_span_in_context(started))
    try:
        yield started
    except BaseException as error:
        # The class alone. A message can quote a row, and a template can give a refusal a code of its own.
        if not isinstance(error, Refusal) or error.status >= 500:
            fail(started, type(error).__name__)
        raise
    finally:
        context.detach(token)
        started.end()
