"""The FastAPI application."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.api import downloads, health, problems
from app.api.call import Services
from app.api.context import RequestContext
from app.api.cors import ApiCors
from app.api.description import describe
from app.api.lanes import Lanes
from app.api.routes import ALL_ROUTES


def create_app(services: Services | None, cors_origins: Sequence[str] = ()) -> FastAPI:
    """Without services the application can only describe itself."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        if services:
            await services.tokens.aclose()

    app = FastAPIOffline(
        title="Attestary",
        summary="Decides who must approve a document, records the decisions as evidence, and publishes the outcome.",
        version=version("attestary"),
        redoc_url=None,
        static_url="/docs/static",
        # Swagger UI would otherwise send the description's address to a validator on the internet.
        swagger_ui_parameters={"validatorUrl": None, "persistAuthorization": True, "docExpansion": "list"},
        redirect_slashes=False,
        lifespan=lifespan,
        # Its own spans and logs would hold paths and bodies. `RequestContext` writes ours.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    if services:
        # Twice its connections, since a request also spends time without one.
        app.state.lanes = Lanes(2 * services.gateway.db.shares.most, services.gateway.db.pool_timeout)
    problems.install(app)
    for routes in ALL_ROUTES:
        routes.add_to(app)
    health.add_to(app)
    downloads.add_to(app, services.files_origin if services else None)
    app.add_middleware(RequestContext)
    if cors_origins:
        # Outermost, so that a page can read every refusal too.
        app.add_middleware(ApiCors, origins=cors_origins)
    app.openapi = cache(lambda: describe(app))  # type: ignore[method-assign]
    return app
