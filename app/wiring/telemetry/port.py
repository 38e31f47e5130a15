"""The port for operators: /metrics and a liveness probe. It asks for no token, so it must not be public."""

import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread

import structlog
from prometheus_client import CollectorRegistry, generate_latest

from app.wiring.errors import CannotRun

log = structlog.get_logger()

_TEXT = "text/plain; version=0.0.4; charset=utf-8"


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, registry: CollectorRegistry, stuck: Callable[[], list[str]]) -> None:
        self.registry, self.stuck = registry, stuck
        self.address_family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        super().__init__(address, _Handler)  # type: ignore[arg-type]

    def handle_error(self, *_: object) -> None:
        # The default prints a traceback into the log, also for a scraper that hangs up.
        if not isinstance(sys.exception(), ConnectionError):
            log.exception("metrics_request_failed")


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/metrics":
                self._answer(200, generate_latest(self.server.registry))
            case "/health/live":
                stuck = self.server.stuck()
                self._answer(503 if stuck else 200, f"stuck: {', '.join(stuck)}\n".encode() if stuck else b"ok\n")
            case _:
                self._answer(404, b"This port has /metrics and /health/live.\n")

    def _answer(self, status: int, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", _TEXT)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving(host: str, port: int, registry: CollectorRegistry, stuck: Callable[[], list[str]]) -> Iterator[None]:
    try:
        server = _Server(host, port, registry, stuck)
    except (OSError, UnicodeError) as error:
        raise CannotRun(
            f"Cannot serve metrics on {host}, port {port} ({getattr(error, 'strerror', 'not a host name')}). "
            "Change ATTESTARY_METRICS_HOST or ATTESTARY_METRICS_PORT: each command on a machine needs its own port."
        ) from None
    with server:
        Thread(target=server.serve_forever, name="metrics-port", daemon=True).start()
        try:
            name = f"[{host}]" if ":" in host else host
            log.info("metrics_listening", address=f"http://{name}:{server.server_address[1]}")
            yield
        finally:
            server.shutdown()
