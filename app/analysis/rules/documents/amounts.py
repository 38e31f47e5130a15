"""The amounts worth trying: each threshold itself, and one amount in each gap between two of them."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from math import ceil, floor

from babel.numbers import list_currencies

from app.directory.model.rates import Exchange, NoRate
from app.kernel.money import Limit, Total, plain

_TOO_LARGE = 10**15
_GRID = 10_000
_FEW_LIMITS = 100


@dataclass(frozen=True, slots=True)
class Point:
    """Stands for every amount in its currency that lies on the same side of each threshold."""

    currency: str | None
    value: Decimal | None = None
    # The threshold that it is equal to, or else the nearest one below it.
    mark: Limit | None = None
    on_mark: bool = False

    @property
    def total(self) -> tuple[Total, ...] | None:
        return None if self.value is None else (Total(value=self.value, currency=self.currency or ""),)

    @property
    def text(self) -> str | None:
        return None if self.value is None else plain(self.value)


def currencies_to_try(
    own: Sequence[str], named: Sequence[str], rated: Sequence[str], limits: Mapping[Limit, bool], exchange: Exchange
) -> list[str]:
    """The entities' own, those that policy names, and any other that stands differently to the thresholds.

    Direct and crossed rates need not agree, so two thresholds can come in either order, depending on the currency.
    Each threshold says whether it matters that an amount can be exactly equal to it.
    """
    # An entity's own currency only makes examples read well, which is not worth multiplying a long matrix for.
    kept = list(dict.fromkeys([*(own if len(limits) <= _FEW_LIMITS else ()), *named]))
    seen = [_sides(currency, limits, exchange) for currency in kept if currency not in named]
    for currency in dict.fromkeys([*(limit.currency for limit in limits), *own, *rated]):
        sides = _sides(currency, limits, exchange)
        if currency not in kept and not any(sides <= other for other in seen):
            kept.append(currency)
            seen.append(sides)
    if not seen:
        kept += [currency for currency in ("USD", *sorted(list_currencies())) if currency not in kept][:1]
    return kept


def points_in(currency: str, limits: Iterable[Limit], exchange: Exchange, *, both_ends: bool = False) -> list[Point]:
    """The smallest amount above zero comes first, then zero, then the rest in rising order."""
    marks: dict[Fraction, Limit | None] = {Fraction(0): None}
    for limit in limits:
        if (worth := edge(currency, limit, exchange)) is not None and worth < _TOO_LARGE:
            marks.setdefault(worth, limit)
    edges, points = sorted(marks), []
    for low, high in zip(edges, [*edges[1:], Fraction(_TOO_LARGE)], strict=True):
        if (low * _GRID).denominator == 1:
            points.append(Point(currency, _decimal(low), marks[low], on_mark=True))
        steps = (Fraction(1, 100), Fraction(1, _GRID))
        above = [(floor(low / step) + 1) * step for step in (steps if low else (Fraction(1), *steps))]
        highest = [Fraction(ceil(high * _GRID) - 1, _GRID)] if both_ends else []
        inside = [value for value in above if value < high][:1] + [value for value in highest if value > low]
        points += [Point(currency, _decimal(value), marks[low]) for value in dict.fromkeys(inside)]
    return [*points[1:2], points[0], *points[2:]]


def in_words(points: Sequence[Point], inside: Container[Point], around: Point) -> str | None:
    """The unbroken range of amounts, among some, that one of them lies in. None if that is every amount."""
    line = sorted((p for p in points if p.currency == around.currency and p.value is not None), key=_value)
    if around not in line:
        return None if all(point in inside for point in points) else "without an amount"
    low = high = line.index(around)
    while low and line[low - 1] in inside:
        low -= 1
    while high + 1 < len(line) and line[high + 1] in inside:
        high += 1
    first, ends = line[low], []
    if low == high and first.on_mark:
        return f"of exactly {first.mark or 'zero'}"
    # A rule for amounts above zero is no news beside the range's other end.
    if first.mark:
        ends.append(f"{'from' if first.on_mark else 'above'} {first.mark}")
    if high + 1 < len(line):
        ends.append(f"{'below' if line[high + 1].on_mark else 'up to'} {line[high + 1].mark}")
    return " and ".join(ends) or None


def side_of(amount: Iterable[Total], limit: Limit, exchange: Exchange) -> int | None:
    """-1 below a threshold, 0 on it and 1 above it. None without a rate."""
    try:
        value = exchange.value(amount, limit.currency)
    except NoRate:
        return None
    return (value > limit.value) - (value < limit.value)


def _sides(currency: str, limits: Mapping[Limit, bool], exchange: Exchange) -> set[object]:
    """For each amount in a currency, as masks: the thresholds without a rate, those passed, and those it equals."""
    by_worth: dict[Fraction | None, int] = defaultdict(int, {Fraction(0): 0})
    for index, limit in enumerate(limits):
        by_worth[edge(currency, limit, exchange)] |= 1 << index
    sharp = sum(1 << index for index, matters in enumerate(limits.values()) if matters)
    unrated, passed, found = by_worth[None], 0, set[object]()
    for worth in sorted(worth for worth in by_worth if worth is not None):
        if (worth * _GRID).denominator == 1:
            found.add((unrated, passed, by_worth[worth] & sharp))
        passed |= by_worth[worth]
        found.add((unrated, passed, 0))
    return found


def edge(currency: str, limit: Limit, exchange: Exchange) -> Fraction | None:
    """The amount in a currency that is worth exactly the threshold."""
    try:
        return Fraction(limit.value) / exchange.value([Total(value=Decimal(1), currency=currency)], limit.currency)
    except NoRate:
        return None


def _decimal(value: Fraction) -> Decimal:
    places = 2 if (value * 100).denominator == 1 else 4
    return Decimal(int(value * 10**places)).scaleb(-places)


def _value(point: Point) -> Decimal:
    return point.value or Decimal(0)
