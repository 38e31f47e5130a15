"""The amounts of an invented document, and how they limit each other."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import cache
from itertools import accumulate

from babel.numbers import list_currencies

from app.analysis.rules.documents import amounts
from app.analysis.rules.documents.amounts import Point
from app.analysis.rules.documents.vocabulary import OF_LINE, Vocabulary
from app.analysis.rules.logic import Claim, Logic, Variable
from app.directory.model.rates import Exchange, RateTable
from app.directory.model.roster import Roster
from app.kernel.money import Limit, Total
from app.policy.model.document_type import PAYMENT_PROPOSAL, DocumentType


class Pricing:
    """`gross` is the routing amount, and its currency is the document's."""

    def __init__(
        self, logic: Logic, kind: DocumentType, words: Vocabulary, roster: Roster, own: Sequence[str], rates: RateTable
    ) -> None:
        self._logic, self.exchange = logic, Exchange(lambda: rates)
        self.unrated, self._worth = cache(self._unrated), cache(self._is_worth)
        self.sums_lines = kind.key == PAYMENT_PROPOSAL
        self.tests_line_amounts = words.mentions(OF_LINE + "amount")
        required = kind.definition.required_fields
        of_payable, of_tax, of_lines = map(words.thresholds, ("payableAmount", "taxAmount", OF_LINE + "amount"))
        # A payable amount or a proposal's lines can raise the routing amount, so it has their thresholds too.
        adds_up = self.sums_lines and self.tests_line_amounts
        limits = [*words.thresholds("grossAmount"), *words.limits(roster), *of_payable, *(of_lines if adds_up else ())]
        self.limits = list(dict.fromkeys(limits))
        named = {*words.literals.get("currency", ()), *words.literals.get(OF_LINE + "currency", ())}
        sharp = words.sharp_thresholds()
        every_limit = {limit: limit in sharp for limit in (*limits, *of_lines, *of_tax)}
        self._currencies = amounts.currencies_to_try(
            own, sorted(named & list_currencies()), rates.currencies, every_limit, self.exchange
        )
        unpriced = [*([] if "currency" in required else [Point(None)]), *map(Point, self._currencies)]
        optional = not (self.sums_lines or "grossAmount" in required)
        self.gross = Variable([*self._points(self.limits, both_ends=adds_up), *(unpriced if optional else ())])
        self._ladders = {each: self._ladder(each) for each in (*self._currencies, None)}
        self.others = {
            name: Variable([*([] if name in required else [Point(None)]), *self._points(thresholds)])
            for name, thresholds in (("payableAmount", of_payable), ("taxAmount", of_tax))
            if name in required or words.mentions(name)
        }
        self._mixes = words.mentions(OF_LINE + "currency")
        # A proposal in several currencies is worth its lines alone, so they must be able to reach each threshold.
        line_limits = self.limits if adds_up and self._mixes else of_lines
        self.line_points = self._points(line_limits) if self.tests_line_amounts or self._mixes else []

    def always(self) -> Iterator[Claim]:
        for name, variable in self.others.items():
            for chosen, own in self._logic.cases(variable):
                if own.value is not None:
                    fits = self._at_least(own) if name == "payableAmount" else self.in_currency(own.currency)
                    yield self._logic.either(-chosen, fits)

    def holds_line(self, line: Variable) -> Claim:
        """No line of a proposal is larger than the proposal, or in another currency unless policy can tell."""
        logic = self._logic
        return logic.all(
            logic.either(-chosen, self._worth(own) if self._mixes else self._at_least(own))
            for chosen, own in (logic.cases(line) if self.sums_lines and self.tests_line_amounts else ())
        )

    def in_currency(self, currency: str | None) -> Claim:
        return self._logic.among(self.gross, self._ladders[currency][1][-1] if currency in self._ladders else 0)

    def below(self, too_high: Callable[[tuple[Total, ...]], bool]) -> Claim:
        """The amount is not too high. What is too high must stay so when it grows, so that bisecting finds the end."""
        ends = (masks[bisect_left(rungs, True, key=too_high)] for rungs, masks in self._ladders.values())
        return self._logic.among(self.gross, sum(ends))

    def _unrated(self, target: str) -> Claim:
        """The amount has no rate to a currency."""
        limit = Limit(value=Decimal(1), currency=target)
        lacking = {c for c in self._currencies if amounts.edge(c, limit, self.exchange) is None}
        return self._logic.where(self.gross, lambda point: point.value and point.currency in lacking)

    def _at_least(self, own: Point) -> Claim:
        return self._logic.both(self.in_currency(own.currency), self._worth(own))

    def _is_worth(self, own: Point) -> Claim:
        """The amount is at least this much. Without a rate, it may be."""
        least = Limit(value=own.value or Decimal(0), currency=own.currency or "")
        return -self.below(lambda amount: bool(amount) and amounts.side_of(amount, least, self.exchange) != -1)

    def _ladder(self, currency: str | None) -> tuple[list[tuple[Total, ...]], list[int]]:
        """The amounts in a currency in rising order, and the mask of the first N of them."""
        own = [(index, point) for index, point in enumerate(self.gross.values) if point.currency == currency]
        own.sort(key=lambda entry: -1 if entry[1].value is None else entry[1].value)
        return [point.total or () for _, point in own], [0, *accumulate(1 << index for index, _ in own)]

    def _points(self, limits: list[Limit], *, both_ends: bool = False) -> list[Point]:
        return [
            point
            for currency in self._currencies
            for point in amounts.points_in(currency, limits, self.exchange, both_ends=both_ends)
        ]
