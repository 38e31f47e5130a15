"""The directory as it was, and how it came to be as it is. Callers check that their actor may read it."""

from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from app.db.tx import Tx
from app.directory.model.changes import Revision
from app.directory.model.entries import SECTIONS, ExchangeRate, TenantSettings
from app.directory.model.rates import RateFilter, RateTable
from app.directory.model.roster import Roster
from app.directory.rules.days import end_of
from app.directory.service import current
from app.directory.store import rates, revisions

# Where each day ends first: fourteen hours ahead of UTC.
_EARLIEST_ZONE = "Etc/GMT-14"


def roster_at(tx: Tx, moment: datetime | None) -> Roster:
    """Without a moment, the directory as it stands."""
    if moment is None:
        return current.roster(tx)
    rows, disabled = revisions.as_of(tx, moment)
    settings = TenantSettings()
    sections: dict[str, dict[str, Any]] = {section: {} for section in SECTIONS}
    for row in rows:
        if row.section in SECTIONS:
            sections[row.section][row.ref] = SECTIONS[row.section].model_validate(row.entry)
        else:
            settings = TenantSettings.model_validate(row.entry)
    return Roster(current.roster(tx).tenant, settings, sections, disabled)


def rates_at(tx: Tx, roster: Roster, day: date, known_at: datetime | None) -> RateTable:
    """The rates for a day, without those that were added or corrected after `known_at`."""
    age = roster.settings.maximum_rate_age_days
    return RateTable(rates.between(tx, day - timedelta(days=age), day, known_at), day, age)


def list_rates(tx: Tx, wanted: RateFilter, after: tuple[date, str, str] | None, limit: int) -> list[ExchangeRate]:
    return rates.newest_first(tx, wanted, after, limit)


def revisions_of(tx: Tx, section: str | None, ref: str | None, before: int | None, limit: int) -> list[Revision]:
    """Newest first. Settings are never created: their first revision changes the defaults."""
    return [
        replace(each, before=TenantSettings().to_json()) if each.section == "settings" and not each.before else each
        for each in revisions.newest_first(tx, section, ref, before, limit)
    ]


def zone_on(tx: Tx, entity_ref: str, day: date) -> str:
    """The time zone that a legal entity had on a day. Moving it to another zone later must not move that day's end."""
    cutoff = end_of(day, _EARLIEST_ZONE)
    found = revisions.newest_first(tx, "legalEntities", entity_ref, None, None)
    zone: str = next((each for each in found if each.recorded_at < cutoff), found[-1]).after["timeZone"]
    return zone
