"""For which documents each template is chosen, and how far they get through its steps."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from app.analysis.rules.claims.candidates import Candidates, Found
from app.analysis.rules.claims.crews import Crew, Strictness
from app.analysis.rules.claims.truths import Truth, Truths
from app.analysis.rules.documents.space import Space
from app.analysis.rules.logic import FALSE, TRUE, Claim
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.model.template import Matching, Step


@dataclass(frozen=True, slots=True)
class Contender:
    version: TemplateVersion
    key: str
    rule: Matching
    matches: Claim
    # It matches, and no rule comes before it. It may still be in a tie.
    leads: Claim


@dataclass(frozen=True, slots=True)
class Stage:
    step: Step
    # The document has passed the preconditions and every earlier step.
    reached: Claim
    included: Truth
    crew: Crew
    crew_at: Callable[[Strictness], Crew]


@dataclass(frozen=True, slots=True)
class Route:
    version: TemplateVersion
    # The template is chosen, and its preconditions are met.
    entered: Claim
    stages: list[Stage]
    # No step is short of people.
    staffed: Claim


class Routes:
    def __init__(self, space: Space, policy: Policy, versions: Sequence[TemplateVersion]) -> None:
        self.space, self._logic = space, space.logic
        self.truths, self.candidates = Truths(space), Candidates(space)
        self.contenders: list[Contender] = []
        # For each priority, when each template matches at it and nothing matches above it.
        self.levels: dict[int, dict[str, Claim]] = {}
        self._live = {version.id: self._is_live(policy, version) for version in versions}
        self._chosen: dict[object, list[Claim]] = defaultdict(list)
        self._unjudged: dict[object, list[Claim]] = defaultdict(list)
        self._crews: dict[object, Crew] = {}
        unmatched = self._rank(versions)
        for version in versions:
            if version.template_key == policy.fallbacks.get(space.kind.key):
                self._chosen[version.id].append(self._logic.both(unmatched, self._live[version.id]))
                unmatched = self._logic.both(unmatched, -self._live[version.id])
        self.unmatched = unmatched

    def chosen(self, version: TemplateVersion) -> Claim:
        return self._logic.any(self._chosen[version.id])

    def contending(self, version: TemplateVersion) -> Claim:
        """The template is chosen, or one of its rules cannot be judged."""
        return self._logic.either(self.chosen(version), *self._unjudged[version.id])

    def through(self, version: TemplateVersion) -> Route:
        logic, template = self._logic, version.definition
        entered = reached = logic.both(self.chosen(version), *self._preconditions(version))
        stages: list[Stage] = []
        for step in template.steps:
            condition = step.include_when
            included = self.truths.of(condition, template, missing_fails=False) if condition else Truth(TRUE, FALSE)
            crew_at = self._crew_at(version, step, list(stages))
            crew = crew_at(Strictness.SHARES)
            stages.append(Stage(step, reached, included, crew, crew_at))
            reached = logic.both(
                reached, logic.either(included.no, logic.both(included.yes, -crew.lacking, -crew.ambiguous))
            )
        return Route(version, entered, stages, reached)

    def certain_in(self, stages: Sequence[Stage], level: Strictness) -> Found:
        """When each person is certain to approve one of these steps."""
        ways = defaultdict(list)
        for stage in stages:
            for ref, claim in stage.crew_at(level).certain.items():
                ways[ref].append(self._logic.both(stage.included.yes, claim))
        return {ref: self._logic.any(claims) for ref, claims in ways.items()}

    def _crew_at(self, version: TemplateVersion, step: Step, earlier: list[Stage]) -> Callable[[Strictness], Crew]:
        template = version.definition
        looks_up = any(finder.lookup for selector in step.assignees for finder in (selector, *selector.fallbacks))

        @cache
        def at(level: Strictness) -> Crew:
            bars = step.separation.deny_prior_approver and level >= Strictness.EARLIER_STEPS
            if level is Strictness.EARLIER_STEPS and not bars:
                return at(Strictness.PARTIES)
            before = self.certain_in(earlier, level) if bars else {}
            # Templates tend to repeat each other's steps.
            shape = (step.assignees, step.mode, step.quorum, step.separation, step.require_authority)
            key = (shape, looks_up and version.id, frozenset(before.items()), level)
            if key not in self._crews:
                self._crews[key] = Crew(self.space, self.truths, self.candidates, template, step, before, level)
            return self._crews[key]

        return at

    def _is_live(self, policy: Policy, version: TemplateVersion) -> Claim:
        kind = self.space.kind.key
        live = {e for e in self.space.entities if any(each.id == version.id for each in policy.candidates(kind, e))}
        return self.space.when(lambda setting: setting.entity in live)

    def _rank(self, versions: Sequence[TemplateVersion]) -> Claim:
        """Returns when no rule matches."""
        logic, by_priority = self._logic, defaultdict(list)
        for version in versions:
            for key, rule in version.definition.keyed_rules.items():
                by_priority[rule.priority].append((version, key, rule, self._matches(version, rule)))
        open_ = TRUE
        for priority, rules in sorted(by_priority.items(), reverse=True):
            # A rule that lacks a rate might have won, so nothing is chosen past it.
            decided = logic.both(open_, *(logic.either(*truth) for *_, truth in rules))
            level: dict[str, Claim] = defaultdict(lambda: FALSE)
            for version, key, rule, truth in rules:
                leads = logic.both(decided, truth.yes, -level[version.template_key])
                self._unjudged[version.id].append(logic.both(open_, -truth.yes, -truth.no))
                self.contenders.append(Contender(version, key, rule, truth.yes, leads))
                level[version.template_key] = logic.either(level[version.template_key], leads)
            tied = logic.at_least(2, level.values())
            for contender in self.contenders[-len(rules) :]:
                self._chosen[contender.version.id].append(logic.both(contender.leads, -tied))
            self.levels[priority] = dict(level)
            open_ = logic.both(open_, *(truth.no for *_, truth in rules))
        return open_

    def _matches(self, version: TemplateVersion, rule: Matching) -> Truth:
        logic, truth = self._logic, self.truths.of(rule, version.definition, missing_fails=True)
        in_force = logic.both(self._live[version.id], self.space.when(lambda setting: rule.in_effect(setting.moment)))
        return Truth(logic.both(in_force, truth.yes), logic.either(-in_force, truth.no))

    def _preconditions(self, version: TemplateVersion) -> Iterator[Claim]:
        template = version.definition
        for each in template.preconditions:
            off = self.truths.of(each.when, template, missing_fails=False).no if each.when else FALSE
            yield self._logic.either(off, self.truths.of(each.require, template, missing_fails=False).yes)
