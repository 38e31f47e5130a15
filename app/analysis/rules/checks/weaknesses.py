"""Documents that are routed, but with less control than the template seems to give."""

from collections import Counter

from app.analysis.model import Simulation
from app.analysis.rules.checks.extent import listed
from app.analysis.rules.checks.probe import Probe
from app.analysis.rules.claims.crews import Strictness
from app.analysis.rules.claims.routes import Route, Stage
from app.analysis.rules.logic import FALSE, TRUE, Claim
from app.compiler.model import PlannedStep

_STANDING = ("MEMBERSHIP", "ROLE", "GROUP")
_UNSPLIT = Strictness.EARLIER_STEPS


def report_weaknesses(probe: Probe, route: Route) -> None:
    routed = [route.staffed, *probe.usual_for(route.entered).values()]
    _report_alone(probe, route, routed)
    for stage in route.stages:
        _report_single_person(probe, route, stage, routed)


def adds_someone(probe: Probe, route: Route, index: int) -> bool:
    """Whether a step can ask anyone who is not certain to have approved already."""
    logic, stage, earlier = probe.logic, route.stages[index], route.stages[:index]
    asked = stage.crew.people
    if any(all(ref not in each.crew.people for each in earlier) for ref in asked):
        return True
    before = probe.routes.certain_in(earlier, Strictness.SHARES)
    new = logic.any(logic.both(claim, -before.get(ref, FALSE)) for ref, claim in asked.items())
    return probe.possible(stage.reached, stage.included.yes, new)


def _report_alone(probe: Probe, route: Route, routed: list[Claim]) -> None:
    logic, key, stages = probe.logic, route.version.template_key, route.stages
    included = [stage.included.yes for stage in stages]
    # One approval ends each step, and no step bars the person who gave an earlier one.
    single = logic.all(
        logic.either(-included[n], logic.both(_ends_with_one(stage), -logic.any(included[: n * _is_fresh(stage)])))
        for n, stage in enumerate(stages)
    )
    if not probe.possible(*routed, single, logic.any(included)):
        return

    def in_every_step(ref: str) -> Claim:
        return logic.all(logic.either(-s.included.yes, s.crew_at(_UNSPLIT).people.get(ref, FALSE)) for s in stages)

    several = logic.at_least(2, included)
    if probe.possible(*routed, single, several):
        steps_of = Counter(ref for stage in stages for ref in stage.crew_at(_UNSPLIT).people)
        someone = logic.any(in_every_step(ref) for ref, count in steps_of.items() if count > 1)
        if witness := probe.witness([*routed, single, several, someone], _finishers, advice=True):
            message = (
                f"{_finishers(witness.simulation)[0]} can approve every step of some documents alone. "
                "Set denyPriorApprover on a later step if they need two people."
            )
            probe.report.add("one-person-route", "warning", message, key, witness=witness)
    if witness := probe.witness([*routed, single, logic.any(included), -several], _finishers, advice=True):
        message = "Some documents have a single step, which one person's approval ends."
        probe.report.add("one-person-route", "info", message, key, witness=witness)
    unguarded = [stage for stage in stages if not stage.step.separation.deny_submitter]
    refs = dict.fromkeys(ref for stage in unguarded for ref in stage.crew_at(_UNSPLIT).people)
    own = logic.any(logic.both(in_every_step(ref), probe.space.people.is_party(ref)) for ref in refs)
    if witness := probe.witness([*routed, single, logic.any(included), own], _own_finishers, advice=True):
        message = (
            f"{_own_finishers(witness.simulation)[0]} can approve their own document with nobody else involved. "
            "Leave denySubmitter on in at least one step."
        )
        probe.report.add("self-approval", "warning", message, key, witness=witness)


def _is_fresh(stage: Stage) -> bool:
    return stage.step.separation.deny_prior_approver


def _ends_with_one(stage: Stage) -> Claim:
    crew = stage.crew_at(_UNSPLIT)
    if crew.needed > 1:
        return FALSE
    return -crew.pool_has(2) if stage.step.mode == "ALL_OF" else TRUE


def _finishers(simulation: Simulation) -> list[str]:
    """Those who could each give all the approvals that a plan needs."""
    steps = simulation.snapshot.steps if simulation.snapshot else ()
    if (
        not steps
        or any(s.approvals_needed != 1 for s in steps)
        or any(s.separation.deny_prior_approver for s in steps[1:])
    ):
        return []
    return sorted(set.intersection(*(set(_required(step)) for step in steps)))


def _own_finishers(simulation: Simulation) -> list[str]:
    snapshot = simulation.snapshot
    tasks = [task for step in snapshot.steps for task in step.tasks] if snapshot else []
    parties = {task.member_ref for task in tasks if snapshot and task.membership_id in snapshot.parties.interested}
    return [ref for ref in _finishers(simulation) if ref in parties]


def _required(step: PlannedStep) -> list[str]:
    return [task.member_ref for task in step.tasks if task.required]


def _report_single_person(probe: Probe, route: Route, stage: Stage, routed: list[Claim]) -> None:
    """An owner or a manager is one person by nature, so only steps that name people, roles or groups count."""
    step, selectors = stage.step, stage.crew.selectors
    if any(selector.selector not in _STANDING or selector.fallbacks for selector in selectors):
        return
    needed = stage.crew.needed

    def asked(simulation: Simulation) -> list[str]:
        steps = simulation.snapshot.steps if simulation.snapshot else ()
        return next((refs for s in steps if s.key == step.key and len(refs := _required(s)) == needed), [])

    nobody_spare = -stage.crew_at(Strictness.AMOUNTS).pool_has(needed + 1)
    if witness := probe.witness([*routed, stage.included.yes, nobody_spare], asked, advice=True):
        message = (
            f"The step {step.key} hangs on {'each of ' * (needed > 1)}{listed(asked(witness.simulation))}: "
            "for some documents nobody else can approve it."
        )
        probe.report.add(
            "depends-on-one-person", "info", message, route.version.template_key, step.key, witness=witness
        )
