"""Claims about variables with finitely many values.

A claim is an integer and `-claim` is its opposite. A set of a variable's values is a mask: bit N is its Nth value.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Claim = int
TRUE: Claim = 1
FALSE: Claim = -1

# Budgets count work and not time, so the same policy gets the same findings on a busy machine.
MAXIMUM_CLAIMS = 1_000_000
# In units of what one literal adds to one question to the solver.
MAXIMUM_EFFORT = 300_000_000
_EFFORT_OF_A_VALUE = 20


class OutOfBudget(Exception):
    """The question is too large to answer."""


@dataclass(frozen=True, eq=False, slots=True)
class Variable:
    # The first is the plainest, and examples keep to it where they can.
    values: Sequence[Any]

    @property
    def everything(self) -> int:
        return (1 << len(self.values)) - 1

    def mask(self, holds: Callable[[Any], object]) -> int:
        return sum(1 << index for index, value in enumerate(self.values) if holds(value))


@dataclass(frozen=True, slots=True)
class World:
    """One value for every variable."""

    indexes: Mapping[Variable, int]

    def index(self, variable: Variable) -> int:
        return self.indexes.get(variable, 0)

    def __getitem__(self, variable: Variable) -> Any:
        return variable.values[self.index(variable)]


def indexes_in(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Logic:
    """Makes claims. Equal claims get the same number, and a claim's parts have lower numbers than it has."""

    def __init__(self) -> None:
        # A claim says either that a variable has one of some values, or that all of its parts hold.
        self.tests: dict[Claim, tuple[Variable, int]] = {}
        self.parts: dict[Claim, tuple[Claim, ...]] = {TRUE: ()}
        self._effort = 0
        self._numbers: dict[object, Claim] = {}

    def spend(self, effort: int) -> None:
        self._effort += effort
        if self._effort > MAXIMUM_EFFORT:
            raise OutOfBudget

    def among(self, variable: Variable, mask: int) -> Claim:
        size, count = len(variable.values), mask.bit_count()
        if count in (0, size):
            return TRUE if count else FALSE
        if 2 * count > size or (2 * count == size and mask & 1):
            return -self.among(variable, variable.everything ^ mask)
        return self._number((variable, mask), self.tests)

    def where(self, variable: Variable, holds: Callable[[Any], object]) -> Claim:
        self.spend(len(variable.values) * _EFFORT_OF_A_VALUE)
        return self.among(variable, variable.mask(holds))

    def given(self, variable: Variable) -> Claim:
        return self.where(variable, lambda value: value is not None)

    def cases(self, variable: Variable) -> Iterator[tuple[Claim, Any]]:
        """Each value, after the claim that the variable has it."""
        return ((self.among(variable, 1 << index), value) for index, value in enumerate(variable.values))

    def plain(self, variable: Variable) -> Claim:
        return self.among(variable, 1)

    def exactly(self, world: World, variables: Iterable[Variable]) -> Claim:
        return self.all(self.among(variable, 1 << world.index(variable)) for variable in variables)

    def both(self, *claims: Claim) -> Claim:
        return self.all(claims)

    def either(self, *claims: Claim) -> Claim:
        return self.any(claims)

    def any(self, claims: Iterable[Claim]) -> Claim:
        return -self.all([-claim for claim in claims])

    def all(self, claims: Iterable[Claim]) -> Claim:
        kept = set(claims)
        kept.discard(TRUE)
        if FALSE in kept:
            return FALSE
        if len(kept) > 1:
            kept = self._merged(kept)
        if len(kept) < 2:
            return kept.pop() if kept else TRUE
        return self._number(tuple(sorted(kept)), self.parts)

    def at_least(self, count: int, claims: Iterable[Claim]) -> Claim:
        given = [claim for claim in claims if claim != FALSE]
        count -= given.count(TRUE)
        given = [claim for claim in given if claim != TRUE]
        if count <= 0 or count > len(given):
            return TRUE if count <= 0 else FALSE
        if count in (1, len(given)):
            return self.any(given) if count == 1 else self.all(given)
        reached = [TRUE] + [FALSE] * count
        for claim in given:
            for n in range(count, 0, -1):
                reached[n] = self.either(reached[n], self.both(reached[n - 1], claim))
        return reached[count]

    def values_for(self, claim: Claim, world: World, variable: Variable) -> int:
        """The values of one variable for which a claim holds, while the others stay as they are."""
        return self._masks([claim], world, variable)[0]

    def true_in(self, world: World, claims: Collection[Claim]) -> set[Claim]:
        masks = self._masks(claims, world, Variable([None]))
        return {claim for claim, mask in zip(claims, masks, strict=True) if mask}

    def _masks(self, claims: Collection[Claim], world: World, variable: Variable) -> list[int]:
        everything, masks = variable.everything, dict[Claim, int]()
        for each in self.beneath(claims, {}):
            if test := self.tests.get(each):
                masks[each] = test[1] if test[0] is variable else everything * (test[1] >> world.index(test[0]) & 1)
            else:
                mask = everything
                for part in self.parts[each]:
                    mask &= masks[part] if part > 0 else ~masks[-part]
                masks[each] = mask
        return [masks[claim] if claim > 0 else everything ^ masks[-claim] for claim in claims]

    def variables_of(self, claim: Claim) -> set[Variable]:
        return {self.tests[each][0] for each in self.beneath([claim], {}) if each in self.tests}

    def beneath(self, claims: Iterable[Claim], known: Mapping[Claim, object]) -> list[Claim]:
        """These claims and all their parts, parts first, down to those that are known."""
        found, waiting = set(), list(claims)
        while waiting:
            claim = abs(waiting.pop())
            if claim not in found and claim not in known:
                found.add(claim)
                waiting += self.parts.get(claim, ())
        return sorted(found)

    def _merged(self, claims: set[Claim]) -> set[Claim]:
        """Several claims about one variable become one, which keeps hundreds of alike cost centres a single case."""
        by_variable: dict[Variable, list[Claim]] = {}
        for claim in claims:
            if -claim in claims:
                return {FALSE}
            if test := self.tests.get(abs(claim)):
                by_variable.setdefault(test[0], []).append(claim)
        for variable, same in by_variable.items():
            if len(same) > 1:
                mask = variable.everything
                for claim in same:
                    mask &= self.tests[claim][1] if claim > 0 else ~self.tests[-claim][1]
                if not mask:
                    return {FALSE}
                claims.difference_update(same)
                claims.add(self.among(variable, mask))
        return claims

    def _number(self, meaning: Any, kept_in: dict[Claim, Any]) -> Claim:
        claim = self._numbers.get(meaning)
        if claim is None:
            if len(self._numbers) >= MAXIMUM_CLAIMS:
                raise OutOfBudget
            claim = self._numbers[meaning] = len(self._numbers) + 2
            kept_in[claim] = meaning
        return claim
