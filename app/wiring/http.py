"""Listening for HTTP."""

import errno
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import uvicorn
from fastapi import FastAPI

from app.wiring.errors import CannotRun
from app.wiring.protocol import BoundedHeads
from app.wiring.settings import Settings

# Longer than the usual 60 s of a load balancer, which would otherwise send requests into closing connections.
_KEEP_ALIVE_SECONDS = 75


@contextmanager
def bound(host: str, port: int) -> Iterator[socket.socket]:
    """A socket that refuses connections until `listen`, so that a busy port is reported before a long start."""
    with ExitStack() as stack:
        with _explained(host, port):
            family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            listener = stack.enter_context(socket.socket(family, kind, protocol))
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
        yield listener


def listen(listener: socket.socket) -> str:
    """The URL at which connections now queue for the server."""
    host, port = listener.getsockname()[:2]
    with _explained(host, port):
        listener.listen(2048)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _explained(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise CannotRun(f"Port {port} is in use. Stop what listens there, or choose another with --port.") from None
        cause = getattr(error, "strerror", "not a host name")
        raise CannotRun(f"Cannot listen on {host}, port {port} ({cause}). Choose another host or port.") from None


def server_config(
    build: Callable[[], FastAPI] | str, settings: Settings, *, grace_seconds: int, processes: int = 1
) -> uvicorn.Config:
    return uvicorn.Config(
        build,
        factory=True,
        workers=processes,
        lifespan="on",
        http=BoundedHeads,
        ws="none",
        log_config=None,
        # Its lines hold paths and queries. The application writes its own.
        access_log=False,
        server_header=False,
        proxy_headers=bool(settings.trusted_proxies),
        forwarded_allow_ips=list(settings.trusted_proxies),
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_lame_duck=settings.drain_seconds,
        timeout_graceful_shutdown=grace_seconds,
        # A busy machine can take longer than the default to start a process, which would be killed for it.
        timeout_worker_healthcheck=60,
    )
