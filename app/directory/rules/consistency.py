"""What must hold of a directory after a change."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from itertools import combinations

from app.directory.model.changes import Change
from app.directory.model.entries import CostCenter, Member, RoleGrant, Windowed
from app.directory.model.roster import Roster
from app.directory.rules.merge import Merge
from app.kernel.actor import Role
from app.kernel.canonical import Json
from app.kernel.model import YEARS, suggestion
from app.kernel.refusal import FieldError

_REFERENCES = {
    "managerRef": ("members", "member"),
    "ownerRef": ("members", "member"),
    "memberRef": ("members", "member"),
    "parentRef": ("costCenters", "cost centre"),
    "costCenterRef": ("costCenters", "cost centre"),
    "legalEntityRef": ("legalEntities", "legal entity"),
    "calendarRef": ("calendars", "calendar"),
}
# These act on what all legal entities share.
_TENANT_WIDE = (Role.TENANT_ADMIN, Role.POLICY_EDITOR, Role.POLICY_PUBLISHER)
# A suggestion costs a pass over the section, so a sync with thousands of faults gets them for the first few.
_SUGGESTIONS = 20


def faults(merge: Merge, trusts_issuer: Callable[[str], bool]) -> list[FieldError]:
    roster = merge.roster
    found: list[FieldError] = []
    # Also in entries that have another fault, or the caller would hear of these only on the second try.
    sent = {c.pointer: merge.listed[c.section].get(c.ref, {}) for c in merge.changes if c.section != "settings"}
    malformed = {error.pointer for error in merge.errors}
    for at, name, ref in _references(sent | merge.faulty):
        section, noun = _REFERENCES[name]
        known = roster.sections[section]
        if ref not in known and ref not in merge.listed[section] and at not in malformed:
            hint = suggestion(ref, known) if len(found) < _SUGGESTIONS else ""
            found.append(FieldError(at, "unknown-reference", f"There is no {noun} {ref!r}.{hint}"))
    for change in merge.changes:
        for part, at in _parts(change, merge):
            found += _limited_tenant_role(part, at)
            found += _window_faults(part, at)
    members = [(change.after, change) for change in merge.changes if isinstance(change.after, Member)]
    identities = Counter((member.issuer, member.subject) for member in roster.members.values())
    employees = Counter(member.employee_ref for member in roster.members.values())
    for member, change in members:
        at = change.pointer
        if change.before is None and not trusts_issuer(member.issuer):
            message = "This deployment accepts no tokens from that issuer. Ask the operator to add it."
            found.append(FieldError(f"{at}/issuer", "unknown-issuer", message))
        if change.before is None and identities[member.issuer, member.subject] > 1:
            message = "Another member has this subject. For someone who rejoins, set their earlier entry to ACTIVE."
            found.append(FieldError(f"{at}/subject", "duplicate", message))
        if member.employee_ref and employees[member.employee_ref] > 1:
            found.append(FieldError(f"{at}/employeeRef", "duplicate", "Another member has this employeeRef."))
    found += _cycles(merge)
    found += _incompatible_roles(roster, merge.changes, merge.now)
    return found


def _parts(change: Change, merge: Merge) -> Iterator[tuple[object, str]]:
    """An entry and its role grants, each with its place in the request."""
    yield change.after, change.pointer
    if isinstance(change.after, Member) and change.after.roles:
        # Stored roles are sorted, so the request's own list gives the positions.
        for index, raw in enumerate(merge.listed["members"][change.ref].get("roles", ())):
            if isinstance(raw, dict):
                yield RoleGrant.model_validate(raw), f"{change.pointer}/roles/{index}"


def _references(sent: Mapping[str, Json]) -> Iterator[tuple[str, str, str]]:
    """The place, field and value of each ref that was sent. One that was stored holds, as nothing is ever deleted."""
    for at, raw in sent.items():
        roles = raw["roles"] if isinstance(raw.get("roles"), list) else ()
        for place, part in ((at, raw), *((f"{at}/roles/{index}", role) for index, role in enumerate(roles))):
            for name in _REFERENCES if isinstance(part, dict) else ():
                if isinstance(part.get(name), str):
                    yield f"{place}/{name}", name, part[name]


def _limited_tenant_role(part: object, at: str) -> Iterator[FieldError]:
    if isinstance(part, RoleGrant) and part.legal_entity_ref and part.role_key in _TENANT_WIDE:
        message = f"{part.role_key} acts on the whole tenant, so it cannot be limited to a legal entity."
        yield FieldError(f"{at}/legalEntityRef", "tenant-wide-role", message)


def _window_faults(part: object, at: str) -> Iterator[FieldError]:
    if not isinstance(part, Windowed):
        return
    for name, moment in (("validFrom", part.valid_from), ("validUntil", part.valid_until)):
        # An instant at the very edge of what can be read could be stored, and then the directory would not load.
        if moment and not YEARS.start - 1 <= moment.year <= YEARS.stop:
            yield FieldError(f"{at}/{name}", "invalid-instant", "Use a year from 1900 to 2999, or leave this out.")
    if part.valid_from and part.valid_until and part.valid_until <= part.valid_from:
        yield FieldError(f"{at}/validUntil", "empty-window", "validUntil must be later than validFrom.")


def _cycles(merge: Merge) -> Iterator[FieldError]:
    managers = _in_cycles({ref: member.manager_ref for ref, member in merge.roster.members.items()})
    parents = _in_cycles({ref: center.parent_ref for ref, center in merge.roster.cost_centers.items()})
    for change in merge.changes:
        if isinstance(change.after, Member) and change.ref in managers:
            message = f"This makes {change.ref!r} their own manager: {managers[change.ref]}."
            yield FieldError(f"{change.pointer}/managerRef", "manager-cycle", message)
        if isinstance(change.after, CostCenter) and change.ref in parents:
            message = f"This puts {change.ref!r} below itself: {parents[change.ref]}."
            yield FieldError(f"{change.pointer}/parentRef", "cost-center-cycle", message)


def _in_cycles(above: Mapping[str, str | None]) -> dict[str, str]:
    """Each ref that is its own ancestor, with the loop written out."""
    found: dict[str, str] = {}
    seen: set[str] = set()
    for start in above:
        walk: list[str] = []
        ref: str | None = start
        while ref is not None and ref not in seen:
            seen.add(ref)
            walk.append(ref)
            ref = above.get(ref)
        if ref in walk:
            loop = walk[walk.index(ref) :]
            found |= dict.fromkeys(loop, " > ".join([*loop[:10], *["..."] * (len(loop) > 10), loop[0]]))
    return found


def _incompatible_roles(roster: Roster, changes: list[Change], now: datetime) -> Iterator[FieldError]:
    places = {change.ref: f"{change.pointer}/roles" for change in changes if change.section == "members"}
    named = {role for roles in roster.settings.incompatible_roles for role in roles}
    new_rule = any(change.section == "settings" for change in changes)
    for ref in roster.members if new_rule else places:
        held = [grant for grant in roster.members[ref].roles if grant.role_key in named and not grant.has_lapsed(now)]
        for one, other in combinations(held, 2):
            pair = {one.role_key, other.role_key}
            forbidden = len(pair) == 2 and any(pair <= set(roles) for roles in roster.settings.incompatible_roles)
            if forbidden and _overlap(one, other):
                message = f"{ref!r} would hold both {one.role_key} and {other.role_key}, which nobody may. Remove one."
                yield FieldError(places.get(ref, "/settings/incompatibleRoles"), "incompatible-roles", message)


def _overlap(one: Windowed, other: Windowed) -> bool:
    return not any(
        a.valid_until and b.valid_from and a.valid_until <= b.valid_from for a, b in ((one, other), (other, one))
    )
