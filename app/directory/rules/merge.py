"""Laying what a sync lists over the directory as it stands."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from app.directory.model.changes import Change, RateChange
from app.directory.model.entries import (
    SECTIONS,
    Entry,
    ExchangeRate,
    Grant,
    Member,
    RoleGrant,
    TenantSettings,
    ordered_roles,
)
from app.directory.model.roster import Roster
from app.kernel.actor import Role
from app.kernel.canonical import Json
from app.kernel.ids import new_id
from app.kernel.model import try_parse
from app.kernel.refusal import FieldError, pointer

_FIXED = ("membershipId", "issuer", "subject", "kind")
_HELD = ("roles", "groups", "clearances")


class Merge:
    """Collects every fault, so that the caller hears of all at once. An entry with a fault is left out."""

    def __init__(self, roster: Roster, request: Mapping[str, Any], now: datetime) -> None:
        self.changes: list[Change] = []
        self.errors: list[FieldError] = []
        self.unchanged = 0
        self.now = now
        # Every ref that is listed, well-formed or not, so that one fault does not make its referrers look wrong too.
        self.listed: dict[str, dict[str, Json]] = {section: {} for section in SECTIONS}
        # The entries that were left out, as they were sent, by their place in the request.
        self.faulty: dict[str, Json] = {}
        self._before = roster
        self._rejoiners: set[str] = set()
        self._settings = self._merge_settings(request.get("settings"))
        self._sections = {section: dict(entries) for section, entries in roster.sections.items()}
        for section in SECTIONS:
            for index, raw in enumerate(request.get(section) or ()):
                self._merge_entry(section, raw, pointer(section, index))
        self._end_authority_of_leavers()
        self.roster = replace(roster, settings=self._settings, sections=self._sections)

    def _merge_settings(self, raw: Json | None) -> TenantSettings:
        before = self._before.settings
        after, errors = try_parse(TenantSettings, before.to_json() | (raw or {}), "/settings")
        self.errors += errors
        if after and after != before:
            self.changes.append(Change("settings", "settings", before, after, "/settings"))
        return after or before

    def _merge_entry(self, section: str, raw: Json, at: str) -> None:
        ref = raw.get("ref")
        before: Entry | None = None
        if isinstance(ref, str):
            if ref in self.listed[section]:
                self.errors.append(FieldError(f"{at}/ref", "duplicate", f"{ref!r} is listed twice. List it once."))
                return
            self.listed[section][ref] = raw
            before = self._before.sections[section].get(ref)
        base = before.to_json() if before else self._defaults(section, ref)
        after, errors = try_parse(SECTIONS[section], base | raw, at)
        if section == "members":
            errors += _identity_changes(base if before else {"membershipId": base["membershipId"]}, raw, at)
        self.errors += errors
        if after is None or errors:
            self.faulty[at] = raw
            return
        if isinstance(after, Member):
            after = self._settle_member(after, before if isinstance(before, Member) else None, raw)
        elif isinstance(after, Grant) and self._has_left(after.member_ref):
            after = after.model_copy(update={"status": "ENDED"})
        self._keep(Change(section, after.ref, before, after, at))

    def _defaults(self, section: str, ref: object) -> Json:
        if section == "members":
            return {"membershipId": str(new_id()), "issuer": self._before.tenant.issuer}
        return {} if section == "authority" else {"name": ref if isinstance(ref, str) and ref.strip() else "unnamed"}

    def _settle_member(self, member: Member, before: Member | None, raw: Json) -> Member:
        if member.status == "ENDED":
            return member.model_copy(update=dict.fromkeys(_HELD, ()))
        if before and _starts_again(before, member, self.now):
            self._rejoiners.add(member.ref)
            member, before = member.model_copy(update={name: () for name in _HELD if name not in raw}), None
        return member.model_copy(update={"roles": ordered_roles(self._lapsing(each, before) for each in member.roles)})

    def _lapsing(self, grant: RoleGrant, before: Member | None) -> RoleGrant:
        if grant.role_key != Role.OVERRIDE_OPERATOR or grant.valid_until:
            return grant
        # A nightly sync that names the role again must not renew it, or it would never lapse.
        for held in before.roles if before else ():
            if held.model_copy(update={"valid_until": None}) == grant:
                return held
        start = max(grant.valid_from or self.now, self.now)
        return grant.model_copy(update={"valid_until": start + timedelta(days=self._settings.override_role_days)})

    def _end_authority_of_leavers(self) -> None:
        for ref, grant in self._before.grants.items():
            gone = self._has_left(grant.member_ref) or grant.member_ref in self._rejoiners
            if gone and grant.status == "ACTIVE" and ref not in self.listed["authority"]:
                self._keep(Change("authority", ref, grant, grant.model_copy(update={"status": "ENDED"}), "/authority"))

    def _has_left(self, member_ref: str) -> bool:
        member = self._sections["members"].get(member_ref)
        return member is not None and member.status == "ENDED"

    def _keep(self, change: Change) -> None:
        self._sections[change.section][change.ref] = change.after
        if change.after == change.before:
            self.unchanged += 1
        else:
            self.changes.append(change)


def _starts_again(before: Member, after: Member, now: datetime) -> bool:
    """A membership that ran out and begins anew after a gap. One that is only prolonged has no new start."""
    if not (before.valid_until and after.valid_from):
        return False
    return before.has_lapsed(now) and after.valid_from > before.valid_until


def _identity_changes(fixed: Json, raw: Json, at: str) -> Iterator[FieldError]:
    for name in _FIXED:
        if name in fixed and raw.get(name, fixed[name]) != fixed[name]:
            message = f"A member's {name} is fixed. Leave it out; another identity is another member."
            yield FieldError(f"{at}/{name}", "immutable", message)


def read_rates(raw_rates: list[Json]) -> tuple[list[ExchangeRate], list[FieldError]]:
    rates: dict[tuple[object, ...], ExchangeRate] = {}
    errors: list[FieldError] = []
    for index, raw in enumerate(raw_rates):
        at = pointer("exchangeRates", index)
        rate, found = try_parse(ExchangeRate, raw, at)
        errors += found
        if rate and rate.from_ == rate.to:
            errors.append(FieldError(f"{at}/to", "same-currency", "A rate is between two different currencies."))
        elif rate and rates.setdefault(_pair_on_day(rate), rate) != rate:
            errors.append(
                FieldError(f"{at}/rate", "duplicate", "This day and pair is listed with two different rates.")
            )
    return list(rates.values()), errors


def rate_changes(rates: list[ExchangeRate], stored: list[ExchangeRate]) -> list[RateChange]:
    known = {_pair_on_day(rate): rate for rate in stored}
    return [RateChange(before, rate) for rate in rates if (before := known.get(_pair_on_day(rate))) != rate]


def _pair_on_day(rate: ExchangeRate) -> tuple[object, ...]:
    return rate.date, rate.from_, rate.to
