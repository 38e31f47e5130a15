"""Giving, listing and revoking delegations."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Annotated
from uuid import UUID

from pydantic import StringConstraints

from app.audit import service as audit
from app.audit.model import Fact
from app.authz import errors, store
from app.authz.model import Delegation, DelegationScope
from app.authz.rules.actors import against_scope
from app.authz.rules.delegations import Delegations, require_room_for
from app.db import jobs
from app.db.cache import StampedCache
from app.db.tx import Tx
from app.directory.model.roster import Roster
from app.directory.service import current as directory
from app.kernel.actor import Actor, Role, Scope
from app.kernel.clock import rfc3339
from app.kernel.etag import Tag
from app.kernel.ids import new_id
from app.kernel.model import Instant, Model
from app.kernel.refusal import FieldError, NotFound, require_valid

# The job that tells a delegate of the tasks that are open already.
DELEGATION_BEGINS = "delegation-begins"

_OVERSEERS = (Role.WORKFLOW_ADMIN, Role.AUDITOR)
_standing: StampedCache[Delegations] = StampedCache()


class NewDelegation(Model):
    delegator_membership_id: UUID | None = None
    """By default the caller."""
    delegate_membership_id: UUID
    valid_from: Instant | None = None
    """By default, and if it is past, now."""
    valid_until: Instant
    """Exclusive."""
    scope: DelegationScope = DelegationScope()
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=3, max_length=10_000)]


def standing(tx: Tx) -> Delegations:
    """Like the directory, delegations change only under the exclusive authority lock, and with a new stamp."""
    stamp = directory.roster(tx).tenant.configuration_stamp
    # A day's margin, so that a clock which is set back finds nothing missing.
    return _standing.get(tx, stamp, lambda: Delegations(store.standing_since(tx, tx.now - timedelta(days=1))))


def find(tx: Tx, actor: Actor, delegation_id: UUID) -> Delegation:
    found = store.find(tx, delegation_id)
    if found is None or not (_takes_part(actor, found) or actor.holds(*_OVERSEERS)):
        raise NotFound
    audit.aim_at(tx, "DELEGATION", found.id)
    return found


def page(tx: Tx, actor: Actor, before: UUID | None, limit: int, *, ended_too: bool) -> list[Delegation]:
    member_id = None if actor.holds(*_OVERSEERS) else actor.membership_id
    return store.page(tx, member_id, before or UUID(int=2**128 - 1), limit, ended_too=ended_too)


def reasons_of(tx: Tx, delegations: list[Delegation]) -> dict[UUID, str]:
    return store.reasons_of(tx, [each.id for each in delegations])


def create(tx: Tx, actor: Actor, new: NewDelegation, document_types: Collection[str]) -> Delegation:
    delegator_id = new.delegator_membership_id or actor.membership_id
    if delegator_id == actor.membership_id:
        _require_scope(actor, Scope.DECIDE)
        actor.require_anywhere(Role.REVIEWER)
    else:
        _require_admin(actor)
        if new.delegate_membership_id == actor.membership_id:
            raise errors.NotToYourself
    require_valid(_faults(new, delegator_id, directory.roster(tx), document_types, tx))

    def as_of_now() -> Delegation:
        # It never reaches back: no decision made before it existed can seem to have been made under it.
        start = min(max(new.valid_from or tx.now, tx.now), new.valid_until - timedelta(milliseconds=1))
        return Delegation(
            new_id(),
            delegator_id,
            new.delegate_membership_id,
            new.scope,
            start,
            new.valid_until,
            actor.membership_id,
            tx.now,
        )

    require_room_for(as_of_now(), standing(tx), tx.now)
    directory.change_configuration(tx)
    delegation = as_of_now()
    store.add(tx, delegation, new.reason)
    payload = {"delegationId": str(delegation.id), "delegateId": str(delegation.delegate_membership_id)}
    jobs.enqueue(tx, DELEGATION_BEGINS, payload, due_at=delegation.valid_from)
    _record(tx, actor, "DELEGATION_CREATED", delegation)
    return delegation


def revoke(tx: Tx, actor: Actor, delegation: Delegation, tag: Tag) -> Delegation:
    """The delegator takes it back, the delegate declines it, or a workflow-admin ends it."""
    if not _takes_part(actor, delegation):
        _require_admin(actor)
    elif not actor.holds(Role.WORKFLOW_ADMIN):
        _require_scope(actor, Scope.DECIDE)
    if delegation.status(tx.now) in ("REVOKED", "EXPIRED"):
        raise errors.DelegationEnded
    tag.require(delegation.tag)
    directory.change_configuration(tx)
    return end(tx, actor, delegation)


def end(tx: Tx, actor: Actor, delegation: Delegation) -> Delegation:
    """The caller has called `change_configuration`."""
    revoked = replace(
        delegation, revoked_at=tx.now, revoked_by_membership_id=actor.membership_id, version=delegation.version + 1
    )
    store.save_revocation(tx, revoked)
    _record(tx, actor, "DELEGATION_REVOKED", revoked)
    return revoked


def _takes_part(actor: Actor, delegation: Delegation) -> bool:
    return actor.membership_id in (delegation.delegator_membership_id, delegation.delegate_membership_id)


def _require_admin(actor: Actor) -> None:
    if not actor.holds(Role.WORKFLOW_ADMIN):
        raise errors.NotYourDelegation
    if not actor.is_human:
        raise errors.HumansOnly
    _require_scope(actor, Scope.ADMIN)


def _require_scope(actor: Actor, scope: Scope) -> None:
    if refusal := against_scope(actor, scope):
        raise refusal


def _faults(
    new: NewDelegation, delegator_id: UUID, roster: Roster, document_types: Collection[str], tx: Tx
) -> Iterator[FieldError]:
    for at, member_id in (
        ("/delegatorMembershipId", delegator_id),
        ("/delegateMembershipId", new.delegate_membership_id),
    ):
        member = roster.by_id.get(member_id)
        if member is None or not roster.is_active(member, tx.now):
            yield FieldError(at, "unknown-reference", "There is no active member with this id.")
        elif member.kind != "HUMAN" or all(grant.role_key != Role.REVIEWER for grant in member.roles):
            yield FieldError(at, "not-a-reviewer", "A delegation is between people who have the role reviewer.")
    if new.delegate_membership_id == delegator_id:
        yield FieldError("/delegateMembershipId", "same-person", "The delegate must be someone else.")
    if new.valid_until <= max(new.valid_from or tx.now, tx.now):
        yield FieldError("/validUntil", "empty-window", "validUntil must be in the future, and later than validFrom.")
    for name, refs, known, noun in (
        ("documentTypes", new.scope.document_types, document_types, "document type"),
        ("legalEntityRefs", new.scope.legal_entity_refs, roster.entities, "legal entity"),
        ("costCenterRefs", new.scope.cost_center_refs, roster.cost_centers, "cost centre"),
    ):
        for index, ref in enumerate(refs or ()):
            if ref not in known:
                yield FieldError(f"/scope/{name}/{index}", "unknown-reference", f"There is no {noun} {ref!r}.")


def _record(tx: Tx, actor: Actor, action: str, delegation: Delegation) -> None:
    members = directory.roster(tx).by_id
    facts = {
        "delegatorMembershipId": str(delegation.delegator_membership_id),
        "delegatorRef": members[delegation.delegator_membership_id].ref,
        "delegateMembershipId": str(delegation.delegate_membership_id),
        "delegateRef": members[delegation.delegate_membership_id].ref,
        "validFrom": rfc3339(delegation.valid_from),
        "validUntil": rfc3339(delegation.valid_until),
        "scope": delegation.scope.to_json(),
    }
    audit.record(tx, audit.of_configuration(tx), actor, [Fact(action, "DELEGATION", delegation.id, facts)])
