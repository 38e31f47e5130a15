"""Documents for which no template is chosen: none matches, or several tie."""

from collections.abc import Collection
from itertools import combinations

from app.analysis.model import Severity
from app.analysis.rules.checks.extent import extent, listed, smallest_amount
from app.analysis.rules.checks.probe import Probe, Witness, refused
from app.analysis.rules.logic import TRUE, Claim, indexes_in
from app.compiler.errors import NoMatchingRule, RuleTie

MAXIMUM_TIES = 20
_HOLES = 5
_FIX = "Add a rule, or name a fallback template."


def report_uncovered(probe: Probe) -> None:
    """For a type that no template covers."""
    kind = probe.space.kind.key
    if witness := probe.witness([], refused(NoMatchingRule.code)):
        message = f"No template covers {kind}, so no document of that type can be submitted."
        probe.report.add(NoMatchingRule.code, "info", message, witness=witness, topic=kind)


def report_unmatched(probe: Probe) -> None:
    space, routes, logic = probe.space, probe.routes, probe.logic
    if not probe.possible(routes.unmatched):
        return
    now, matched = space.at(space.now), -routes.unmatched
    bare = [entity for entity in space.entities if not probe.possible(matched, now, space.within(entity))]
    in_bare = space.when(lambda setting: setting.entity in bare)
    if witness := probe.witness([routes.unmatched, now, in_bare], refused(NoMatchingRule.code)):
        _add(probe, "warning", f"No rule matches any {space.kind.key} in {listed(bare)}. {_FIX}", witness)
    left, found = [routes.unmatched, -in_bare], 0
    ordinary = logic.both(probe.ordinary, routes.truths.complete(space.words))
    while found < _HOLES and (witness := _hole(probe, [*left, ordinary])):
        _add(probe, "error", _message(probe, witness), witness)
        left.append(-_around(probe, witness))
        found += 1
    if not found and (witness := _hole(probe, left)):
        _add(probe, "warning", _message(probe, witness), witness)


def report_ties(probe: Probe, only: Collection[str] | None) -> None:
    logic = probe.logic
    for priority, level in probe.routes.levels.items():
        if not probe.possible(logic.at_least(2, level.values())):
            continue
        pairs = {pair for pair in combinations(sorted(level), 2) if only is None or not set(pair).isdisjoint(only)}
        for count in range(MAXIMUM_TIES + 1):
            tied = logic.any(logic.both(level[one], level[other]) for one, other in sorted(pairs))
            witness = probe.witness([tied], refused(RuleTie.code), wishes=[probe.ordinary])
            if witness is None or witness.simulation.refusal is None:
                break
            if count == MAXIMUM_TIES:
                probe.cut_short(f"only {MAXIMUM_TIES} of the ties at priority {priority} are listed")
                break
            keys = witness.simulation.refusal.facts["templateKeys"]
            pairs -= set(combinations(keys, 2))
            together = logic.all(level[key] for key in keys)
            probe.report.add(
                RuleTie.code,
                "error",
                f"The templates {listed(keys)} tie at priority {priority} for {probe.space.kind.key} documents"
                f"{extent(probe.space, together, witness.world)}. Change a priority, or narrow a rule.",
                next(key for key in keys if only is None or key in only),
                witness=witness,
                topic=(*keys, priority),
            )


def _hole(probe: Probe, claims: list[Claim]) -> Witness | None:
    witness = probe.witness(claims, refused(NoMatchingRule.code))
    if witness is None:
        return None
    smallest = smallest_amount(probe.space, probe.logic.all(claims), witness.world)
    return probe.witness(claims, refused(NoMatchingRule.code), wishes=[smallest], advice=True) or witness


def _around(probe: Probe, witness: Witness) -> Claim:
    """The legal entities whose hole a finding has described. Another entity may have a hole of its own."""
    setting = probe.space.setting
    mask = probe.logic.values_for(probe.routes.unmatched, witness.world, setting)
    entities = {setting.values[index].entity for index in indexes_in(mask)}
    return probe.space.when(lambda each: each.entity in entities) if entities else TRUE


def _message(probe: Probe, witness: Witness) -> str:
    reach = extent(probe.space, probe.routes.unmatched, witness.world)
    kind = probe.space.kind.key
    return f"No rule matches {kind} documents{reach or ' like the example'}. {_FIX}"


def _add(probe: Probe, severity: Severity, message: str, witness: Witness) -> None:
    probe.report.add(NoMatchingRule.code, severity, message, witness=witness, topic=message)
