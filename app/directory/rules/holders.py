"""Replacing who holds a role or is in a group, as the entries of a sync."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from app.directory.model.entries import RoleGrant
from app.directory.model.roster import Roster
from app.kernel.canonical import Json
from app.kernel.model import suggestion
from app.kernel.refusal import FieldError

# As in a sync, a suggestion costs a pass over all members.
_SUGGESTIONS = 20


def with_role(roster: Roster, role_key: str, holders: Sequence[tuple[str, RoleGrant]]) -> list[Json]:
    """A member's listed grants come first and in order, so that a fault can be traced back to one."""
    listed = defaultdict(list)
    for ref, grant in holders:
        listed[ref].append(grant)
    return [
        {
            "ref": ref,
            "roles": [
                grant.to_json()
                for grant in (*listed[ref], *(held for held in roster.members[ref].roles if held.role_key != role_key))
            ],
        }
        for ref in dict.fromkeys([*listed, *(member.ref for member in roster.by_role.get(role_key, ()))])
    ]


def with_group(roster: Roster, group_ref: str, refs: Sequence[str]) -> list[Json]:
    wanted = dict.fromkeys([member.ref for member in roster.by_group.get(group_ref, ())], False)
    return [
        {"ref": ref, "groups": [each for each in roster.members[ref].groups if each != group_ref] + [group_ref] * stays}
        for ref, stays in (wanted | dict.fromkeys(refs, True)).items()
    ]


def unavailable(roster: Roster, refs: Sequence[str]) -> Iterator[FieldError]:
    """A sync would take an unknown ref for a new member, and would drop what is given to one who has left."""
    unknown = 0
    for index, ref in enumerate(refs):
        if ref not in roster.members:
            unknown += 1
            hint = suggestion(ref, roster.members) if unknown <= _SUGGESTIONS else ""
            yield FieldError(f"/items/{index}/ref", "unknown-reference", f"There is no member {ref!r}.{hint}")
        elif roster.members[ref].status == "ENDED":
            yield FieldError(f"/items/{index}/ref", "member-ended", f"{ref!r} has left. Set them to ACTIVE first.")
