"""Whether enough different people exist to finish a run of steps."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

# The search is exponential at worst. Past this many tries the answer is "enough": every decision is still checked
# when it is made, and a run that cannot finish is listed as blocked.
_TRIES = 20_000


@dataclass(frozen=True, slots=True)
class Demand:
    """A step needs all of `essential` and `needed` of `pool`. If `fresh`, none of them may approve an earlier step."""

    essential: frozenset[Hashable]
    pool: frozenset[Hashable]
    needed: int
    fresh: bool

    @property
    def certain(self) -> frozenset[Hashable]:
        """Those without whom the step cannot end."""
        return self.essential | (self.pool if len(self.pool) <= self.needed else frozenset())


def first_unstaffable(demands: Sequence[Demand]) -> int | None:
    """The index of the first step that cannot be completed along with those before it."""
    for index, demand in enumerate(demands):
        if len(demand.pool) < demand.needed or (demand.fresh and not _staffable(demands[: index + 1])):
            return index
    return None


def _staffable(demands: Sequence[Demand]) -> bool:
    # People who can serve the same steps are interchangeable, so the search counts them by kind.
    everyone = frozenset[Hashable]().union(*(demand.essential | demand.pool for demand in demands))
    census = Counter(tuple((person in d.essential, person in d.pool) for d in demands) for person in everyone)
    kinds = sorted(census, key=lambda kind: (sum(pooled for _, pooled in kind), kind))
    sizes = [census[kind] for kind in kinds]
    tries = iter(range(_TRIES))

    @cache
    def search(step: int, used: tuple[int, ...]) -> bool:
        if step == len(demands):
            return True
        demand, after = demands[step], list(used)
        short, spare = demand.needed, []
        for index, kind in enumerate(kinds):
            essential, pooled = kind[step]
            if essential:
                if demand.fresh and used[index]:
                    return False
                after[index] = sizes[index]
                short -= sizes[index] * pooled
            elif pooled:
                # Where it is allowed, asking someone again costs no later step anything.
                short -= 0 if demand.fresh else used[index]
                spare.append((index, sizes[index] - used[index]))
        return any(
            next(tries, None) is None or search(step + 1, tuple(n + picks.get(i, 0) for i, n in enumerate(after)))
            for picks in _ways(max(short, 0), spare)
        )

    return search(0, (0,) * len(kinds))


def _ways(count: int, spare: list[tuple[int, int]]) -> Iterator[dict[int, int]]:
    """Every way to pick `count` people from the kinds that have some to spare, least versatile first."""
    if count == 0:
        yield {}
    elif sum(available for _, available in spare) >= count:
        (kind, available), *rest = spare
        for taken in range(min(count, available), -1, -1):
            yield from ({kind: taken, **others} for others in _ways(count - taken, rest))
