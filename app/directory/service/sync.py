"""Changing the directory. The sync route, single entries and spreadsheets all come through here."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.directory.model.changes import Change, RateChange, SyncPlan
from app.directory.model.entries import SECTIONS, ExchangeRate, Member, TenantSettings
from app.directory.model.roster import Roster
from app.directory.rules import administration, consistency
from app.directory.rules.merge import Merge, rate_changes, read_rates
from app.directory.service import current
from app.directory.store import entries, rates, revisions, tenants
from app.kernel.actor import Actor, Role
from app.kernel.canonical import Json, labelled, sha256
from app.kernel.refusal import require_valid

TrustsIssuer = Callable[[str], bool]

_TARGETS = {
    "calendars": "CALENDAR",
    "legalEntities": "LEGAL_ENTITY",
    "members": "MEMBER",
    "costCenters": "COST_CENTER",
    "authority": "AUTHORITY",
    "settings": "SETTINGS",
}
_RATES_LISTED = 1000


def preview(tx: Tx, actor: Actor, request: Mapping[str, Any], trusts_issuer: TrustsIssuer) -> SyncPlan:
    """What a sync would change. It is refused exactly when the sync would be."""
    actor.require(Role.TENANT_ADMIN)
    roster = current.roster(tx)
    listed_rates, rate_errors = read_rates(request.get("exchangeRates") or [])
    merge = Merge(roster, request, tx.now)
    require_valid([*merge.errors, *consistency.faults(merge, trusts_issuer), *rate_errors])
    administration.require_lasting_admin(merge.roster, tx.now)
    changed_rates = rate_changes(listed_rates, _stored_rates(tx, listed_rates))
    unchanged = merge.unchanged + len(listed_rates) - len(changed_rates)
    plan = SyncPlan(merge.roster, merge.changes, changed_rates, unchanged)
    administration.require_no_self_grant(roster, plan, actor.ref, tx.now)
    return plan


def sync(tx: Tx, actor: Actor, request: Mapping[str, Any], trusts_issuer: TrustsIssuer) -> SyncPlan:
    plan = preview(tx, actor, request, trusts_issuer)
    # Rates alone hold back no decision. No process keeps a copy of them, and a command reads a day's rates in
    # one statement and records those it used, so it sees a whole import or none of it.
    if plan.changes:
        current.change_configuration(tx)
    if plan.changes or plan.rates:
        apply(tx, actor, plan)
    return plan


@dataclass(frozen=True, slots=True)
class Run:
    """How a use case that ends in a sync is to run it: for real, or as a preview."""

    trusts_issuer: TrustsIssuer
    dry: bool

    def __call__(self, tx: Tx, actor: Actor, request: Mapping[str, Any]) -> SyncPlan:
        return (preview if self.dry else sync)(tx, actor, request, self.trusts_issuer)


def plan_offline(roster: Roster, request: Mapping[str, Any], now: datetime) -> SyncPlan:
    """A directory read from a sync request alone, with no database and no author."""
    listed_rates, rate_errors = read_rates(request.get("exchangeRates") or [])
    merge = Merge(roster, request, now)
    require_valid([*merge.errors, *consistency.faults(merge, lambda _: True), *rate_errors])
    return SyncPlan(merge.roster, merge.changes, rate_changes(listed_rates, []), merge.unchanged)


def apply(tx: Tx, actor: Actor | None, plan: SyncPlan) -> None:
    for section in SECTIONS:
        entries.save(tx, section, [change.after for change in plan.changes if change.section == section])
    if any(isinstance(change.after, TenantSettings) for change in plan.changes):
        tenants.set_settings(tx, plan.roster.settings)
    rates.save(tx, (change.after for change in plan.rates))
    revisions.add(tx, plan.changes, actor.membership_id if actor else None)
    facts = [*(_fact(change, actor, plan.roster) for change in plan.changes), *_rate_facts(plan.rates)]
    audit.record(tx, audit.of_configuration(tx), actor, facts)


def _stored_rates(tx: Tx, listed: list[ExchangeRate]) -> list[ExchangeRate]:
    days = [rate.date for rate in listed]
    return rates.between(tx, min(days), max(days)) if days else []


def _fact(change: Change, actor: Actor | None, outcome: Roster) -> Fact:
    target = _TARGETS[change.section]
    facts: Json = {
        "ref": change.ref,
        "before": change.before and change.before.to_json(),
        "after": change.after.to_json(),
    }
    if actor and (gains := administration.gains(change, actor.ref, outcome)):
        facts["benefitsAuthor"] = gains
    target_id = change.after.membership_id if isinstance(change.after, Member) else None
    return Fact(f"{target}_{'CHANGED' if change.before else 'CREATED'}", target, target_id, facts)


def _rate_facts(changes: list[RateChange]) -> Iterator[Fact]:
    """A replaced rate is always written out. Years of new ones are recorded by their number and digest."""
    if added := [change.after for change in changes if change.before is None]:
        facts: Json = {"count": len(added)}
        if len(added) <= _RATES_LISTED:
            facts["after"] = [rate.to_json() for rate in added]
        else:
            lines = sorted(f"{rate.date} {rate.from_} {rate.to} {rate.rate:f}\n" for rate in added)
            facts |= {
                "first": lines[0][:10],
                "last": lines[-1][:10],
                "digest": labelled(sha256("".join(lines).encode())),
            }
        yield Fact("EXCHANGE_RATES_CREATED", "EXCHANGE_RATE", facts=facts)
    if replaced := [(change.before.to_json(), change.after.to_json()) for change in changes if change.before]:
        before, after = zip(*replaced, strict=True)
        yield Fact("EXCHANGE_RATES_CHANGED", "EXCHANGE_RATE", facts={"before": list(before), "after": list(after)})
