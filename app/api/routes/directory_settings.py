from typing import Annotated

from fastapi import Query, Response
from pydantic import RootModel

from app.api.call import CurrentCall, reply, shaped_like
from app.api.routing import DryRun, Routes
from app.api.views.directory import READ_SCOPES, SYNC_REFUSALS, AsOf, configure, readable
from app.directory.model.entries import TenantSettings
from app.directory.service import edits
from app.kernel.actor import Scope
from app.kernel.canonical import Json

routes = Routes("Directory")


class SettingsBody(RootModel[Json]):
    root: Annotated[Json, shaped_like(TenantSettings)]


@routes.query("/settings", *READ_SCOPES, response=TenantSettings)
def get_settings(call: CurrentCall, query: Annotated[AsOf, Query()]) -> Response:
    return call.read(lambda tx, actor: readable(tx, actor, query).settings)


@routes.command("PUT", "/settings", Scope.ADMIN, response=TenantSettings, refusals=SYNC_REFUSALS)
def put_settings(call: CurrentCall, query: Annotated[DryRun, Query()], body: SettingsBody) -> Response:
    """Settings that are left out keep their values."""
    return configure(
        call, query, lambda tx, actor, run: reply(edits.put_settings(tx, actor, body.root, run).roster.settings)
    )
