from dataclasses import replace
from datetime import datetime

from app.authz.errors import HumansOnly, OwnDocument, missing_scope
from app.authz.model import INTERESTED, Relation
from app.directory.errors import TenantClosed, TenantSuspended
from app.directory.model.entries import Member
from app.directory.model.roster import Roster
from app.kernel.actor import Actor, Identity, Role, Scope, missing_role
from app.kernel.refusal import NotFound, Refusal


def actor_for(roster: Roster, identity: Identity, now: datetime) -> Actor:
    """To anyone but an active member, the tenant looks like one that does not exist."""
    member = roster.by_identity.get((identity.issuer, identity.subject))
    if member is None or not roster.is_active(member, now):
        raise NotFound
    actor = as_actor(member, identity, now)
    if roster.tenant.status == "SUSPENDED":
        raise TenantSuspended
    if roster.tenant.status == "CLOSED" and not actor.holds_anywhere(Role.AUDITOR, Role.RECORDS_MANAGER):
        raise TenantClosed
    return actor


def as_actor(member: Member, identity: Identity, now: datetime) -> Actor:
    return Actor(
        identity=identity,
        membership_id=member.membership_id,
        ref=member.ref,
        display_name=member.display_name,
        is_human=member.kind == "HUMAN",
        roles=member.roles_at(now),
        clearances=frozenset(member.clearances),
    )


def as_absent(member: Member, now: datetime) -> Actor:
    """For asking what a member who is not the caller could do."""
    return as_actor(member, Identity(member.issuer, member.subject, frozenset(Scope)), now)


def with_every_scope(actor: Actor) -> Actor:
    """For telling a reader what they could do: they may well act with another token than the one they read with."""
    return replace(actor, identity=replace(actor.identity, scopes=frozenset(Scope)))


def against_administering(actor: Actor, entity: str | None, relations: frozenset[Relation]) -> Refusal | None:
    """Stepping in takes a human workflow-admin who is no party to the document. `relations` are the actor's own."""
    if not actor.holds(Role.WORKFLOW_ADMIN, entity=entity):
        return missing_role(Role.WORKFLOW_ADMIN)
    if not actor.is_human:
        return HumansOnly()
    if relations & INTERESTED:
        return OwnDocument("This document concerns you, so another administrator has to do this.")
    return against_scope(actor, Scope.ADMIN)


def against_scope(actor: Actor, scope: Scope) -> Refusal | None:
    """For a route that serves several capacities, each with its own scope."""
    return None if scope in actor.identity.scopes else missing_scope(scope)
