from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import Query, Response
from pydantic import BaseModel, Field, create_model

from app.api import bodies
from app.api.call import CurrentCall, reply, shaped_like
from app.api.paging import Page, Paging
from app.api.routing import DryRun, Routes
from app.db.tx import Tx
from app.directory.errors import LastAdmin, SelfGrant
from app.directory.model import entries
from app.directory.model.changes import SyncPlan
from app.directory.model.entries import Member
from app.directory.service import current as directory
from app.directory.service import sync
from app.kernel.actor import Actor, Role, Scope
from app.kernel.canonical import Json
from app.kernel.model import Model

routes = Routes("Directory")

READERS = (Role.TENANT_ADMIN, Role.POLICY_EDITOR, Role.POLICY_PUBLISHER, Role.WORKFLOW_ADMIN, Role.AUDITOR)


def partial(model: type[BaseModel]) -> Any:
    """Describes an entry of which only the ref has to be given."""
    optional: dict[str, Any] = {
        name: (Annotated[field.annotation, *field.metadata, Field(description=field.description)], None)
        for name, field in model.model_fields.items()
        if field.is_required() and name != "ref"
    }
    return create_model(f"{model.__name__}Change", __base__=model, **optional)


_Entries = Annotated[list[Json], Field(max_length=500_000)]


class DirectorySync(Model):
    """Fields that are left out of an existing entry keep their values; a list that is given replaces the old one."""

    legal_entities: Annotated[_Entries, shaped_like(list[partial(entries.LegalEntity)])] | None = None
    members: Annotated[_Entries, shaped_like(list[partial(Member)])] | None = None
    cost_centers: Annotated[_Entries, shaped_like(list[partial(entries.CostCenter)])] | None = None
    authority: Annotated[_Entries, shaped_like(list[partial(entries.Grant)])] | None = None
    calendars: Annotated[_Entries, shaped_like(list[partial(entries.Calendar)])] | None = None
    exchange_rates: Annotated[_Entries, shaped_like(list[entries.ExchangeRate])] | None = None
    settings: Annotated[Json, shaped_like(entries.TenantSettings)] | None = None


class ChangeView(Model):
    section: str
    ref: str
    action: Literal["CREATED", "UPDATED"]
    fields: list[str]


class SyncResult(Model):
    dry_run: bool
    created: int
    updated: int
    unchanged: int
    changes: list[ChangeView]
    """Exchange rates are counted and not listed."""


class Me(Model):
    tenant_id: UUID
    membership_id: UUID
    ref: str
    subject: str
    kind: str
    status: str
    display_name: str
    email: str | None
    employee_ref: str | None
    manager_ref: str | None
    roles: list[str]
    """The roles that hold right now, for some or all legal entities."""
    role_grants: list[entries.RoleGrant]
    groups: list[str]
    clearances: list[str]
    scopes: list[str]


def sync_result(plan: SyncPlan, *, dry_run: bool) -> SyncResult:
    befores = [*(change.before for change in plan.changes), *(change.before for change in plan.rates)]
    created = sum(before is None for before in befores)
    changes = [
        ChangeView(
            section=each.section, ref=each.ref, action="UPDATED" if each.before else "CREATED", fields=each.fields
        )
        for each in plan.changes
    ]
    return SyncResult(
        dry_run=dry_run, created=created, updated=len(befores) - created, unchanged=plan.unchanged, changes=changes
    )


@routes.command(
    "POST",
    "/directory/sync",
    Scope.ADMIN,
    response=SyncResult,
    body_limit=bodies.DIRECTORY_LIMIT,
    refusals=[LastAdmin, SelfGrant],
)
def sync_directory(call: CurrentCall, query: Annotated[DryRun, Query()], body: DirectorySync) -> Response:
    """Create or update what is listed, by `ref`, all or nothing. What is not listed stays as it is."""
    request = {field.alias or name: getattr(body, name) for name, field in DirectorySync.model_fields.items()}
    trusts = call.services.tokens.trusts
    if query.dry_run == "true":
        return call.read(lambda tx, actor: sync_result(sync.preview(tx, actor, request, trusts), dry_run=True))
    return call.write(
        lambda tx, actor: reply(sync_result(sync.sync(tx, actor, request, trusts), dry_run=False)), configures=True
    )


@routes.query("/members", Scope.ADMIN, Scope.READ, response=Page[Member])
def list_members(call: CurrentCall, paging: Annotated[Paging, Query()]) -> Response:
    """Members in order of `ref`, including those who have left."""

    def query(tx: Tx, actor: Actor) -> Page[Member]:
        actor.require(*READERS)
        pager, members = call.pager(tx, actor, paging), directory.roster(tx).members
        refs, cursor = pager.cut(sorted(ref for ref in members if ref > (pager.after or "")), str)
        return Page[Member](items=[members[ref] for ref in refs], next_cursor=cursor)

    return call.read(query)


@routes.query("/me", Scope.READ, response=Me)
def get_me(call: CurrentCall) -> Response:
    """The caller's own membership."""

    def query(tx: Tx, actor: Actor) -> Me:
        member = directory.roster(tx).by_id[actor.membership_id]
        shared = {
            name: getattr(member, name) for name in Me.model_fields if name in Member.model_fields and name != "roles"
        }
        return Me(
            **shared,
            tenant_id=tx.tenant_id,
            roles=sorted({role for role, _ in actor.roles}),
            role_grants=list(member.roles),
            scopes=sorted(actor.identity.scopes),
        )

    return call.read(query)
