"""The API and the pages, put together from settings. Only the commands that serve them pay for importing this."""

import gc
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from typing import Any

import structlog
from fastapi import FastAPI

from app.api.application import create_app
from app.api.call import Services
from app.api.rate_limit import RateLimit
from app.authz.tokens import TokenVerifier
from app.commands.gateway import Gateway
from app.kernel.clock import system_clock
from app.web.signin.providers import Providers, StandIn
from app.wiring import deliveries, files, telemetry
from app.wiring.build import open_database
from app.wiring.logs import configure_logging
from app.wiring.settings import Settings
from app.wiring.web import add_pages

log = structlog.get_logger()


def build_api(
    settings: Settings, static_keys: Mapping[str, dict[str, Any]] | None = None, stand_ins: Sequence[StandIn] = ()
) -> FastAPI:
    """Its connections close when its server stops. `static_keys` are key sets, by issuer, that are never fetched."""
    assert settings.secret_key is not None, "the command's checks do not require a secret key"
    tokens = TokenVerifier(
        settings.issuers, platform_issuer=settings.platform_issuer, clock=system_clock, static_keys=static_keys
    )
    db = open_database(settings, for_requests=True)
    rate_limit = RateLimit(settings.rate_limit_per_second, system_clock)
    secret_key = settings.secret_key.get_secret_value().encode()
    others = (settings.other_secret_key.get_secret_value().encode(),) if settings.other_secret_key else ()
    gateway, storage, guard = Gateway(db, settings.region), files.storage(settings), deliveries.guard(settings)
    services = Services(
        gateway, tokens, rate_limit, secret_key, storage, settings.files_origin, guard=guard, other_secret_keys=others
    )
    app = create_app(services, settings.cors_origins)
    add_pages(app, Providers(tokens), *stand_ins, more=[each.pages for each in stand_ins])
    own_lifespan = app.router.lifespan_context

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(db):
            async with own_lifespan(app):
                yield

    app.router.lifespan_context = lifespan
    return app


def of_this_process() -> FastAPI:
    """A child of `serve` starts from nothing but the environment, which its parent has checked."""
    settings = Settings()
    configure_logging(settings)
    app = build_api(settings)
    telemetry.trace_while_served(app, settings)
    # What has been loaded stays for good. Searching it for garbage would stop every request for a tenth of a second.
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000)
    log.info("api_started", pid=os.getpid())
    return app
