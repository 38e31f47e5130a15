"""Limits on what an administrator may do for themselves, or to the tenant's ability to run itself."""

from datetime import datetime

from app.directory.errors import LastAdmin, SelfGrant
from app.directory.model.changes import Change, SyncPlan
from app.directory.model.entries import CostCenter, Grant, Member, RoleGrant, Windowed
from app.directory.model.roster import Roster
from app.kernel.actor import Role
from app.kernel.refusal import FieldError

_NEEDS_ANOTHER_ADMIN = ("authority", "clearances", Role.OVERRIDE_OPERATOR)


def gains(change: Change, author_ref: str, outcome: Roster) -> list[str]:
    """What a change gives to the member who makes it. `outcome` is the directory after the whole sync."""
    before, after = change.before, change.after
    if isinstance(after, Grant):
        return ["authority"] if after.member_ref == author_ref and _widens(before, after) else []
    if isinstance(after, CostCenter):
        taken = after.owner_ref == author_ref and getattr(before, "owner_ref", None) != author_ref
        moved = isinstance(before, CostCenter) and _moves_under_grant(before, after, author_ref, outcome)
        return ["cost-center"] * taken + ["authority"] * moved
    if not isinstance(after, Member):
        return []
    if after.ref != author_ref or not isinstance(before, Member):
        taken = after.manager_ref == author_ref and getattr(before, "manager_ref", None) != author_ref
        return ["direct-report"] if taken else []
    found = [grant.role_key for grant in after.roles if not any(_role_within(grant, held) for held in before.roles)]
    found += [name for name in ("groups", "clearances") if set(getattr(after, name)) - set(getattr(before, name))]
    found += [name for name in ("managerRef", "employeeRef") if name in change.fields]
    return found + ([] if _window_within(after, before) else ["validUntil"])


def require_no_self_grant(roster: Roster, plan: SyncPlan, author_ref: str, now: datetime) -> None:
    errors = [
        FieldError(change.pointer, SelfGrant.code, f"This gives you {gain}.")
        for change in plan.changes
        for gain in gains(change, author_ref, plan.roster)
        if gain in _NEEDS_ANOTHER_ADMIN
    ]
    if errors and len(roster.holders(Role.TENANT_ADMIN, None, now)) > 1:
        raise SelfGrant(errors=errors)


def require_lasting_admin(roster: Roster, now: datetime) -> None:
    """An administrator whose role or membership runs out does not count: the tenant would be locked on that day."""
    if not any(
        member.valid_until is None and grant.valid_until is None and grant.in_window(now)
        for member in roster.holders(Role.TENANT_ADMIN, None, now)
        for grant in member.roles
        if grant.role_key == Role.TENANT_ADMIN
    ):
        raise LastAdmin


def _moves_under_grant(before: CostCenter, after: CostCenter, author_ref: str, outcome: Roster) -> bool:
    """A grant covers the cost centres below its own, so moving one there widens it."""
    granted = {grant.cost_center_ref for grant in outcome.grants_by_member.get(author_ref, ())}
    if not granted or after.parent_ref == before.parent_ref:
        return False
    old, new = ({center.ref for center in outcome.lineage(each.parent_ref)} for each in (before, after))
    return bool(granted & (new - old))


def _widens(before: object, after: Grant) -> bool:
    if after.status == "ENDED":
        return False
    if not isinstance(before, Grant) or before.status == "ENDED" or before.member_ref != after.member_ref:
        return True
    dimensions = ("legal_entity_ref", "document_type", "cost_center_ref")
    return not (
        after.maximum_amount.currency == before.maximum_amount.currency
        and after.maximum_amount.value <= before.maximum_amount.value
        and all(getattr(before, name) in (None, getattr(after, name)) for name in dimensions)
        and _window_within(after, before)
    )


def _role_within(grant: RoleGrant, held: RoleGrant) -> bool:
    same = grant.role_key == held.role_key and held.legal_entity_ref in (None, grant.legal_entity_ref)
    return same and _window_within(grant, held)


def _window_within(inner: Windowed, outer: Windowed) -> bool:
    starts = outer.valid_from is None or (inner.valid_from is not None and inner.valid_from >= outer.valid_from)
    ends = outer.valid_until is None or (inner.valid_until is not None and inner.valid_until <= outer.valid_until)
    return starts and ends
