"""uvicorn's HTTP, with the bounds that it lacks on what arrives while the application is not reading."""

import asyncio

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api import errors, pace
from app.api.problems import problem
from app.kernel.refusal import Refusal

LARGEST_HEAD = 128 * 1024


class BoundedHeads(HttpToolsProtocol):
    _timer: asyncio.TimerHandle | None = None
    # None unless a request's head is under way.
    _head_size: int | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # A proxy may open a connection well before it has a request for it.
        self._timer = self.loop.call_later(self.timeout_keep_alive, transport.close)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._stop_timing()
        self._head_size = 0
        self._timer = self.loop.call_later(pace.PATIENCE_SECONDS, self._time_out)

    def on_headers_complete(self) -> None:
        self._stop_timing()
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        # The piece in which a head begins is not counted: it may hold the end of another request's body.
        if self._head_size is not None:
            self._head_size += len(data)
        super().data_received(data)
        if (self._head_size or 0) > LARGEST_HEAD:
            self._refuse(errors.HeadersTooLarge())
        elif self._timer is None and self.cycle and self.cycle.response_complete:
            # The rest of a refused request's body. Each piece of it stops uvicorn's own timer for good.
            self._timer = self.loop.call_later(self.timeout_keep_alive, self.transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timing()
        super().connection_lost(exc)

    def _stop_timing(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._head_size = None

    def send_400_response(self, msg: str) -> None:
        self._answer(errors.MalformedRequest())

    def _time_out(self) -> None:
        self._refuse(errors.BodyTooSlow("The headers stopped arriving. Send the request again."))

    def _answer(self, refusal: Refusal) -> None:
        answer = problem(refusal, {"state": {"request_id": "unread"}})
        head = b"".join(b"%s: %s\r\n" % header for header in (*answer.raw_headers, (b"connection", b"close")))
        self.transport.write(STATUS_LINE[refusal.status] + head + b"\r\n" + answer.body)
        self.transport.close()

    def _refuse(self, refusal: Refusal) -> None:
        self._stop_timing()
        if self.cycle and not self.cycle.response_complete:
            # The answer to an earlier request on this connection must not be cut short or mixed up with this one.
            self.flow.pause_reading()
            self.shutdown()
        elif not self.transport.is_closing():
            self._answer(refusal)
