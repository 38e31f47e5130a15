"""What a sync would change."""

from dataclasses import dataclass

from app.directory.model.entries import Entry, ExchangeRate, TenantSettings
from app.directory.model.roster import Roster


@dataclass(frozen=True, slots=True)
class Change:
    section: str
    ref: str
    before: Entry | TenantSettings | None
    after: Entry | TenantSettings
    # Where in the request the entry stands.
    pointer: str

    @property
    def fields(self) -> list[str]:
        before, after = self.before.to_json() if self.before else {}, self.after.to_json()
        return [name for name in after | before if before.get(name, []) != after.get(name, [])]


@dataclass(frozen=True, slots=True)
class RateChange:
    before: ExchangeRate | None
    after: ExchangeRate


@dataclass(frozen=True, slots=True)
class SyncPlan:
    roster: Roster
    changes: list[Change]
    rates: list[RateChange]
    unchanged: int
