"""The compiler's only window on the directory. It writes down each answer, and can answer from those notes alone."""

from collections.abc import Callable, Iterator
from datetime import date, datetime
from typing import TypeVar
from uuid import UUID

from app.authz.model import Authority, Case
from app.authz.rules import eligibility
from app.compiler.model import Candidate, CostCenterLink, Inputs
from app.directory.model.roster import Roster

K = TypeVar("K")
V = TypeVar("V")


class NotRecorded(LookupError):
    """Compiling again asked something that the first compilation did not, so the two differ."""


class Survey:
    def __init__(self, source: Roster | Inputs, case: Case, now: datetime) -> None:
        self._source = source
        self._case = case
        self._now = now
        zone = source.time_zone if isinstance(source, Inputs) else source.entities[case.legal_entity_ref].time_zone
        self.inputs = Inputs(time_zone=zone)

    def _ask(self, notes: Callable[[Inputs], dict[K, V]], key: K, answer: Callable[[Roster], V]) -> V:
        written = notes(self.inputs)
        if key not in written:
            if isinstance(self._source, Roster):
                written[key] = answer(self._source)
            elif key in notes(self._source):
                written[key] = notes(self._source)[key]
            else:
                raise NotRecorded(key)
        return written[key]

    def candidate(self, member_id: UUID) -> Candidate:
        def answer(roster: Roster) -> Candidate:
            member = roster.by_id[member_id]
            return Candidate(ref=member.ref, unfit=eligibility.unfit(roster, member, self._case, self._now))

        return self._ask(lambda notes: notes.people, member_id, answer)

    def member(self, ref: str) -> UUID | None:
        return self._ask(lambda notes: notes.members, ref, lambda roster: _id_of(roster, ref))

    def role_holders(self, role: str) -> list[UUID]:
        def answer(roster: Roster) -> list[UUID]:
            entity = self._case.legal_entity_ref
            return [m.membership_id for m in roster.by_role.get(role, ()) if m.holds(role, entity, self._now)]

        return self._ask(lambda notes: notes.roles, role, answer)

    def group_members(self, group: str) -> list[UUID]:
        return self._ask(
            lambda notes: notes.groups, group, lambda roster: [m.membership_id for m in roster.by_group.get(group, ())]
        )

    def groups_of(self, member_id: UUID) -> list[str]:
        return self._ask(lambda notes: notes.groups_of, member_id, lambda roster: list(roster.by_id[member_id].groups))

    def manager(self, member_id: UUID) -> UUID | None:
        return self._ask(
            lambda notes: notes.managers, member_id, lambda roster: _id_of(roster, roster.by_id[member_id].manager_ref)
        )

    def managers(self, member_id: UUID) -> Iterator[UUID]:
        while above := self.manager(member_id):
            yield above
            member_id = above

    def cost_center(self, ref: str) -> CostCenterLink:
        def answer(roster: Roster) -> CostCenterLink:
            center = roster.cost_centers.get(ref)
            return (
                CostCenterLink(owner=_id_of(roster, center.owner_ref), parent_ref=center.parent_ref)
                if center
                else CostCenterLink()
            )

        return self._ask(lambda notes: notes.cost_centers, ref, answer)

    def authority(self, member_id: UUID, cost_center: str | None) -> list[Authority]:
        return self._ask(
            lambda notes: notes.authority,
            f"{member_id}@{cost_center}" if cost_center else str(member_id),
            lambda roster: eligibility.authorities(roster, roster.by_id[member_id], self._case, cost_center, self._now),
        )

    def is_working_day(self, day: date) -> bool:
        entity = self._case.legal_entity_ref
        return self._ask(
            lambda notes: notes.working_days, day.isoformat(), lambda roster: day in roster.working_days(entity)
        )


def _id_of(roster: Roster, ref: str | None) -> UUID | None:
    member = roster.members.get(ref) if ref else None
    return member.membership_id if member else None
