"""The lines and cost centres of an invented document, and how they limit each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from app.analysis.rules.documents.amounts import Point
from app.analysis.rules.documents.vocabulary import BY_COST_CENTER, OF_LINE, Vocabulary
from app.analysis.rules.logic import TRUE, Claim, Logic, Variable, World
from app.directory.model.roster import Roster

MAXIMUM_SHARES = 3
MAXIMUM_LINES = 8
# In place of a further cost centre: the document has no such share.
NO_SHARE = False
# In place of the document's own cost centre: any that no condition names.
UNNAMED = True
_CODING = ("accountRef", "projectRef", "taxCodeRef", "expenseCategoryRef")


@dataclass(frozen=True, slots=True)
class LineSlot:
    present: Variable
    fields: dict[str, Variable]
    # Only where policy looks at a line's amount or currency.
    money: Variable | None


class Coding:
    """`shares` are the cost centres that bear the cost. The Nth line has the Nth share, or else the first.

    `center` is the document's own cost centre. Without lines it is the first share.
    """

    def __init__(
        self,
        logic: Logic,
        words: Vocabulary,
        roster: Roster,
        required: Sequence[str],
        project: Variable,
        line_values: Mapping[str, list[Any]],
        line_points: list[Point],
    ) -> None:
        self._logic, self._project, self._needs_lines = logic, project, "lines" in required
        centers = [center for _, center in sorted(roster.cost_centers.items()) if center.status == "ACTIVE"]
        refs = [center.ref for center in sorted(centers, key=lambda center: center.owner_ref is None)]
        self._named = set(words.literals.get("costCenterRef", ()))
        named, unnamed = [r for r in refs if r in self._named], [r for r in refs if r not in self._named]
        each_matters = (
            words.selects(*BY_COST_CENTER)
            or words.mentions("costCenterRefs", OF_LINE + "costCenterRef")
            or (words.needs_authority and any(grant.cost_center_ref for grant in roster.grants.values()))
        )
        further = [Variable([NO_SHARE, *refs, None]) for _ in range(MAXIMUM_SHARES - 1 if each_matters else 0)]
        self.shares = [Variable([*(refs if each_matters else [*unnamed[:1], *named]), None]), *further]
        absent = [] if "costCenterRef" in required and refs else [None]
        self.center = Variable([*([UNNAMED] if unnamed else []), *named, *absent])
        self.lines = [
            LineSlot(
                Variable([False, True]),
                {name: Variable(values) for name, values in line_values.items()},
                Variable(line_points) if line_points else None,
            )
            for _ in range(max(len(self.shares), min(len(words.line_conditions), MAXIMUM_LINES)))
        ]
        self.split = logic.any(map(self.has_share, range(1, len(self.shares))))
        of_lines = [variable for line in self.lines for name, variable in line.fields.items() if name in _CODING]
        self.coded = logic.either(
            *map(logic.given, (self.center, project, *of_lines)), *(logic.where(share, bool) for share in self.shares)
        )

    def has_line(self, index: int = 0) -> Claim:
        return -self._logic.plain(self.lines[index].present)

    def has_share(self, index: int) -> Claim:
        return -self._logic.plain(self.shares[index]) if index else TRUE

    def always(self) -> Iterator[Claim]:
        logic, first = self._logic, self.shares[0]
        yield self.has_line() if self._needs_lines else TRUE
        for index, line in enumerate(self.lines):
            present = self.has_line(index)
            yield logic.either(-present, self.has_line(max(index - 1, 0)))
            yield logic.either(present, logic.all(map(logic.plain, line.fields.values())))
            # A line inherits the project and the cost centre, so it lacks one only where the document does.
            yield logic.either(-present, logic.given(line.fields["projectRef"]), -logic.given(self._project))
        for index, share in enumerate(self.shares):
            yield logic.either(logic.given(share), -logic.given(self.center))
            if index:
                yield logic.either(self.has_line(index), -self.has_share(index))
                yield -logic.any(
                    logic.both(logic.among(first, 1 << n), logic.among(share, 2 << n)) for n in range(len(first.values))
                )
        for chosen, own in logic.cases(self.center):
            yield logic.either(self.has_line(), -chosen, self._first_share_is(own))

    def center_in(self, world: World) -> Any:
        if world[self.center] is UNNAMED:
            return next(ref for ref in (world[self.shares[0]], *self.shares[0].values) if self._unnamed(ref))
        return world[self.center]

    def share_in(self, world: World, line: int) -> Any:
        own = world[self.shares[line]] if line < len(self.shares) else NO_SHARE
        return world[self.shares[0]] if own is NO_SHARE else own

    def _first_share_is(self, own: object) -> Claim:
        return self._logic.where(self.shares[0], self._unnamed if own is UNNAMED else lambda ref: ref == own)

    def _unnamed(self, ref: str | None) -> bool:
        return ref is not None and ref not in self._named
