"""A request's span and metrics. Whatever a caller chooses is matched against what the code knows, or left out."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cache

from opentelemetry.trace import Span, SpanKind
from starlette.datastructures import Headers
from starlette.types import Scope

from app.kernel.refusal import Refusal
from app.kernel.telemetry import metrics, traces

OTHER = "other"
# As nginx has it: the caller left before there was an answer.
ABANDONED = 499
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


def span_of(scope: Scope, headers: Headers) -> AbstractContextManager[Span]:
    if not traces.is_on() or scope["path"].startswith("/health/"):
        return traces.NO_SPAN
    return traces.resume(headers.get("traceparent"), "request", SpanKind.SERVER)


def record(span: Span, scope: Scope, route: str | None, status: int, seconds: float) -> None:
    method, route = scope["method"] if scope["method"] in _METHODS else OTHER, route or OTHER
    metrics.REQUESTS.labels(method, route, status).inc()
    metrics.REQUEST_SECONDS.labels(method, route, f"{status // 100}xx").observe(seconds)
    if (code := scope["state"].get("problem")) and status != ABANDONED:
        # A template's precondition is refused under a code that its editor wrote.
        code = code if code in _known_codes() else OTHER
        metrics.REFUSALS.labels(route, status, code).inc()
        span.set_attribute("attestary.problem", code)
    if span.is_recording():
        span.update_name(f"{method} {route}")
        span.set_attributes(
            {
                "http.request.method": method,
                "http.route": route,
                "http.response.status_code": status,
                "attestary.request_id": scope["state"]["request_id"],
            }
        )
        if status >= 500:
            traces.fail(span, str(status))


@cache
def _known_codes() -> frozenset[str]:
    def below(kind: type[Refusal]) -> Iterator[str]:
        for each in kind.__subclasses__():
            yield getattr(each, "code", OTHER)
            yield from below(each)

    return frozenset(below(Refusal))
