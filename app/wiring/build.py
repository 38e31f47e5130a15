"""The API and the workers, put together from settings. Every command builds them here."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from typing import Any

from fastapi import FastAPI

from app.api.application import create_app
from app.api.call import Services
from app.api.rate_limit import RateLimit
from app.authz.tokens import TokenVerifier
from app.commands.gateway import Gateway
from app.db.database import Database
from app.kernel.clock import system_clock
from app.notifications.channels.mail import Mailer
from app.web.signin.providers import Providers, StandIn
from app.wiring import deliveries, files
from app.wiring.evidence import exporting_checkpoints
from app.wiring.handlers import job_handlers
from app.wiring.retention import erasing
from app.wiring.settings import Settings
from app.wiring.upkeep import keeping_up
from app.wiring.web import add_pages
from app.workers import Workers


def open_database(settings: Settings, *, for_requests: bool = False) -> Database:
    return Database(
        settings.database,
        master_keys=settings.masters(),
        pool_size=settings.database_pool_size,
        pool_timeout=settings.database_pool_timeout_seconds,
        lock_timeout=settings.database_lock_timeout_seconds,
        statement_timeout=settings.database_statement_timeout_seconds * (1 if for_requests else 20),
    )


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
    gateway, storage, guard = Gateway(db, settings.region), files.storage(settings), deliveries.guard(settings)
    services = Services(gateway, tokens, rate_limit, secret_key, storage, settings.files_origin, guard=guard)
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


@contextmanager
def running_workers(settings: Settings, mailer: Mailer | None = None) -> Iterator[Workers]:
    """`mailer` takes the mail if the settings name no server."""
    with (
        closing(open_database(settings)) as db,
        exporting_checkpoints(db, settings),
        keeping_up(db, settings),
        erasing(settings) as erasures,
    ):
        post = deliveries.post(settings, mailer)
        workers = Workers(db, kafka=settings.kafka(), handlers={**job_handlers(settings), **erasures}, post=post)

        try:
            workers.start()
            yield workers
        finally:
            workers.stop()
