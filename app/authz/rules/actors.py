from datetime import datetime

from app.directory.model.entries import Member
from app.directory.model.roster import Roster
from app.kernel.actor import Actor, Identity
from app.kernel.refusal import NotFound


def actor_for(roster: Roster, identity: Identity, now: datetime) -> Actor:
    """To anyone but an active member, the tenant looks like one that does not exist."""
    member = roster.by_identity.get((identity.issuer, identity.subject))
    if member is None or not roster.is_active(member, now) or roster.tenant.status != "ACTIVE":
        raise NotFound
    return as_actor(member, identity, now)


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
