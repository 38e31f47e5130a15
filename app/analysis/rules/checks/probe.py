"""Finding a document for which some claims hold, and having the real compiler confirm what they predict."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from app.analysis.model import Finding, Scenario, Severity, Simulation
from app.analysis.rules.claims.circumstances import LACKS_A_FACT, usual
from app.analysis.rules.claims.routes import Routes
from app.analysis.rules.documents.invention import flaw_in, scenario_of
from app.analysis.rules.logic import FALSE, TRUE, Claim, OutOfBudget, Variable, World
from app.analysis.rules.search import Search
from app.analysis.rules.simulate import play
from app.compiler.errors import NoExchangeRate, TooManyTasks
from app.compiler.rules.plan import RatesOn
from app.kernel.refusal import Invalid
from app.policy.model.policy import Policy

MAXIMUM_FLAWS = 300
# How often the compiler may contradict one prediction: seldom, unless each time teaches the search something.
_TRIES, _TRIES_WITH_LESSONS = 6, 300
# Templates share most of their claims, and so a solver, until what it knows makes each answer too slow.
_CROWDED = 60_000
_SEVERITIES = ("error", "warning", "info")

Lesson = Callable[[World, Simulation], Claim]


@dataclass(frozen=True, slots=True)
class Witness:
    world: World
    example: Scenario
    simulation: Simulation

    @property
    def detail(self) -> str:
        return self.simulation.refusal.detail if self.simulation.refusal else ""


@dataclass
class Report:
    """The findings so far. One topic is reported once, however many document types or time zones it shows up in."""

    by_topic: dict[tuple[object, ...], Finding] = field(default_factory=dict)

    def add(
        self,
        code: str,
        severity: Severity,
        message: str,
        template_key: str | None = None,
        step_key: str | None = None,
        *,
        witness: Witness | None = None,
        topic: object = None,
    ) -> None:
        key = (code, template_key, step_key, topic)
        if key not in self.by_topic or _SEVERITIES.index(severity) < _SEVERITIES.index(self.by_topic[key].severity):
            self.by_topic[key] = Finding(
                code=code,
                severity=severity,
                message=message,
                template_key=template_key,
                step_key=step_key,
                example=witness.example if witness else None,
            )

    def cut_short(self, document_type: str, reason: str, template_key: str | None = None) -> None:
        message = f"The analysis of {document_type} may have missed something: {reason}."
        self.add("analysis-incomplete", "warning", message, template_key, topic=(document_type, reason))

    def findings(self) -> list[Finding]:
        return sorted(self.by_topic.values(), key=lambda f: (_SEVERITIES.index(f.severity), f.template_key or ""))


def refused(code: str, template_key: str | None = None, step_key: str | None = None) -> Callable[[Simulation], bool]:
    def holds(simulation: Simulation) -> bool:
        refusal = simulation.refusal
        facts = refusal.facts if refusal and refusal.code == code and not refusal.facts.get("precondition") else None
        return facts is not None and (facts.get("templateKey"), facts.get("stepKey")) == (template_key, step_key)

    return holds


class Probe:
    def __init__(self, routes: Routes, policy: Policy, rates_on: RatesOn, report: Report) -> None:
        self.routes, self.space, self.logic, self.report = routes, routes.space, routes.space.logic, report
        self._policy, self._rates_on = policy, rates_on
        self._always, self._plainness = list(self.space.always()), self.space.plainness()
        self.usual = usual(self.space)
        self.ordinary = self.logic.all(self.usual.values())
        self._template_key: str | None = None
        self._search = Search(self.logic, self._always)

    @contextmanager
    def examining(self, template_key: str | None) -> Iterator[None]:
        """What is cut short inside is reported against this template, and the analysis goes on."""
        self._template_key = template_key
        if self._search.size > _CROWDED:
            self._search = Search(self.logic, self._always)
        try:
            yield
        except OutOfBudget:
            self.cut_short("there are too many combinations to search. Simplify the conditions, or split the template")

    def cut_short(self, reason: str) -> None:
        self.report.cut_short(self.space.kind.key, reason, self._template_key)

    def possible(self, *claims: Claim) -> bool:
        return self._search.possible(*claims)

    def usual_for(self, *claims: Claim, complete: Claim = TRUE) -> dict[str, Claim]:
        """What is ordinary where the claims hold. For a step that is there for flagged documents, a flag is."""
        everything = self.usual | {LACKS_A_FACT: complete}
        if self.possible(*claims, *everything.values()):
            return everything
        kept: dict[str, Claim] = {}
        for words, holds in everything.items():
            if self.possible(*claims, *kept.values(), holds):
                kept[words] = holds
        return kept

    def witness(
        self,
        claims: Sequence[Claim],
        confirms: Callable[[Simulation], object],
        *,
        wishes: Sequence[Claim] = (),
        lesson: Lesson | None = None,
        advice: bool = False,
    ) -> Witness | None:
        """The plainest document that meets the claims and that the compiler treats as predicted.

        After a miss, `lesson` says which worlds would miss alike. Giving up is reported, unless it is only `advice`.
        """
        needed, tries = list(claims), _TRIES_WITH_LESSONS if lesson and not advice else _TRIES
        while tries:
            world = self._world(needed, wishes)
            if world is None:
                return None
            example = scenario_of(self.space, world)
            simulation = self._simulate(example)
            refusal = simulation and simulation.refusal
            if simulation and confirms(simulation):
                return Witness(world, example, simulation)
            if isinstance(refusal, NoExchangeRate):
                needed.append(-self._unconverted(world, refusal))
            if simulation and isinstance(refusal, TooManyTasks):
                self.too_many_tasks(Witness(world, example, simulation))
                break
            alike = simulation and lesson and not isinstance(refusal, NoExchangeRate) and lesson(world, simulation)
            needed.append(-(alike or self.logic.exactly(world, self.space.variables())))
            tries -= not isinstance(refusal, NoExchangeRate) or len(needed) > _TRIES_WITH_LESSONS
        if not advice:
            self.cut_short("a refusal looked possible, but no document was found that the compiler refuses that way")
        return None

    def too_many_tasks(self, witness: Witness) -> None:
        facts = witness.simulation.refusal.facts if witness.simulation.refusal else {}
        self.report.add(
            TooManyTasks.code, "error", witness.detail, facts.get("templateKey"), facts.get("stepKey"), witness=witness
        )

    def _world(self, claims: Sequence[Claim], wishes: Sequence[Claim]) -> World | None:
        for _ in range(MAXIMUM_FLAWS):
            world = self._search.find(claims, [*wishes, *self._plainness])
            if world is None or (flaw := flaw_in(self.space, world)) == FALSE:
                return world
            self._search.suppose(-flaw)
        raise OutOfBudget

    def _simulate(self, example: Scenario) -> Simulation | None:
        try:
            return play(self._policy, self.space.roster, self._rates_on, self.space.now, example)
        except Invalid:
            return None

    def _unconverted(self, world: World, refusal: NoExchangeRate) -> Claim:
        """The documents of this legal entity with an amount in the currency that has no rate."""
        space, logic, currency = self.space, self.logic, refusal.facts["fromCurrency"]

        def unrated(variable: Variable) -> Claim:
            return logic.where(variable, lambda point: point.currency == currency and point.value)

        lines = enumerate(space.coding.lines)
        of_lines = [logic.both(space.coding.has_line(n), unrated(line.money)) for n, line in lines if line.money]
        of_document = map(unrated, (space.pricing.gross, *space.pricing.others.values()))
        return logic.both(space.within(world[space.setting].entity), logic.either(*of_document, *of_lines))
