from typing import Annotated, Literal
from uuid import UUID

from fastapi import Path, Query, Response

from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Routes
from app.authz import errors
from app.authz import service as delegations
from app.authz.model import Delegation, DelegationScope, DelegationStatus
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor, Scope
from app.kernel.model import Instant, Model
from app.policy.service import current as policies

routes = Routes("Delegations")

DelegationId = Annotated[UUID, Path(alias="delegationId")]


class DelegationParameters(Paging):
    status: Literal["standing", "all"] = "standing"
    """`standing` are the scheduled and the active ones."""


class DelegationView(Model):
    delegation_id: UUID
    status: DelegationStatus
    delegator_membership_id: UUID
    delegator_name: str
    delegate_membership_id: UUID
    delegate_name: str
    valid_from: Instant
    valid_until: Instant
    scope: DelegationScope
    reason: str | None
    revoked_at: Instant | None
    version: int
    etag: str


def _view(tx: Tx, delegation: Delegation, reason: str | None) -> DelegationView:
    members = directory.roster(tx).by_id
    return DelegationView(
        delegation_id=delegation.id,
        status=delegation.status(tx.now),
        delegator_membership_id=delegation.delegator_membership_id,
        delegator_name=members[delegation.delegator_membership_id].display_name,
        delegate_membership_id=delegation.delegate_membership_id,
        delegate_name=members[delegation.delegate_membership_id].display_name,
        valid_from=delegation.valid_from,
        valid_until=delegation.valid_until,
        scope=delegation.scope,
        reason=reason,
        revoked_at=delegation.revoked_at,
        version=delegation.version,
        etag=str(delegation.tag),
    )


def _views(tx: Tx, found: list[Delegation]) -> list[DelegationView]:
    reasons = delegations.reasons_of(tx, found)
    return [_view(tx, each, reasons.get(each.id)) for each in found]


@routes.command(
    "POST",
    "/delegations",
    Scope.DECIDE,
    Scope.ADMIN,
    status=201,
    response=DelegationView,
    refusals=[
        errors.NotYourDelegation,
        errors.NotToYourself,
        errors.HumansOnly,
        errors.DelegationOverlap,
        errors.DelegationCycle,
    ],
)
def create_delegation(call: CurrentCall, body: delegations.NewDelegation) -> Response:
    """Let someone decide your current and new tasks for a time, within a scope. A `workflow-admin` can arrange it."""

    def act(tx: Tx, actor: Actor) -> Reply:
        created = delegations.create(tx, actor, body, policies.policy(tx).types)
        return reply(
            _view(tx, created, body.reason), 201, tag=created.tag, location=call.link(f"/delegations/{created.id}")
        )

    return call.write(act, configures=True)


@routes.query("/delegations", Scope.READ, response=Page[DelegationView])
def list_delegations(call: CurrentCall, parameters: Annotated[DelegationParameters, Query()]) -> Response:
    """Those you gave or hold, newest first. A `workflow-admin` or an `auditor` sees everyone's."""

    def query(tx: Tx, actor: Actor) -> Page[DelegationView]:
        pager = call.pager(tx, actor, parameters)
        found = delegations.page(tx, actor, pager.after_id, pager.limit + 1, ended_too=parameters.status == "all")
        items, cursor = pager.cut(found, lambda each: each.id)
        return Page[DelegationView](items=_views(tx, items), next_cursor=cursor)

    return call.read(query)


@routes.query("/delegations/{delegationId}", Scope.READ, response=DelegationView)
def get_delegation(call: CurrentCall, delegation_id: DelegationId) -> Response:
    def query(tx: Tx, actor: Actor) -> Reply:
        found = delegations.find(tx, actor, delegation_id)
        return reply(_views(tx, [found])[0], tag=found.tag)

    return call.read(query)


@routes.command(
    "DELETE",
    "/delegations/{delegationId}",
    Scope.DECIDE,
    Scope.ADMIN,
    status=204,
    if_match=("delegation",),
    response=None,
    refusals=[errors.NotYourDelegation, errors.DelegationEnded],
)
def revoke_delegation(call: CurrentCall, delegation_id: DelegationId) -> Response:
    """End a delegation at once. Once this is answered, no decision under it can commit."""
    return call.write_on(
        lambda tx, actor: delegations.find(tx, actor, delegation_id),
        lambda tx, actor, found: reply(None, 204, tag=delegations.revoke(tx, actor, found, call.tag).tag),
        configures=True,
    )
