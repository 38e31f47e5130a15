"""Roles and groups, which exist once a member has them."""

from typing import Annotated
from uuid import UUID

from fastapi import Path, Query, Response
from pydantic import Field

from app.api.call import CurrentCall
from app.api.paging import Page
from app.api.routing import DryRun, Routes
from app.api.views import directory as views
from app.api.views.directory import READ_SCOPES, SYNC_REFUSALS, Colleague, Listing, SyncResult
from app.db.tx import Tx
from app.directory.model.entries import RoleGrant, Windowed
from app.directory.service import edits
from app.kernel.actor import Actor, Role, Scope
from app.kernel.model import Key, Model, Ref

routes = Routes("Members")

RoleKey = Annotated[Key, Path(alias="roleKey")]
GroupRef = Annotated[Ref, Path(alias="groupRef")]
Preview = Annotated[DryRun, Query()]


class RoleSummary(Model):
    role_key: str
    built_in: bool
    member_count: int
    """Everyone who is given the role, for whatever entity or window."""


class GroupSummary(Model):
    ref: str
    member_count: int


class Listed(Model):
    """Only `ref` names the member. The id and the name are accepted so that what is read can be sent back."""

    ref: Ref
    membership_id: UUID | None = None
    display_name: str | None = None


class RoleHolder(Listed, Windowed):
    """A member who has the role for two legal entities is listed twice."""

    legal_entity_ref: Ref | None = None
    active: bool | None = None
    """Whether the member is active and the role within its window. Ignored when sent."""


class RoleHolders(Model):
    items: Annotated[list[RoleHolder], Field(max_length=100_000)]
    next_cursor: None = None
    """Null, because sending one page of several back would remove everyone on the others."""


class GroupMembers(Model):
    items: Annotated[list[Listed], Field(max_length=100_000)]
    next_cursor: None = None
    """Null, because sending one page of several back would remove everyone on the others."""


@routes.query("/roles", *READ_SCOPES, response=Page[RoleSummary])
def list_roles(call: CurrentCall, query: Annotated[Listing, Query()]) -> Response:
    """The built-in roles, and the tenant's own that someone has."""

    def read(tx: Tx, actor: Actor) -> Page[RoleSummary]:
        held, built_in = views.readable(tx, actor, query).by_role, {role.value for role in Role}
        roles = {
            key: RoleSummary(role_key=key, built_in=key in built_in, member_count=len(held.get(key, ())))
            for key in built_in | held.keys()
        }
        return views.page(call, tx, actor, query, roles)

    return call.read(read)


@routes.query("/roles/{roleKey}/members", *READ_SCOPES, response=Page[RoleHolder])
def list_role_members(call: CurrentCall, role_key: RoleKey, query: Annotated[Listing, Query()]) -> Response:
    def read(tx: Tx, actor: Actor) -> Page[RoleHolder]:
        roster, moment = views.readable(tx, actor, query), query.as_of or tx.now
        holders = {
            # No ref has a tab, and it sorts before every character that one can have.
            f"{member.ref}\t{position:03}": RoleHolder(
                **dict(views.colleague(member)),
                legal_entity_ref=grant.legal_entity_ref,
                valid_from=grant.valid_from,
                valid_until=grant.valid_until,
                active=roster.is_active(member, moment) and grant.in_window(moment),
            )
            for member in roster.by_role.get(role_key, ())
            for position, grant in enumerate(held for held in member.roles if held.role_key == role_key)
        }
        return views.page(call, tx, actor, query, holders)

    return call.read(read)


@routes.command("PUT", "/roles/{roleKey}/members", Scope.ADMIN, response=SyncResult, refusals=SYNC_REFUSALS)
def replace_role_members(call: CurrentCall, role_key: RoleKey, query: Preview, body: RoleHolders) -> Response:
    """Give the role to those listed, and take it from everyone else."""
    limits = [name for name in RoleGrant.model_fields if name in RoleHolder.model_fields]
    wanted = [
        (item.ref, RoleGrant(role_key=role_key, **{name: getattr(item, name) for name in limits}))
        for item in body.items
    ]
    return views.synchronise(call, query, lambda tx, actor, run: edits.replace_role(tx, actor, role_key, wanted, run))


@routes.query("/groups", *READ_SCOPES, response=Page[GroupSummary])
def list_groups(call: CurrentCall, query: Annotated[Listing, Query()]) -> Response:
    def read(tx: Tx, actor: Actor) -> Page[GroupSummary]:
        groups = views.readable(tx, actor, query).by_group
        found = {ref: GroupSummary(ref=ref, member_count=len(members)) for ref, members in groups.items()}
        return views.page(call, tx, actor, query, found)

    return call.read(read)


@routes.query("/groups/{groupRef:path}/members", *READ_SCOPES, response=Page[Colleague])
def list_group_members(call: CurrentCall, group_ref: GroupRef, query: Annotated[Listing, Query()]) -> Response:
    def read(tx: Tx, actor: Actor) -> Page[Colleague]:
        members = views.readable(tx, actor, query).by_group.get(group_ref, ())
        return views.page(call, tx, actor, query, {member.ref: views.colleague(member) for member in members})

    return call.read(read)


@routes.command("PUT", "/groups/{groupRef:path}/members", Scope.ADMIN, response=SyncResult, refusals=SYNC_REFUSALS)
def replace_group_members(call: CurrentCall, group_ref: GroupRef, query: Preview, body: GroupMembers) -> Response:
    """Make those listed the group's only members."""
    refs = [item.ref for item in body.items]
    return views.synchronise(call, query, lambda tx, actor, run: edits.replace_group(tx, actor, group_ref, refs, run))
