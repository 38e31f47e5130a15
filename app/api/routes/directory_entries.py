"""Legal entities, cost centres, the authority matrix and calendars. A ref may hold slashes."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import RootModel

from app.api.call import CurrentCall
from app.api.paging import Page
from app.api.routing import DryRun, Routes
from app.api.views.directory import (
    READ_SCOPES,
    SYNC_REFUSALS,
    AsOf,
    Listing,
    Searching,
    Section,
    agrees,
    fields_of,
)
from app.directory.model.entries import Calendar, CostCenter, Grant, LegalEntity, Status
from app.directory.rules.words import matches
from app.kernel.actor import Scope
from app.kernel.canonical import Json
from app.kernel.model import Code, Ref

routes = Routes("Directory")

ENTITIES = Section("legalEntities")
COST_CENTERS = Section("costCenters")
AUTHORITY = Section("authority")
CALENDARS = Section("calendars")

When = Annotated[AsOf, Query()]
Preview = Annotated[DryRun, Query()]


class LegalEntityBody(RootModel[Json]):
    root: Annotated[Json, fields_of(LegalEntity)]


class CostCenterBody(RootModel[Json]):
    root: Annotated[Json, fields_of(CostCenter)]


class GrantBody(RootModel[Json]):
    root: Annotated[Json, fields_of(Grant)]


class CalendarBody(RootModel[Json]):
    root: Annotated[Json, fields_of(Calendar)]


class EntityFilter(Searching):
    status: Status | None = None


class CostCenterFilter(Searching):
    status: Status | None = None
    owner_ref: Ref | None = None
    parent_ref: Ref | None = None


class GrantFilter(Listing):
    status: Status | None = None
    member_ref: Ref | None = None
    legal_entity_ref: Ref | None = None
    document_type: Code | None = None
    cost_center_ref: Ref | None = None


@routes.query("/legal-entities", *READ_SCOPES, response=Page[LegalEntity])
def list_legal_entities(call: CurrentCall, query: Annotated[EntityFilter, Query()]) -> Response:
    return ENTITIES.list(call, query, lambda e: agrees(e, query, "status") and matches(query.q, e.ref, e.name))


@routes.query("/legal-entities/{ref:path}", *READ_SCOPES, response=LegalEntity)
def get_legal_entity(call: CurrentCall, ref: str, query: When) -> Response:
    return ENTITIES.get(call, query, ref)


@routes.command("PUT", "/legal-entities/{ref:path}", Scope.ADMIN, response=LegalEntity, refusals=SYNC_REFUSALS)
def put_legal_entity(call: CurrentCall, ref: str, query: Preview, body: LegalEntityBody) -> Response:
    """Create or change a legal entity. Fields that are left out keep their values."""
    return ENTITIES.put(call, query, ref, body)


@routes.query("/cost-centers", *READ_SCOPES, response=Page[CostCenter])
def list_cost_centers(call: CurrentCall, query: Annotated[CostCenterFilter, Query()]) -> Response:
    def wanted(center: CostCenter) -> bool:
        return agrees(center, query, "status", "owner_ref", "parent_ref") and matches(query.q, center.ref, center.name)

    return COST_CENTERS.list(call, query, wanted)


@routes.query("/cost-centers/{ref:path}", *READ_SCOPES, response=CostCenter)
def get_cost_center(call: CurrentCall, ref: str, query: When) -> Response:
    return COST_CENTERS.get(call, query, ref)


@routes.command("PUT", "/cost-centers/{ref:path}", Scope.ADMIN, response=CostCenter, refusals=SYNC_REFUSALS)
def put_cost_center(call: CurrentCall, ref: str, query: Preview, body: CostCenterBody) -> Response:
    """Create or change a cost centre. Fields that are left out keep their values."""
    return COST_CENTERS.put(call, query, ref, body)


@routes.query("/authority", *READ_SCOPES, response=Page[Grant])
def list_authority(call: CurrentCall, query: Annotated[GrantFilter, Query()]) -> Response:
    """The grants that name what the filters name. For the grants that cover a document, see `/approvers`."""
    filters = ("status", "member_ref", "legal_entity_ref", "document_type", "cost_center_ref")
    return AUTHORITY.list(call, query, lambda grant: agrees(grant, query, *filters))


@routes.query("/authority/{ref:path}", *READ_SCOPES, response=Grant)
def get_grant(call: CurrentCall, ref: str, query: When) -> Response:
    return AUTHORITY.get(call, query, ref)


@routes.command("PUT", "/authority/{ref:path}", Scope.ADMIN, response=Grant, refusals=SYNC_REFUSALS)
def put_grant(call: CurrentCall, ref: str, query: Preview, body: GrantBody) -> Response:
    """Create or change a row of the authority matrix. Fields that are left out keep their values."""
    return AUTHORITY.put(call, query, ref, body)


@routes.query("/calendars", *READ_SCOPES, response=Page[Calendar])
def list_calendars(call: CurrentCall, query: Annotated[Searching, Query()]) -> Response:
    return CALENDARS.list(call, query, lambda calendar: matches(query.q, calendar.ref, calendar.name))


@routes.query("/calendars/{ref:path}", *READ_SCOPES, response=Calendar)
def get_calendar(call: CurrentCall, ref: str, query: When) -> Response:
    return CALENDARS.get(call, query, ref)


@routes.command("PUT", "/calendars/{ref:path}", Scope.ADMIN, response=Calendar, refusals=SYNC_REFUSALS)
def put_calendar(call: CurrentCall, ref: str, query: Preview, body: CalendarBody) -> Response:
    """Create or change a calendar. Fields that are left out keep their values."""
    return CALENDARS.put(call, query, ref, body)
