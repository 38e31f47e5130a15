"""One tenant's whole directory at one moment, indexed for the questions that routing and deciding ask."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from app.directory.model.calendar import WEEKDAYS, WorkingDays
from app.directory.model.entries import SECTIONS, Calendar, CostCenter, Grant, LegalEntity, Member, TenantSettings
from app.directory.model.standing import DEFAULT_REGION, Quotas


@dataclass(frozen=True, slots=True)
class Tenant:
    id: UUID
    slug: str
    display_name: str
    issuer: str
    status: str
    configuration_stamp: UUID
    home_region: str = DEFAULT_REGION
    quotas: Quotas = field(default_factory=Quotas)


@dataclass(frozen=True)
class Roster:
    """Shared between requests, so it is never changed: a change makes a new one."""

    tenant: Tenant
    settings: TenantSettings = field(default_factory=TenantSettings)
    # For each of `SECTIONS`, its entries by ref.
    sections: Mapping[str, Mapping[str, Any]] = field(default_factory=lambda: {name: {} for name in SECTIONS})
    # Members whose principal the operator has disabled, in every tenant.
    disabled: frozenset[UUID] = frozenset()

    @property
    def members(self) -> Mapping[str, Member]:
        return self.sections["members"]

    @property
    def entities(self) -> Mapping[str, LegalEntity]:
        return self.sections["legalEntities"]

    @property
    def cost_centers(self) -> Mapping[str, CostCenter]:
        return self.sections["costCenters"]

    @property
    def calendars(self) -> Mapping[str, Calendar]:
        return self.sections["calendars"]

    @property
    def grants(self) -> Mapping[str, Grant]:
        return self.sections["authority"]

    @cached_property
    def by_id(self) -> Mapping[UUID, Member]:
        return {member.membership_id: member for member in self.members.values()}

    @cached_property
    def by_identity(self) -> Mapping[tuple[str, str], Member]:
        return {(member.issuer, member.subject): member for member in self.members.values()}

    @cached_property
    def by_employee_ref(self) -> Mapping[str, Member]:
        return {member.employee_ref: member for member in self.members.values() if member.employee_ref}

    @cached_property
    def by_role(self) -> Mapping[str, list[Member]]:
        """Everyone who is given the role, for whatever entity or window, in order of ref."""
        found = defaultdict(list)
        for _, member in sorted(self.members.items()):
            for role in {grant.role_key for grant in member.roles}:
                found[role].append(member)
        return dict(found)

    @cached_property
    def by_group(self) -> Mapping[str, list[Member]]:
        found = defaultdict(list)
        for _, member in sorted(self.members.items()):
            for group in member.groups:
                found[group].append(member)
        return dict(found)

    @cached_property
    def by_manager(self) -> Mapping[str, list[Member]]:
        found = defaultdict(list)
        for _, member in sorted(self.members.items()):
            if member.manager_ref:
                found[member.manager_ref].append(member)
        return dict(found)

    @cached_property
    def by_owner(self) -> Mapping[str, list[CostCenter]]:
        found = defaultdict(list)
        for _, center in sorted(self.cost_centers.items()):
            if center.owner_ref:
                found[center.owner_ref].append(center)
        return dict(found)

    @cached_property
    def grants_by_member(self) -> Mapping[str, list[Grant]]:
        found = defaultdict(list)
        for _, grant in sorted(self.grants.items()):
            if grant.status == "ACTIVE":
                found[grant.member_ref].append(grant)
        return dict(found)

    def is_active(self, member: Member, now: datetime) -> bool:
        return member.status == "ACTIVE" and member.in_window(now) and member.membership_id not in self.disabled

    def holders(self, role: str, entity: str | None, now: datetime) -> list[Member]:
        """The active members who hold a role across the tenant, or for the given legal entity."""
        return [m for m in self.by_role.get(role, ()) if m.holds(role, entity, now) and self.is_active(m, now)]

    def lineage(self, cost_center_ref: str | None) -> Iterator[CostCenter]:
        """A cost centre and those above it, nearest first."""
        while cost_center_ref and (found := self.cost_centers.get(cost_center_ref)):
            yield found
            cost_center_ref = found.parent_ref

    def managers_of(self, member: Member) -> Iterator[Member]:
        """The line above a member, nearest first."""
        while member.manager_ref:
            member = self.members[member.manager_ref]
            yield member

    def below(self, manager_ref: str) -> set[str]:
        """The refs of a member's reports, and of theirs, all the way down."""
        found, waiting = set(), [manager_ref]
        while waiting:
            reports = [member.ref for member in self.by_manager.get(waiting.pop(), ())]
            found.update(reports)
            waiting += reports
        return found

    def working_days(self, entity_ref: str) -> WorkingDays:
        entity = self.entities[entity_ref]
        if entity.calendar_ref is None:
            return WorkingDays(entity.holidays)
        calendar = self.calendars[entity.calendar_ref]
        weekend = None if calendar.weekend is None else frozenset(WEEKDAYS.index(day) for day in calendar.weekend)
        return WorkingDays(
            calendar.holidays or entity.holidays,
            weekend,
            frozenset(calendar.closed_dates),
            frozenset(calendar.open_dates),
        )
