"""Converting between currencies with a tenant's own rates."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fractions import Fraction

from pydantic import Field

from app.directory.model.entries import ExchangeRate
from app.kernel.model import Day, Model
from app.kernel.money import Total, approximately

# The published rates that lead from one currency to another: one, perhaps inverted, or two through a third currency.
Path = tuple[ExchangeRate, ...]


def factor(source: str, path: Path) -> Fraction:
    """What one unit of `source` is worth at the path's end. Exact, because an inverted rate has no finite decimal."""
    result = Fraction(1)
    for leg in path:
        forward = leg.from_ == source
        result *= Fraction(leg.rate) if forward else 1 / Fraction(leg.rate)
        source = leg.to if forward else leg.from_
    return result


class RateTable:
    """The latest rate of each pair on or before one day, and not older than the tenant allows."""

    def __init__(self, rates: Iterable[ExchangeRate], day: date, maximum_age_days: int) -> None:
        oldest = day - timedelta(days=maximum_age_days)
        usable = sorted((rate for rate in rates if oldest <= rate.date <= day), key=lambda rate: rate.date)
        self._latest = {(rate.from_, rate.to): rate for rate in usable}
        self.currencies = sorted({currency for pair in self._latest for currency in pair})

    def path(self, source: str, target: str) -> Path | None:
        if direct := self._leg(source, target):
            return (direct,)
        crossings = [
            (first, second)
            for via in self.currencies
            if (first := self._leg(source, via)) and (second := self._leg(via, target))
        ]
        # The freshest, and among equals the first in the alphabet, so the choice never depends on storage order.
        return max(crossings, key=lambda legs: min(leg.date for leg in legs), default=None)

    def _leg(self, source: str, target: str) -> ExchangeRate | None:
        either_way = filter(None, (self._latest.get((source, target)), self._latest.get((target, source))))
        return max(either_way, key=lambda rate: rate.date, default=None)


@dataclass(frozen=True, slots=True)
class RateFilter:
    """Which rates to list. Both days are included, and `known_at` leaves out what was recorded after it."""

    first: date = date.min
    last: date = date.max
    source: str | None = None
    target: str | None = None
    known_at: datetime | None = None


class Conversion(Model):
    """A rate as it was used, frozen so that every later check gets the same result."""

    from_: str = Field(alias="from")
    to: str
    rate: str
    date: Day
    legs: Path


def conversion(source: str, target: str, path: Path) -> Conversion:
    rate = approximately(factor(source, path), decimals=12)
    return Conversion(from_=source, to=target, rate=rate, date=min(leg.date for leg in path), legs=path)


class NoRate(Exception):
    def __init__(self, source: str, target: str) -> None:
        self.source, self.target = source, target


class Exchange:
    """Values amounts for one document. It prefers frozen rates, and remembers each rate it used."""

    def __init__(self, rates: Callable[[], RateTable] | None, frozen: Iterable[Conversion] = ()) -> None:
        self._rates = rates
        self._frozen = {(each.from_, each.to): each for each in frozen}
        self.used: dict[tuple[str, str], Conversion] = {}
        self._values: dict[object, Fraction] = {}
        self.lacking: list[NoRate] = []

    def value(self, amount: Iterable[Total], currency: str) -> Fraction:
        # Nothing is worth nothing in every currency, with or without a rate.
        parts = tuple((part.value, part.currency) for part in amount if part.value)
        # Every candidate's limit asks about the same amount.
        if (parts, currency) not in self._values:
            worth = (Fraction(value) * self._factor(source, currency) for value, source in parts)
            self._values[parts, currency] = sum(worth, Fraction(0))
        return self._values[parts, currency]

    def _factor(self, source: str, target: str) -> Fraction:
        if source == target:
            return Fraction(1)
        if (source, target) not in self.used:
            self.used[source, target] = self._frozen.get((source, target)) or self._find(source, target)
        return factor(source, self.used[source, target].legs)

    def _find(self, source: str, target: str) -> Conversion:
        path = self._rates().path(source, target) if self._rates else None
        if path is None:
            self.lacking.append(NoRate(source, target))
            raise self.lacking[-1]
        return conversion(source, target, path)
