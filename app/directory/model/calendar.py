"""Which days are working days."""

from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from typing import Annotated, Literal, get_args

import holidays
from pydantic import AfterValidator

from app.kernel.model import fault

Weekday = Literal["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)


def _region(code: str, year: int | None = None) -> holidays.HolidayBase:
    country, _, subdivision = code.partition("-")
    supported = holidays.country_holidays(country).supported_categories
    # Sweden's Midsummer Eve and its like are not public holidays, but nobody is at work.
    categories = [category for category in ("public", "de_facto") if category in supported]
    return holidays.country_holidays(country, subdiv=subdivision or None, years=year, categories=categories or None)


@cache
def _known_region(code: str) -> str:
    try:
        if len(code.partition("-")[0]) == 2 and code.isupper() and not code.endswith("-"):
            _region(code)
            return code
    except NotImplementedError:
        pass
    raise fault("unknown-holidays", "Send an ISO 3166 country or subdivision code in capitals, such as SE or DE-BY.")


HolidayRegion = Annotated[str, AfterValidator(_known_region)]


@lru_cache(maxsize=1024)
def _days_off(code: str, year: int) -> tuple[frozenset[date], frozenset[int]]:
    region = _region(code, year)
    return frozenset(region), frozenset(region.weekend)


@dataclass(frozen=True, slots=True)
class WorkingDays:
    region: str | None = None
    weekend: frozenset[int] | None = None
    closed: frozenset[date] = frozenset()
    opened: frozenset[date] = frozenset()

    def __contains__(self, day: date) -> bool:
        off, usual_weekend = _days_off(self.region, day.year) if self.region else (frozenset(), frozenset({5, 6}))
        weekend = usual_weekend if self.weekend is None else self.weekend
        return day in self.opened or not (day in self.closed or day in off or day.weekday() in weekend)
