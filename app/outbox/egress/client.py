"""POSTs that go only where the guard allows, follow no redirect, use no proxy, and end on time."""

import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import Any

import httpcore2
import httpx2

from app.outbox.egress.guard import Guard, Undeliverable

TIMEOUT_SECONDS = 15.0
LONGEST_RETRY_AFTER = timedelta(minutes=15)

# An answer is read only to keep its connection. A longer one costs the connection.
_MOST_READ = 64 * 1024
_MOST_ADDRESSES = 4


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    retry_after: timedelta | None

    @property
    def error_code(self) -> str | None:
        return None if 200 <= self.status < 300 else f"http-{self.status}"


@cache
def trusting(ca_file: str | None = None) -> ssl.SSLContext:
    """The system's authorities, and those in the file as well."""
    context = ssl.create_default_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


@dataclass(frozen=True, slots=True)
class Egress:
    guard: Guard = field(default_factory=Guard)
    ca_file: str | None = None
    # For a whole exchange. A timeout for each read never fires on a server that drips bytes.
    timeout: float = TIMEOUT_SECONDS

    @contextmanager
    def session(self) -> Iterator["Session"]:
        network = _Network(self.guard)
        with httpcore2.ConnectionPool(trusting(self.ca_file), network_backend=network, keepalive_expiry=2) as pool:
            yield Session(pool, network, self.timeout)


class Session:
    """Keeps its connection between requests. For one thread."""

    def __init__(self, pool: httpcore2.ConnectionPool, network: "_Network", timeout: float) -> None:
        self._pool, self._network, self._timeout = pool, network, timeout

    def post(self, url: str, headers: Mapping[str, str], body: bytes) -> Answer:
        parsed = httpx2.URL(url)
        target = httpcore2.URL(scheme=parsed.raw_scheme, host=parsed.raw_host, port=parsed.port, target=parsed.raw_path)
        sent = {"Host": parsed.netloc.decode(), "User-Agent": "Attestary", "Content-Type": "application/json"}
        self._network.secure = parsed.scheme == "https"
        self._network.deadline = time.monotonic() + self._timeout
        try:
            with self._pool.stream("POST", target, headers=[*(sent | dict(headers)).items()], content=body) as response:
                _skip_body(response)
                return Answer(response.status, _retry_after(response))
        except httpcore2.TimeoutException:
            raise Undeliverable("timeout") from None
        except httpcore2.NetworkError:
            raise Undeliverable("connection-failed") from None
        except httpcore2.ProtocolError:
            raise Undeliverable("invalid-response") from None


def _skip_body(response: httpcore2.Response) -> None:
    # The status has been heard, and stands whatever becomes of the rest.
    with suppress(httpcore2.TimeoutException, httpcore2.NetworkError, httpcore2.ProtocolError):
        read = 0
        for chunk in response.iter_stream():
            if (read := read + len(chunk)) > _MOST_READ:
                return


def _retry_after(response: httpcore2.Response) -> timedelta | None:
    given = next((value for name, value in response.headers if name.lower() == b"retry-after"), b"")
    return min(timedelta(seconds=int(given[:9])), LONGEST_RETRY_AFTER) if given.isdigit() else None


class _Network(httpcore2.NetworkBackend):
    """The only place that opens a socket, and it does so by address. TLS and `Host` still use the name."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self.secure = True
        self.deadline = 0.0

    def left(self) -> float:
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise httpcore2.TimeoutException
        return seconds

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.NetworkStream:
        *others, last = self._guard.addresses(host, secure=self.secure)[:_MOST_ADDRESSES]
        backend = httpcore2.SyncBackend()
        for address in others:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return _Stream(backend.connect_tcp(str(address), port, self.left() / _MOST_ADDRESSES), self)
        return _Stream(backend.connect_tcp(str(last), port, self.left()), self)


class _Stream(httpcore2.NetworkStream):
    def __init__(self, inner: httpcore2.NetworkStream, network: _Network) -> None:
        self._inner, self._network = inner, network

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._inner.read(max_bytes, self._network.left())

    def write(self, buffer: Any, timeout: float | None = None) -> None:
        self._inner.write(buffer, self._network.left())

    def close(self) -> None:
        self._inner.close()

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        try:
            return _Stream(self._inner.start_tls(ssl_context, server_hostname, self._network.left()), self._network)
        except httpcore2.ConnectError:
            raise Undeliverable("tls-failed") from None
        except httpcore2.TimeoutException:
            self.close()
            raise

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)
