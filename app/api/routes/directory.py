from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from app.api import bodies
from app.api.call import CurrentCall, shaped_like
from app.api.routing import DryRun, Routes
from app.api.views.directory import SYNC_REFUSALS, SyncResult, partial, synchronise
from app.directory.model import entries
from app.kernel.actor import Scope
from app.kernel.canonical import Json
from app.kernel.model import Model

routes = Routes("Directory")

_Entries = Annotated[list[Json], Field(max_length=500_000)]


class DirectorySync(Model):
    """Fields that are left out of an existing entry keep their values; a list that is given replaces the old one."""

    legal_entities: Annotated[_Entries, shaped_like(list[partial(entries.LegalEntity)])] | None = None
    members: Annotated[_Entries, shaped_like(list[partial(entries.Member)])] | None = None
    cost_centers: Annotated[_Entries, shaped_like(list[partial(entries.CostCenter)])] | None = None
    authority: Annotated[_Entries, shaped_like(list[partial(entries.Grant)])] | None = None
    calendars: Annotated[_Entries, shaped_like(list[partial(entries.Calendar)])] | None = None
    exchange_rates: Annotated[_Entries, shaped_like(list[entries.ExchangeRate])] | None = None
    settings: Annotated[Json, shaped_like(entries.TenantSettings)] | None = None


@routes.command(
    "POST",
    "/directory/sync",
    Scope.ADMIN,
    response=SyncResult,
    body_limit=bodies.DIRECTORY_LIMIT,
    refusals=SYNC_REFUSALS,
)
def sync_directory(call: CurrentCall, query: Annotated[DryRun, Query()], body: DirectorySync) -> Response:
    """Create or update what is listed, by `ref`, all or nothing. What is not listed stays as it is."""
    request = {field.alias or name: getattr(body, name) for name, field in DirectorySync.model_fields.items()}
    return synchronise(call, query, lambda tx, actor, run: run(tx, actor, request))
