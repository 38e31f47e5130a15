"""Every submission of one document type, as a few variables and the claims that hold between them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from app.analysis.rules.documents.coding import MAXIMUM_LINES, Coding
from app.analysis.rules.documents.fields import Fields
from app.analysis.rules.documents.people import People
from app.analysis.rules.documents.pricing import Pricing
from app.analysis.rules.documents.vocabulary import Vocabulary
from app.analysis.rules.logic import Claim, Logic, Variable
from app.directory.model.rates import RateTable
from app.directory.model.roster import Roster
from app.policy.model.document_type import DocumentType
from app.policy.model.policy import TemplateVersion

MAXIMUM_MOMENTS = 24


@dataclass(frozen=True, slots=True)
class Setting:
    entity: str
    moment: datetime


@dataclass(frozen=True, slots=True)
class Region:
    """Legal entities that have the same exchange rates today. Around midnight, time zones may not."""

    entities: list[str]
    today: date
    rates: RateTable


class Space:
    def __init__(
        self, kind: DocumentType, versions: Sequence[TemplateVersion], region: Region, roster: Roster, now: datetime
    ) -> None:
        self.kind, self.roster, self.now, self.entities = kind, roster, now, region.entities
        self.logic = logic = Logic()
        self.words = words = Vocabulary(version.definition for version in versions)
        required = kind.definition.required_fields
        fields = Fields(kind, words, region.today)
        # What could not be tried in full, in words.
        self.gaps = fields.gaps
        if any(len(Vocabulary([version.definition]).line_conditions) > MAXIMUM_LINES for version in versions):
            self.gaps.append(f"a template has more conditions on lines than the {MAXIMUM_LINES} lines that were tried")
        moments = self._moments(versions)
        self.setting = Variable([Setting(entity, moment) for moment in moments for entity in region.entities])
        self.fields = {name: Variable(values) for name, values in fields.of_document.items()}
        currencies = [roster.entities[entity].currency for entity in region.entities]
        self.pricing = Pricing(logic, kind, words, roster, currencies, region.rates)
        times = {moment: self.at(moment) for moment in moments}
        self.people = People(logic, words, roster, times, of_employee="employeeRef" in required)
        project = self.fields["projectRef"]
        self.coding = Coding(logic, words, roster, required, project, fields.of_line, self.pricing.line_points)

    def when(self, holds: Callable[[Setting], object]) -> Claim:
        return self.logic.where(self.setting, holds)

    def at(self, moment: datetime) -> Claim:
        return self.when(lambda setting: setting.moment == moment)

    def within(self, entity: str) -> Claim:
        return self.when(lambda setting: setting.entity == entity)

    def always(self) -> Iterator[Claim]:
        """What holds for every document that can be submitted."""
        logic = self.logic
        yield from (*self.pricing.always(), *self.people.always(), *self.coding.always())
        for index, line in enumerate(self.coding.lines):
            if line.money:
                yield logic.either(-self.coding.has_line(index), self.pricing.holds_line(line.money))
        start, end = self.fields.get("periodStart"), self.fields.get("periodEnd")
        if start and end:
            for chosen, first in logic.cases(start):
                early = sum(1 << n for n, last in enumerate(end.values) if first and last and last < first)
                yield -logic.both(chosen, logic.among(end, early))

    def in_own_currency(self) -> Claim:
        return self.logic.any(
            self.logic.both(self.within(entity), self.pricing.in_currency(self.roster.entities[entity].currency))
            for entity in self.entities
        )

    def plainness(self) -> list[Claim]:
        """What makes an example easy to read, with the most helpful first."""
        logic, people, coding, gross = self.logic, self.people, self.coding, self.pricing.gross
        first = [people.submitter, *coding.shares[1:], *(line.present for line in reversed(coding.lines))]
        then = [people.names_employee, people.concerns, *self.fields.values(), *self.pricing.others.values()]
        last = [*(v for line in coding.lines for v in line.fields.values()), coding.shares[0], coding.center]
        currencies = dict.fromkeys(point.currency for point in gross.values)
        smallest = {next(point for point in gross.values if point.currency == currency) for currency in currencies}
        return [
            self.at(self.now),
            self.in_own_currency(),
            logic.where(gross, lambda point: point.value),
            logic.where(coding.shares[0], bool),
            *(self._in_document_currency(line.money) for line in coding.lines if line.money),
            *map(logic.plain, (*first, *then, *last, self.setting)),
            logic.where(gross, lambda point: point in smallest),
            # Small lines also spare a payment proposal many sums that come out too large.
            *(logic.where(line.money, lambda point: point.mark is None) for line in coding.lines if line.money),
        ]

    def variables(self) -> list[Variable]:
        people, coding = self.people, self.coding
        of_lines = [v for line in coding.lines for v in (line.present, line.money, *line.fields.values()) if v]
        parties = [people.concerns, people.submitter, people.names_employee]
        money = [self.pricing.gross, *self.pricing.others.values()]
        return [self.setting, *self.fields.values(), *money, *parties, coding.center, *coding.shares, *of_lines]

    def _in_document_currency(self, line: Variable) -> Claim:
        masks: dict[str, int] = {}
        for index, point in enumerate(line.values):
            masks[point.currency] = masks.get(point.currency, 0) | 1 << index
        logic = self.logic
        return logic.any(logic.both(logic.among(line, m), self.pricing.in_currency(c)) for c, m in masks.items())

    def _moments(self, versions: Sequence[TemplateVersion]) -> list[datetime]:
        """Now, and each later time at which a rule begins or ends."""
        rules = [rule for version in versions for rule in version.definition.keyed_rules.values()]
        later = sorted({at for r in rules for at in (r.effective_from, r.effective_until) if at and at > self.now})
        if len(later) > MAXIMUM_MOMENTS:
            self.gaps.append(f"of the {len(later)} times at which rules begin or end, {MAXIMUM_MOMENTS} were tried")
        return [self.now, *later[:MAXIMUM_MOMENTS]]
