"""The browser's pages, served by the API's processes."""

from collections.abc import Sequence

from fastapi import FastAPI

from app.api.call import Services
from app.api.context import origin_of
from app.web import application
from app.web.routing import Pages
from app.web.services import WebServices


def add_pages(app: FastAPI, *parts: object, more: Sequence[Pages] = ()) -> None:
    """`parts` are what single areas need, and `more` are pages from outside `app.web`."""
    api: Services = app.state.services
    services = WebServices(
        gateway=api.gateway,
        secret_key=api.secret_key,
        other_secret_keys=api.other_secret_keys,
        storage=api.storage,
        files_origin=api.files_origin,
        trusts_issuer=api.tokens.trusts,
        admit=api.rate_limit.admit,
        turn=app.state.lanes.turn,
        origin_of=origin_of,
        transfers=api.transfers,
        draw=app.state.renderer.render,
        parts=(api.guard, *parts),
    )
    app.state.web = services
    app.router.routes.extend(application.routes(services, more))
