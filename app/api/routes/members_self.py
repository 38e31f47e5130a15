"""What every member may know of the directory: their own entry, and their colleagues' names."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Response
from pydantic import Field

from app.api.call import CurrentCall
from app.api.paging import Page, Paging
from app.api.routing import Routes
from app.api.views import directory as views
from app.api.views.directory import Colleague
from app.db.tx import Tx
from app.directory.model import entries
from app.directory.model.entries import Member
from app.directory.rules.words import matches
from app.directory.service import current as directory
from app.kernel.actor import Actor, Scope
from app.kernel.model import Model

routes = Routes("Members")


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


class ColleagueSearch(Paging):
    q: Annotated[str, Field(max_length=200)] | None = None
    """Words that are all in the name or the ref, whatever their case and accents."""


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


@routes.query("/colleagues", Scope.READ, Scope.DECIDE, response=Page[Colleague])
def list_colleagues(call: CurrentCall, query: Annotated[ColleagueSearch, Query()]) -> Response:
    """The active people of the tenant in order of `ref`, for choosing a delegate. Any member may ask."""

    def read(tx: Tx, actor: Actor) -> Page[Colleague]:
        roster = directory.roster(tx)
        found = {
            ref: member
            for ref, member in roster.members.items()
            if member.kind == "HUMAN"
            and roster.is_active(member, tx.now)
            and matches(query.q, ref, member.display_name)
        }
        page = views.page(call, tx, actor, query, found)
        return Page[Colleague](items=[views.colleague(each) for each in page.items], next_cursor=page.next_cursor)

    return call.read(read)
