"""Steps that need a new person, after steps in which it is open who approves.

Whether enough different people exist is a puzzle of its own. The claims here only say where it may go wrong, and the
compiler's own staffing check decides each such case.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from app.analysis.model import Simulation
from app.analysis.rules.checks.probe import Probe, refused
from app.analysis.rules.claims.candidates import Found
from app.analysis.rules.claims.routes import Route, Stage
from app.analysis.rules.logic import FALSE, Claim, Logic, World
from app.compiler.errors import NoEligibleApprover
from app.compiler.model import PlannedStep
from app.compiler.rules.staffing import Demand, first_unstaffable


def report_distinctness(probe: Probe, route: Route) -> None:
    for index, stage in enumerate(route.stages):
        open_steps = [each for each in route.stages[:index] if each.crew.has_choice != FALSE]
        if stage.step.separation.deny_prior_approver and open_steps:
            contested = [route.staffed, stage.included.yes, _contested(probe.logic, open_steps, stage)]
            if probe.possible(*contested):
                _report_too_few(probe, route, index, [*contested, -_avoidable(probe.logic, route.stages[: index + 1])])
                _report_stranding(probe, route, stage, contested)


def _report_too_few(probe: Probe, route: Route, index: int, claims: list[Claim]) -> None:
    key, step_key = route.version.template_key, route.stages[index].step.key
    ordinary = probe.usual_for(route.entered, route.stages[index].included.yes).values()

    def lesson(world: World, simulation: Simulation) -> Claim:
        return staffed_alike(probe.logic, route.stages[: index + 1], world, or_better=simulation.refusal is None)

    confirms = refused(NoEligibleApprover.code, key, step_key)
    usually = probe.witness([*claims, *ordinary], confirms, lesson=lesson)
    if witness := usually or probe.witness(claims, confirms, lesson=lesson):
        probe.report.add(
            NoEligibleApprover.code,
            "error" if usually else "warning",
            f"There are too few different people for the step {step_key} and those before it. "
            f"The example is refused: {witness.detail}",
            key,
            step_key,
            witness=witness,
            topic="distinct",
        )


def _report_stranding(probe: Probe, route: Route, stage: Stage, claims: list[Claim]) -> None:
    step_key, stages = stage.step.key, route.stages

    def story(simulation: Simulation) -> str | None:
        return _stranding(simulation.snapshot.steps, step_key) if simulation.snapshot else None

    def lesson(world: World, _: Simulation) -> Claim:
        return staffed_alike(probe.logic, stages, world, or_better=False)

    if witness := probe.witness(claims, story, lesson=lesson, advice=True):
        probe.report.add(
            "run-can-strand",
            "warning",
            f"A run can get stuck at the step {step_key}, which bars earlier approvers: "
            f"if {story(witness.simulation)}, too few people are left for it. "
            "Give it more people, or leave its people out of the earlier steps.",
            route.version.template_key,
            step_key,
            witness=witness,
        )


def _contested(logic: Logic, open_steps: Sequence[Stage], stage: Stage) -> Claim:
    """Earlier choices could take someone whom the step cannot do without."""
    crew = stage.crew
    takeable = {ref: logic.any(_choosable(logic, each, ref) for each in open_steps) for ref in crew.people}
    indispensable = logic.any(logic.both(claim, takeable[ref]) for ref, claim in crew.certain.items())
    if crew.has_choice == FALSE:
        return indispensable
    safe = logic.at_least(crew.needed, (logic.both(claim, -takeable[ref]) for ref, claim in crew.pool.items()))
    plenty = crew.pool_has(crew.needed + sum(each.crew.needed for each in open_steps))
    return logic.either(indispensable, logic.both(crew.has_choice, -safe, -plenty))


def _avoidable(logic: Logic, stages: Sequence[Stage]) -> Claim:
    """Each earlier step with a choice has enough people whom no other step asks."""

    def unwanted(stage: Stage) -> Iterator[Claim]:
        for ref, claim in stage.crew.pool.items():
            others = (logic.both(s.included.yes, s.crew.people.get(ref, FALSE)) for s in stages if s is not stage)
            yield logic.both(claim, -logic.any(others))

    return logic.all(
        logic.either(-stage.included.yes, -stage.crew.has_choice, logic.at_least(stage.crew.needed, unwanted(stage)))
        for stage in stages[:-1]
        if stage.crew.has_choice != FALSE
    )


def _choosable(logic: Logic, stage: Stage, ref: str) -> Claim:
    return logic.both(stage.included.yes, stage.crew.has_choice, stage.crew.pool.get(ref, FALSE))


def staffed_alike(logic: Logic, stages: Sequence[Stage], world: World, *, or_better: bool) -> Claim:
    """The steps ask the same people as in this world. More to choose from, and fewer who must approve, is better."""
    claims: list[Claim] = []
    for stage in stages:
        crew = stage.crew
        if not logic.true_in(world, [stage.included.yes]):
            claims.append(-stage.included.yes)
            continue
        chooses = stage.step.mode != "ALL_OF" and logic.true_in(world, crew.pool.values())
        claims.append(stage.included.yes)
        claims += _as_in(
            logic, world, crew.pool, present=bool(chooses) or not or_better, absent=not (chooses and or_better)
        )
        claims += _as_in(logic, world, crew.essential, present=not or_better, absent=True)
    return logic.all(claims)


def _as_in(logic: Logic, world: World, people: Found, *, present: bool, absent: bool) -> list[Claim]:
    true = logic.true_in(world, people.values())
    return [claim if claim in true else -claim for claim in people.values() if (present if claim in true else absent)]


def _stranding(steps: Sequence[PlannedStep], step_key: str) -> str | None:
    """Choices in earlier steps that are allowed, and after which a step has too few people."""
    position = next((index for index, step in enumerate(steps) if step.key == step_key), None)
    if position is None:
        return None
    demands = [_demand(step) for step in steps[: position + 1]]
    last, used, told = demands[-1], set[object](), []
    for index, demand in enumerate(demands[:-1]):
        if len(demand.pool) > demand.needed:
            allowed = sorted(demand.pool - used if demand.fresh else demand.pool, key=str)
            by_harm = sorted(allowed, key=lambda ref: (ref in used, ref not in last.certain, ref not in last.pool))
            chosen = list(islice(by_harm, demand.needed))
            demands[index] = replace(demand, pool=frozenset(chosen))
            told.append(f"{' and '.join(map(str, chosen))} approve{'s' * (len(chosen) == 1)} {steps[index].key}")
        used |= demands[index].certain
    return " and ".join(told) if first_unstaffable(demands) == position else None


def _demand(step: PlannedStep) -> Demand:
    return Demand(
        frozenset(task.member_ref for task in step.tasks if any(basis.essential for basis in task.bases)),
        frozenset(task.member_ref for task in step.tasks if any(basis.counts_for_mode for basis in task.bases)),
        step.approvals_needed,
        step.separation.deny_prior_approver,
    )
