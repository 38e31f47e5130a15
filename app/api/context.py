"""Around every request: its id, the headers all answers carry, one log line, and an answer to whatever goes wrong."""

import re
import secrets
import time

import structlog
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api import measuring, pace
from app.api.errors import InternalError
from app.api.problems import problem
from app.kernel.actor import Origin

log = structlog.get_logger()

_REQUEST_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:-]{0,127}")
_TRACEPARENT = re.compile(r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")
_USUAL = [(b"cache-control", b"private, no-store"), (b"x-content-type-options", b"nosniff")]


def origin_of(scope: Scope, headers: Headers, channel: str) -> Origin:
    traceparent = headers.get("traceparent", "")
    return Origin(
        request_id=scope["state"]["request_id"],
        channel=channel,
        address=scope["client"][0] if scope.get("client") else None,
        user_agent=headers.get("user-agent", "")[:300] or None,
        traceparent=traceparent if _TRACEPARENT.fullmatch(traceparent) else None,
    )


class RequestContext:
    """Pure ASGI: `BaseHTTPMiddleware` would cost ten times as much."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        given = headers.get("x-request-id", "")
        request_id = given if _REQUEST_ID.fullmatch(given) else f"req-{secrets.token_hex(13)}"
        state = scope.setdefault("state", {})
        state["request_id"] = request_id
        started, status = time.perf_counter(), None

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                own = list(message.get("headers", ()))
                usual = [header for header in _USUAL if all(name != header[0] for name, _ in own)]
                message["headers"] = [*own, (b"x-request-id", request_id.encode()), *usual]
            await send(message)

        with structlog.contextvars.bound_contextvars(request_id=request_id), measuring.span_of(scope, headers) as span:
            traced = {"trace_id": f"{span.get_span_context().trace_id:032x}"} if span.is_recording() else {}
            try:
                await self._app(scope, pace.paced(receive, pace.PATIENCE_SECONDS), send_with_headers)
            except ClientDisconnect:
                state["problem"] = "client-disconnected"
            except Exception:
                log.exception("request_failed")
                if status is not None:
                    # The answer has begun and is now cut off, whatever its first line said.
                    status = InternalError.status
                    raise
                await problem(InternalError(), scope)(scope, receive, send_with_headers)
            finally:
                # The route's pattern and not the path or query, which can hold a person's ref or a file's name.
                route, seconds = getattr(scope.get("route"), "path", None), time.perf_counter() - started
                measuring.record(span, scope, route, status or measuring.ABANDONED, seconds)
            (log.debug if route and route.startswith("/health/") else log.info)(
                "request",
                method=scope["method"],
                route=route,
                status=status,
                problem=state.get("problem"),
                duration_ms=round(seconds * 1000, 1),
                **traced,
            )
