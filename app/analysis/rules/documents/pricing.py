"""The amounts of an invented document, and how they limit each other."""

from collections.abc import Iterator, Sequence

from babel.numbers import list_currencies

from app.analysis.rules.documents import amounts
from app.analysis.rules.documents.amounts import Point
from app.analysis.rules.documents.vocabulary import OF_LINE, Vocabulary
from app.analysis.rules.logic import Claim, Logic, Variable
from app.directory.model.rates import Exchange, RateTable
from app.directory.model.roster import Roster
from app.kernel.money import Limit
from app.policy.model.document_type import PAYMENT_PROPOSAL, DocumentType


class Pricing:
    """`gross` is the routing amount, and its currency is the document's."""

    def __init__(
        self, logic: Logic, kind: DocumentType, words: Vocabulary, roster: Roster, own: Sequence[str], rates: RateTable
    ) -> None:
        self._logic, self.exchange = logic, Exchange(lambda: rates)
        self.sums_lines = kind.key == PAYMENT_PROPOSAL
        self.tests_line_amounts = words.mentions(OF_LINE + "amount")
        required = kind.definition.required_fields
        of_payable, of_tax, of_lines = map(words.thresholds, ("payableAmount", "taxAmount", OF_LINE + "amount"))
        # A payable amount or a proposal's lines can raise the routing amount, so it has their thresholds too.
        adds_up = self.sums_lines and self.tests_line_amounts
        limits = [*words.thresholds("grossAmount"), *words.limits(roster), *of_payable, *(of_lines if adds_up else ())]
        self.limits = list(dict.fromkeys(limits))
        named = {*words.literals.get("currency", ()), *words.literals.get(OF_LINE + "currency", ())}
        every_limit = list(dict.fromkeys([*limits, *of_lines, *of_tax]))
        self._currencies = amounts.currencies_to_try(
            own, sorted(named & list_currencies()), rates.currencies, every_limit, self.exchange
        )
        unpriced = [*([] if "currency" in required else [Point(None)]), *map(Point, self._currencies)]
        optional = not (self.sums_lines or "grossAmount" in required)
        self.gross = Variable([*self._points(self.limits, both_ends=adds_up), *(unpriced if optional else ())])
        self.others = {
            name: Variable([*([] if name in required else [Point(None)]), *self._points(thresholds)])
            for name, thresholds in (("payableAmount", of_payable), ("taxAmount", of_tax))
            if name in required or words.mentions(name)
        }
        priced_lines = self.tests_line_amounts or words.mentions(OF_LINE + "currency")
        self.line_points = self._points(self.limits if adds_up else of_lines) if priced_lines else []

    def always(self) -> Iterator[Claim]:
        for name, variable in self.others.items():
            for chosen, own in self._logic.cases(variable):
                if own.value is not None:
                    fits = self._at_least(own) if name == "payableAmount" else self.in_currency(own.currency)
                    yield self._logic.either(-chosen, fits)

    def holds_line(self, line: Variable) -> Claim:
        """No line of a proposal is larger than the proposal."""
        logic = self._logic
        return logic.all(
            logic.either(-chosen, -self.in_currency(own.currency), self._at_least(own))
            for chosen, own in (logic.cases(line) if self.sums_lines and self.tests_line_amounts else ())
        )

    def in_currency(self, currency: str | None) -> Claim:
        return self._logic.where(self.gross, lambda point: point.currency == currency)

    def _at_least(self, own: Point) -> Claim:
        def holds(point: Point) -> bool:
            return point.currency == own.currency and point.value is not None and point.value >= (own.value or 0)

        return self._logic.where(self.gross, holds)

    def _points(self, limits: list[Limit], *, both_ends: bool = False) -> list[Point]:
        return [
            point
            for currency in self._currencies
            for point in amounts.points_in(currency, limits, self.exchange, both_ends=both_ends)
        ]
