"""Documents that a template is chosen for and then refuses."""

from collections.abc import Callable

from app.analysis.model import Severity, Simulation
from app.analysis.rules.checks.distinctness import staffed_alike
from app.analysis.rules.checks.extent import extent, listed, other_cost_centers, smallest_amount
from app.analysis.rules.checks.probe import Lesson, Probe, Witness, refused
from app.analysis.rules.claims.crews import Crew, Strictness
from app.analysis.rules.claims.routes import Route, Stage
from app.analysis.rules.documents.vocabulary import OF_LINE, Vocabulary
from app.analysis.rules.logic import FALSE, Claim, World
from app.compiler import errors
from app.policy.model.template import MAXIMUM_TASKS

_NOBODY = errors.NoEligibleApprover.code
_CAUSES = (Strictness.PEOPLE, Strictness.AMOUNTS, Strictness.PARTIES, Strictness.EARLIER_STEPS)


class Refusals:
    def __init__(self, probe: Probe, route: Route) -> None:
        self._probe, self._logic, self._space, self._route = probe, probe.logic, probe.space, route
        self._key, self._template = route.version.template_key, route.version.definition
        looked_up = (fact for lookup in self._template.lookups.values() for fact in lookup.by)
        self._complete = self._logic.all(map(probe.routes.truths.has, looked_up))

    def report(self) -> None:
        self._too_many_tasks()
        for stage in self._route.stages:
            self._undecided(stage)
            self._lacking(stage)
            self._ambiguous(stage)
        self._no_step()
        self._no_outcome()
        self._no_rate()

    def _lacking(self, stage: Stage) -> None:
        """Unusual documents are looked at once ordinary ones get through, or each fault would be told many times."""
        fails = [stage.reached, stage.included.yes, stage.crew.lacking]
        if self._probe.possible(*fails):
            usual = self._probe.usual_for(self._route.entered, stage.included.yes, complete=self._complete)
            if not self._lacking_usually(stage, [*fails, *usual.values()]):
                self._lacking_unusually(stage.step.key, fails, usual)

    def _lacking_usually(self, stage: Stage, claims: list[Claim]) -> bool:
        """One finding for each selector and cause."""
        logic, key, found = self._logic, stage.step.key, False
        for index in range(len(stage.crew.empty) + 1) if self._probe.possible(*claims) else ():
            left = [*claims, _shortfall(stage.crew, index)]
            for level in _CAUSES:
                if not self._probe.possible(*left):
                    break
                cause = _shortfall(stage.crew_at(level), index)
                scope = logic.both(self._route.entered, stage.included.yes, cause, *left[len(claims) + 1 :])
                if witness := self._smallest([*left, cause], scope, refused(_NOBODY, self._key, key)):
                    message = self._shortage(stage, index, level, scope, witness)
                    self._add(_NOBODY, "error", message, key, witness, (index, level))
                    found = True
                    if level is Strictness.AMOUNTS:
                        self._ceiling_elsewhere(stage, index, [*left, cause], scope, witness)
                left.append(-cause)
        return found

    def _ceiling_elsewhere(self, stage: Stage, index: int, claims: list[Claim], scope: Claim, first: Witness) -> None:
        """Cost centres that nobody has a limit for must not hide that the limits of the others end somewhere."""
        key, elsewhere = stage.step.key, other_cost_centers(self._space, scope, first.world)
        if witness := self._smallest([*claims, elsewhere], scope, refused(_NOBODY, self._key, key)):
            message, told = (self._shortage(stage, index, Strictness.AMOUNTS, scope, each) for each in (witness, first))
            if message != told:
                self._add(_NOBODY, "error", message, key, witness, (index, "elsewhere"))

    def _lacking_unusually(self, key: str, fails: list[Claim], usual: dict[str, Claim]) -> None:
        confirms, found = refused(_NOBODY, self._key, key), False
        for words, holds in usual.items():
            rest = [claim for other, claim in usual.items() if other != words]
            if witness := self._probe.witness([*fails, -holds, *rest], confirms):
                message = f"The step {key} can be left without approvers when a document {words}."
                self._add(_NOBODY, "warning", message, key, witness, words)
                found = True
        if not found and (witness := self._probe.witness(fails, confirms, wishes=list(usual.values()))):
            kept = self._logic.true_in(witness.world, usual.values())
            ways = listed([words for words, holds in usual.items() if holds not in kept]) or "is like the example"
            message = f"The step {key} can be left without approvers when a document {ways}."
            self._add(_NOBODY, "warning", message, key, witness, ways)

    def _shortage(self, stage: Stage, index: int, level: Strictness, scope: Claim, witness: Witness) -> str:
        key, selector = stage.step.key, next(iter(stage.crew.selectors[index:]), None)
        who = "Nobody can" if selector else f"Fewer than {stage.crew.needed} people can"
        if level is Strictness.EARLIER_STEPS:
            return f"{who} approve the step {key} when those it would ask have to approve an earlier step."
        if level is not Strictness.PARTIES:
            reach = extent(self._space, scope, witness.world)
            if not reach and self._probe.possible(self._route.entered, stage.included.yes, -stage.crew.lacking):
                reach = " like the example"
            return f"{who} approve the step {key}{reach and ' for documents'}{reach}."
        if selector and selector.selector == "COST_CENTER_OWNER" and not selector.fallbacks:
            return f"A cost centre owner's own document has no reviewer in the step {key}."
        return f"{who} approve the step {key} when someone it would ask is a party to the document or coded it."

    def _ambiguous(self, stage: Stage) -> None:
        key = stage.step.key
        scope = self._logic.both(self._route.entered, stage.included.yes, stage.crew.ambiguous)
        self._report(errors.AmbiguousApprover.code, key, [stage.reached, scope], f"The step {key} finds several people")

    def _undecided(self, stage: Stage) -> None:
        key, claims = stage.step.key, [stage.reached, -stage.included.yes, -stage.included.no]
        if witness := self._probe.witness(claims, refused(errors.MissingFact.code, self._key, key)):
            message = (
                f"The step {key} tests a fact that a document need not have. Guard it with EXISTS or a precondition."
            )
            self._add(errors.MissingFact.code, "warning", message, key, witness)

    def _no_step(self) -> None:
        scope = self._logic.both(
            self._route.entered, *(stage.included.no for stage in self._route.stages), -self._automatic()
        )
        self._report(errors.NoApplicableStep.code, None, [scope], "No step applies")

    def _automatic(self) -> Claim:
        cap, flags = self._template.auto_approve, self._space.fields.get("flags")
        if cap is None:
            return FALSE
        within = self._probe.routes.candidates.within(cap.maximum_amount)
        return self._logic.both(within, self._logic.plain(flags)) if flags else within

    def _no_outcome(self) -> None:
        logic, route = self._logic, self._route
        planned = logic.either(self._automatic(), *(stage.included.yes for stage in route.stages))

        def lesson(world: World, _: Simulation) -> Claim:
            # The compiler checks that enough different people exist before it looks at the outcome.
            return staffed_alike(logic, route.stages, world, or_better=False)

        for name, attribute in self._template.outcome_attributes.items():
            rows = self._probe.routes.truths.rows(self._template.lookups[attribute.lookup]) if attribute.lookup else []
            scope = logic.both(route.entered, logic.any(claim for claim, row in rows if row.value is None))
            headline = f"The outcome attribute {name} has no value"
            if self._report(errors.MissingFact.code, None, [route.staffed, planned, scope], headline, lesson):
                return

    def _no_rate(self) -> None:
        """Only for a legal entity's own currency: there is no telling which others its documents come in."""
        space, words = self._space, Vocabulary([self._template])
        compared = words.thresholds("grossAmount", "payableAmount", "taxAmount", OF_LINE + "amount")
        limits = [limit for limit in (*compared, *words.limits(space.roster)) if limit.value]
        unrated = self._logic.any(space.pricing.unrated(limit.currency) for limit in limits)
        wishes = [self._route.entered, *(stage.included.yes for stage in self._route.stages)]

        def confirms(simulation: Simulation) -> bool:
            return isinstance(simulation.refusal, errors.NoExchangeRate)

        claims = [
            self._probe.routes.contending(self._route.version),
            space.in_own_currency(),
            space.at(space.now),
            unrated,
        ]
        if witness := self._probe.witness(claims, confirms, wishes=wishes, advice=True):
            entity = witness.world[space.setting].entity
            message = f"Documents in the currency of {entity} cannot be compared with the policy's amounts."
            self._add(errors.NoExchangeRate.code, "warning", message, None, witness)

    def _too_many_tasks(self) -> None:
        roster, stages = self._space.roster, self._route.stages
        sizes = [
            len(roster.by_role.get(finder.role_key or "", ()))
            + len(roster.by_group.get(finder.group_ref or "", ()))
            + 1
            for finder in Vocabulary([self._template]).finders
        ]
        if sum(sizes) > MAXIMUM_TASKS:
            wishes = [stage.included.yes for stage in stages]

            def confirms(simulation: Simulation) -> bool:
                return isinstance(simulation.refusal, errors.TooManyTasks)

            if witness := self._probe.witness([self._route.entered], confirms, wishes=wishes, advice=True):
                self._probe.too_many_tasks(witness)

    def _report(
        self, code: str, step_key: str | None, claims: list[Claim], headline: str, lesson: Lesson | None = None
    ) -> bool:
        """The last claim is the one whose extent is told."""
        confirms = refused(code, self._key, step_key)
        if not self._probe.possible(*claims):
            return False
        usual = self._probe.usual_for(self._route.entered, complete=self._complete)
        ordinary = self._smallest([*claims, *usual.values()], claims[-1], confirms, lesson)
        if witness := ordinary or self._probe.witness(claims, confirms, lesson=lesson):
            reach = extent(self._space, claims[-1], witness.world) or " like the example"
            self._add(code, "error" if ordinary else "warning", f"{headline} for documents{reach}.", step_key, witness)
        return witness is not None

    def _smallest(
        self, claims: list[Claim], scope: Claim, confirms: Callable[[Simulation], bool], lesson: Lesson | None = None
    ) -> Witness | None:
        witness = self._probe.witness(claims, confirms, lesson=lesson)
        if witness is None or self._logic.exactly(witness.world, [self._space.pricing.gross]) == (
            smallest := smallest_amount(self._space, scope, witness.world)
        ):
            return witness
        here = self._logic.exactly(witness.world, [self._space.setting])
        return self._probe.witness(claims, confirms, wishes=[smallest, here], advice=True) or witness

    def _add(
        self, code: str, severity: Severity, message: str, step_key: str | None, witness: Witness, topic: object = None
    ) -> None:
        message = f"{message} The example is refused: {witness.detail}"
        self._probe.report.add(code, severity, message, self._key, step_key, witness=witness, topic=topic)


def _shortfall(crew: Crew, index: int) -> Claim:
    """Each selector's, and after them the quorum's."""
    return crew.empty[index] if index < len(crew.empty) else crew.short
