"""The API on a thread of this process, trusting the development issuer."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Thread

import uvicorn
from fastapi import FastAPI
from pydantic import SecretStr

from app.dev.chooser import CHOOSER
from app.dev.client import Client
from app.dev.folder import Secrets
from app.dev.issuer import DevIssuer
from app.dev.sign_in import add_sign_in
from app.kernel.clock import Clock, system_clock
from app.wiring import DEV_ISSUER, http
from app.wiring.api import build_api
from app.wiring.errors import CannotRun
from app.wiring.keys import kept_master_key
from app.wiring.settings import NO_SCANNER, Settings
from app.wiring.signals import uninterrupted, wait_while

LOOPBACK = "127.0.0.1"
_GRACE_SECONDS = 2


def with_development_defaults(settings: Settings, issuer: DevIssuer, secrets: Secrets, folder: Path) -> Settings:
    if not (settings.storage_dir or settings.s3_bucket):
        (folder / "files").mkdir(0o700, exist_ok=True)
        settings = settings.model_copy(update={"storage_dir": folder / "files"})
    defaults = {
        "issuers": (*settings.issuers, issuer.issuer),
        "platform_issuer": settings.platform_issuer or DEV_ISSUER,
        "secret_key": settings.secret_key or SecretStr(secrets.secret_key),
        "scanner": settings.scanner or NO_SCANNER,
        "master_keys": settings.master_keys or kept_master_key(folder),
    }
    return settings.model_copy(update=defaults)


def development_api(settings: Settings, issuer: DevIssuer) -> FastAPI:
    app = build_api(settings, {DEV_ISSUER: issuer.jwks}, [CHOOSER])
    add_sign_in(app, issuer)
    return app


@contextmanager
def serving(app: FastAPI, settings: Settings, *listeners: socket.socket) -> Iterator[Thread]:
    server = uvicorn.Server(http.server_config(lambda: app, settings, grace_seconds=_GRACE_SECONDS))
    # A daemon, and so are the threads it starts: a request that hangs must not keep the process alive.
    thread = Thread(target=server.run, args=(list(listeners),), name="attestary-api", daemon=True)

    def stop() -> None:
        server.should_exit = True
        thread.join(2 * _GRACE_SECONDS)

    with ExitStack() as stack:
        with uninterrupted():
            thread.start()
            stack.callback(stop)
        wait_while(lambda: thread.is_alive() and not server.started)
        if not server.started:
            raise CannotRun("The API could not start. The log above says where it failed.")
        yield thread


@contextmanager
def private_api(settings: Settings, issuer: DevIssuer, clock: Clock = system_clock) -> Iterator[Client]:
    """An API of its own for a demo, which neither the rate limit nor another platform issuer may stop."""
    settings = settings.model_copy(update={"rate_limit_per_second": 0, "platform_issuer": DEV_ISSUER})
    with http.bound(LOOPBACK, 0) as listener:
        url, app = http.listen(listener), build_api(settings, {DEV_ISSUER: issuer.jwks})
        app.state.services.gateway.db.clock = clock
        with serving(app, settings, listener), Client(url, issuer) as client:
            yield client
