"""Choosing a person from those whom the rules would accept."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from app.directory.model.entries import Member
from app.directory.model.roster import Roster
from app.intake.rules.search import words
from app.web.page import Page

_MOST = 200


@dataclass(frozen=True, slots=True)
class Choices:
    options: list[tuple[str, str]]
    # Too many to list, so the page asks for a part of the name.
    searchable: bool


def choices(page: Page, roster: Roster, fits: Callable[[Member], bool]) -> Choices:
    wanted = words(page.query.get("name"))

    def named(member: Member) -> bool:
        return not wanted or all(word in " ".join(words(f"{member.display_name} {member.ref}")) for word in wanted)

    others = (
        member
        for member in sorted(roster.members.values(), key=lambda member: member.display_name.casefold())
        if member.kind == "HUMAN" and member.membership_id != page.actor.membership_id and named(member)
    )
    found = list(islice((each for each in others if roster.is_active(each, page.now) and fits(each)), _MOST + 1))
    names = [member.display_name for member in found]
    options = [
        (str(each.membership_id), f"{name} ({each.ref})" if names.count(name) > 1 else name)
        for each, name in zip(found, names, strict=True)
    ]
    return Choices(options[:_MOST], bool(wanted) or len(found) > _MOST)
