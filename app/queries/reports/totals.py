"""Control totals. They are added up from a report's own rows, so the two cannot disagree."""

import re
from collections import Counter, defaultdict
from decimal import Decimal
from typing import NamedTuple

from app.kernel.model import Instant, Model
from app.kernel.money import Total
from app.queries.reports.model import CycleTime, ReportRow


class CurrencyTotal(Model):
    count: int
    amount: Total


class GroupTotal(Model):
    document_type: str | None
    group: str
    """The state, the kind of exception, the band of age or the outcome."""
    count: int
    amount: Total | None
    """Null for the rows that have no amount."""


class ControlTotals(Model):
    """Currencies are never added together. A row with several counts once in each."""

    as_of: Instant
    rows: int
    rows_without_amount: int
    erased_rows: int
    """They are among those without an amount."""
    currencies: list[CurrencyTotal]
    groups: list[GroupTotal]
    cycle_times: list[CycleTime]
    """Only in the report on cycle time."""


class _Cell(NamedTuple):
    # Empty for none, so that cells can be sorted.
    document_type: str
    group: str
    currency: str

    def order(self) -> tuple[str, int, str, str]:
        """Bands of age go by the number that they start with."""
        number = re.match(r"[0-9]+", self.group)
        return self.document_type, int(number[0]) if number else 0, self.group, self.currency


class Tally:
    def __init__(self) -> None:
        self.rows = self._erased = 0
        self._counts = Counter[_Cell]()
        self._sums = defaultdict[_Cell, Decimal](Decimal)

    def add(self, item: Model) -> None:
        self.rows += 1
        if isinstance(item, ReportRow):
            self._erased += item.erased
            for currency, value in [(each.currency, each.value) for each in item.amounts] or [("", Decimal())]:
                cell = _Cell(item.document_type or "", item.group, currency)
                self._counts[cell] += 1
                self._sums[cell] += value

    def totals(self, as_of: Instant, cycle_times: list[CycleTime]) -> ControlTotals:
        counts, sums = Counter[str](), defaultdict[str, Decimal](Decimal)
        for cell, count in self._counts.items():
            counts[cell.currency] += count
            sums[cell.currency] += self._sums[cell]
        groups = [
            GroupTotal(
                document_type=cell.document_type or None,
                group=cell.group,
                count=self._counts[cell],
                amount=Total(value=self._sums[cell], currency=cell.currency) if cell.currency else None,
            )
            for cell in sorted(self._counts, key=_Cell.order)
        ]
        return ControlTotals(
            as_of=as_of,
            rows=self.rows,
            rows_without_amount=counts.pop("", 0),
            erased_rows=self._erased,
            currencies=[
                CurrencyTotal(count=count, amount=Total(value=sums[currency], currency=currency))
                for currency, count in sorted(counts.items())
            ],
            groups=groups,
            cycle_times=cycle_times,
        )
