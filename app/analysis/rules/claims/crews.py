"""For which documents a step finds too few people or too many, and whom it asks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from app.analysis.rules.claims.candidates import Candidates, Found, Terms
from app.analysis.rules.claims.truths import Truths
from app.analysis.rules.documents.space import Space
from app.analysis.rules.documents.vocabulary import BY_COST_CENTER
from app.analysis.rules.logic import FALSE, TRUE, Claim
from app.policy.model.template import Finder, Selector, Step, Template

_ONE_PERSON = ("MEMBERSHIP", "MANAGER", *BY_COST_CENTER)


class Strictness(IntEnum):
    """Which controls count. The first level at which a step comes up short tells why it does."""

    PEOPLE = 0
    AMOUNTS = 1
    PARTIES = 2
    EARLIER_STEPS = 3
    # Only this level is what the compiler does; the others suppose a single cost centre.
    SHARES = 4


@dataclass(frozen=True, slots=True)
class Draw:
    """While `applies` holds, a selector asks those whom one finder finds."""

    applies: Claim
    found: Found
    # The most people that it can find at once.
    most: int
    selector: int
    # The share it is about. On a split document such people are essential.
    share: int | None


class Crew:
    """One step's required selectors. Optional ones refuse nothing, so they are left out."""

    def __init__(
        self,
        space: Space,
        truths: Truths,
        candidates: Candidates,
        template: Template,
        step: Step,
        certain_before: Found,
        level: Strictness,
    ) -> None:
        self._space, self._logic, self._truths, self._candidates = space, space.logic, truths, candidates
        self._template, self.step = template, step
        separated, splits = level >= Strictness.PARTIES, level is Strictness.SHARES
        self._terms = Terms(
            amounts_count=level >= Strictness.AMOUNTS,
            deny_submitter=separated and step.separation.deny_submitter,
            deny_coder=separated and step.separation.deny_prior_coder and not step.separation.deny_submitter,
            barred=frozenset(certain_before.items() if level >= Strictness.EARLIER_STEPS else ()),
        )
        self._shares = tuple(range(len(space.coding.shares))) if splits else (0,)
        self._split = space.coding.split if splits else FALSE
        self._draws: list[Draw] = []
        self.selectors = [selector for selector in step.assignees if selector.required]
        # For each selector, when it leaves nobody.
        self.empty = [self._draw(index, selector) for index, selector in enumerate(self.selectors)]

    @cached_property
    def people(self) -> Found:
        return self._joined((draw, TRUE) for draw in self._draws)

    @cached_property
    def pool(self) -> Found:
        """Those who count towards the step's mode."""
        return self._joined(
            (draw, TRUE if draw.share is None else -self._split) for draw in self._draws if not draw.share
        )

    @cached_property
    def essential(self) -> Found:
        return self._joined((draw, self._split) for draw in self._draws if draw.share is not None)

    @cached_property
    def has_choice(self) -> Claim:
        """The pool has more people than the step needs."""
        return FALSE if self.step.mode == "ALL_OF" else self.pool_has(self.needed + 1)

    @cached_property
    def certain(self) -> Found:
        """Those without whom the step cannot end."""
        if self.has_choice == FALSE:
            return self.people
        logic = self._logic
        claims = (
            (ref, logic.either(self.essential.get(ref, FALSE), logic.both(self.pool.get(ref, FALSE), -self.has_choice)))
            for ref in self.people
        )
        return {ref: claim for ref, claim in claims if claim != FALSE}

    @property
    def needed(self) -> int:
        return self.step.quorum or 1

    @cached_property
    def short(self) -> Claim:
        """Every selector finds someone, and still the quorum is not met."""
        if self.needed == 1:
            return FALSE
        logic = self._logic
        owners_alone = logic.both(-self.pool_has(1), logic.at_least(self.needed, self.essential.values()))
        return logic.both(-logic.any(self.empty), -self.pool_has(self.needed), -owners_alone)

    @cached_property
    def lacking(self) -> Claim:
        return self._logic.either(*self.empty, self.short)

    @cached_property
    def ambiguous(self) -> Claim:
        if self.step.mode != "SEQUENTIAL_ONE":
            return FALSE
        logic, several = self._logic, [self.pool_has(2)]
        for share in self._shares if self._split != FALSE else ():
            draws = [draw for draw in self._draws if draw.share == share]
            if _most(draws) > 1:
                several.append(logic.at_least(2, self._joined((draw, self._split) for draw in draws).values()))
        return logic.both(-self.lacking, logic.any(several))

    def pool_has(self, count: int) -> Claim:
        if _most(draw for draw in self._draws if not draw.share) < count:
            return FALSE
        return self._logic.at_least(count, self.pool.values())

    def _draw(self, index: int, selector: Selector) -> Claim:
        """From its first finder that goes by cost centre, a selector is one for each share."""
        logic, coding = self._logic, self._space.coding
        # When nobody has been found so far: for the whole document (None), and for each share.
        waiting: dict[int | None, Claim] = {None: TRUE} | dict.fromkeys(self._shares, FALSE)
        for finder in (selector, *selector.fallbacks):
            still: dict[int | None, list[Claim]] = defaultdict(list)
            for applies, resolved in self._resolved(finder):
                here = {share: logic.both(claim, applies) for share, claim in waiting.items()}
                if resolved and resolved.selector in BY_COST_CENTER:
                    whole = here.pop(None)
                    here = {n: logic.either(here[n], logic.both(whole, coding.has_share(n))) for n in self._shares}
                for share, claim in here.items():
                    if resolved and claim != FALSE:
                        found, most = self._find(selector, finder, resolved, share)
                        self._draws.append(Draw(claim, found, most, index, share))
                        claim = logic.both(claim, -logic.any(found.values()))
                    still[share].append(claim)
            waiting = {share: logic.any(still[share]) for share in waiting}
        return logic.any(waiting.values())

    def _resolved(self, finder: Finder) -> Iterator[tuple[Claim, Finder | None]]:
        if finder.lookup is None:
            yield TRUE, finder
        else:
            rows = self._truths.rows(self._template.lookups[finder.lookup])
            yield from ((applies, row.assignee) for applies, row in rows if applies != FALSE)

    def _find(self, selector: Selector, finder: Finder, resolved: Finder, share: int | None) -> tuple[Found, int]:
        counts, chain = self._terms.amounts_count, resolved.selector == "MANAGER_CHAIN"
        limits = dict.fromkeys(limit for limit in (finder.maximum_amount, resolved.maximum_amount) if limit)
        authority = counts and any(part.require_authority for part in (self.step, selector, finder, resolved))
        by_share = authority or chain or resolved.selector in BY_COST_CENTER
        terms = replace(
            self._terms,
            limits=tuple(limits) if counts else (),
            authority=authority,
            whole_chain=chain and self.step.mode == "ALL_OF",
            shares=(self._shares if share is None else (share,)) if by_share else (0,),
        )
        # Without what is already in the terms, so that steps which search alike share one answer.
        bare = Finder(**{name: getattr(resolved, name) for name in ("selector", "member_ref", "role_key", "group_ref")})
        found = self._candidates.find(bare, terms)
        return found, 1 if resolved.selector in _ONE_PERSON or (chain and not terms.whole_chain) else len(found)

    def _joined(self, draws: Iterable[tuple[Draw, Claim]]) -> Found:
        logic, ways = self._logic, defaultdict(list)
        for draw, condition in draws:
            applies = logic.both(draw.applies, condition)
            for ref, claim in draw.found.items() if applies != FALSE else ():
                ways[ref].append(claim if applies == TRUE else logic.both(applies, claim))
        joined = ((ref, claims[0] if len(claims) == 1 else logic.any(claims)) for ref, claims in ways.items())
        return {ref: claim for ref, claim in joined if claim != FALSE}


def _most(draws: Iterable[Draw]) -> int:
    """Of one selector's finders, only one gives people."""
    by_selector: dict[int, int] = defaultdict(int)
    for draw in draws:
        by_selector[draw.selector] = max(by_selector[draw.selector], draw.most)
    return sum(by_selector.values())
