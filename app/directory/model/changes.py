"""What a sync would change, and what earlier ones have changed."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from app.directory.model.entries import Entry, ExchangeRate, TenantSettings
from app.directory.model.roster import Roster
from app.kernel.canonical import Json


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
        return changed_fields(self.before.to_json() if self.before else None, self.after.to_json())


def changed_fields(before: Json | None, after: Json) -> list[str]:
    """Of a new entry, the fields that hold something."""
    if before is None:
        return [name for name, value in after.items() if value != []]
    return [name for name in after | before if before.get(name) != after.get(name)]


@dataclass(frozen=True, slots=True)
class Revision:
    """An entry as one change left it. Only the platform, which creates a tenant, is no author."""

    number: int
    section: str
    ref: str
    before: Json | None
    after: Json
    recorded_at: datetime
    author_id: UUID | None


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
