"""Finding values that make claims true."""

from collections.abc import Iterable, Sequence

from app.analysis.rules.logic import FALSE, TRUE, Claim, Logic, OutOfBudget, Variable, World, indexes_in

MAXIMUM_CONFLICTS = 20_000
_EFFORT_OF_ASKING = 5_000
_LONG_RUN = 16


class Search:
    """A SAT solver that is told only about the claims it is asked about."""

    def __init__(self, logic: Logic, always: Iterable[Claim]) -> None:
        # Only a process that analyses a policy needs its memory.
        from pysat.solvers import Minicard

        self._logic = logic
        self._solver = Minicard()
        self._literals: dict[Claim, int] = {}
        # Each value of a variable has a literal, and they follow each other from this one.
        self._first: dict[Variable, int] = {}
        # For each index, a literal that the variable's value has it or a later one.
        self._onwards: dict[Variable, list[int]] = {}
        self.size = 0
        for claim in always:
            self.suppose(claim)

    def suppose(self, claim: Claim) -> None:
        self._solver.add_clause([self._literal(claim)])

    def possible(self, *claims: Claim) -> bool:
        return FALSE not in claims and self._solve([self._literal(claim) for claim in claims])

    def find(self, claims: Sequence[Claim], wishes: Sequence[Claim] = ()) -> World | None:
        """A world in which the claims hold. Wishes that stand in the way are given up, the last ones first."""
        if FALSE in claims:
            return None
        needed, wished = [self._literal(claim) for claim in claims], [self._literal(wish) for wish in wishes]
        while not self._solve(needed + wished):
            blamed = set(self._solver.get_core() or ()) - set(needed)
            culprit = next((wish for wish in reversed(wished) if wish in blamed), None)
            if culprit is None:
                return None
            wished = [wish for wish in wished if wish != culprit]
        model = self._solver.get_model()
        return World({v: max(model[first - 1 : first - 1 + len(v.values)]) - first for v, first in self._first.items()})

    def _solve(self, assumptions: list[int]) -> bool:
        self._logic.spend(self.size + _EFFORT_OF_ASKING)
        self._solver.conf_budget(MAXIMUM_CONFLICTS)
        # This way the solver lets go of the interpreter's lock, so other requests are served meanwhile.
        answer: bool | None = self._solver.solve_limited(assumptions, expect_interrupt=True)
        if answer is None:
            raise OutOfBudget
        return answer

    def _literal(self, claim: Claim) -> int:
        literals = self._literals
        for each in self._logic.beneath([claim], literals):
            if test := self._logic.tests.get(each):
                literals[each] = self._one_of(*test)
            else:
                literals[each] = self._all_of(
                    [literals[p] if p > 0 else -literals[-p] for p in self._logic.parts[each]]
                )
        return literals[claim] if claim > 0 else -literals[-claim]

    def _one_of(self, variable: Variable, mask: int) -> int:
        first, ends = self._first.get(variable) or self._declare(variable), mask ^ mask << 1
        if mask.bit_count() <= _LONG_RUN * ends.bit_count():
            return -self._all_of([-(first + index) for index in indexes_in(mask)])
        # A thousand limits are a thousand long runs of amounts, which are far shorter said by their ends.
        if variable not in self._onwards:
            self._onwards[variable] = onwards = [self._literal(TRUE)]
            for index in range(len(variable.values)):
                onwards.append(self._all_of([onwards[-1], -(first + index)]))
        bounds = [self._onwards[variable][index] for index in indexes_in(ends)]
        runs = zip(bounds[::2], bounds[1::2], strict=True)
        return -self._all_of([-self._all_of([start, -end]) for start, end in runs])

    def _all_of(self, parts: list[int]) -> int:
        if len(parts) == 1:
            return parts[0]
        whole = self.size = self.size + 1
        add = self._solver.add_clause
        for part in parts:
            add((-whole, part))
        add([whole, *[-part for part in parts]])
        return whole

    def _declare(self, variable: Variable) -> int:
        first = self._first[variable] = self.size + 1
        self.size += len(variable.values)
        values = list(range(first, self.size + 1))
        self._solver.add_clause(values)
        self._solver.add_atmost(values, 1)
        return first
