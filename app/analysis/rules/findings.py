"""Analysis of a policy against today's people.

Conditions and selectors become claims about an invented submission, a solver finds submissions that would go wrong,
and the real compiler confirms each one before it is reported.
"""

from collections.abc import Collection
from datetime import datetime
from functools import cache

from app.analysis.model import Finding
from app.analysis.rules.checks import holes
from app.analysis.rules.checks.distinctness import report_distinctness
from app.analysis.rules.checks.idle import Usage
from app.analysis.rules.checks.names import report_unknown_names
from app.analysis.rules.checks.probe import Probe, Report
from app.analysis.rules.checks.refusals import Refusals
from app.analysis.rules.checks.weaknesses import report_weaknesses
from app.analysis.rules.claims.routes import Routes
from app.analysis.rules.documents.space import Region, Space
from app.analysis.rules.logic import OutOfBudget
from app.compiler.rules.deadlines import local_day
from app.compiler.rules.plan import RatesOn
from app.directory.model.roster import Roster
from app.policy.model.policy import Policy, TemplateVersion


def analyse(
    policy: Policy,
    roster: Roster,
    rates_on: RatesOn,
    now: datetime,
    *,
    only: Collection[str] | None = None,
    also_types: Collection[str] = (),
) -> list[Finding]:
    """The gravest first. `only` keeps to the templates with these keys, and to the holes in their document types
    and in `also_types`.
    """
    report, usage, rates_on = Report(), Usage(), cache(rates_on)
    wanted = [version for version in policy.versions if only is None or version.template_key in only]
    kinds = policy.types if only is None else {key for version in wanted for key in version.definition.document_types}
    kinds = {*kinds, *also_types}
    regions = _regions(roster, rates_on, now) if any(roster.is_active(m, now) for m in roster.members.values()) else []
    if not regions:
        message = "Nothing can be submitted, or analysed, until the directory has a legal entity and an active member."
        report.add("analysis-incomplete", "warning", message)
    for key in sorted(kinds):
        for region in regions:
            live = {v.id: v for entity in region.entities for v in policy.candidates(key, entity)}
            examined = [version for version in wanted if version.id in live]
            for version in examined:
                usage.of[version.id].unfinished += 1
            if "employeeRef" in policy.types[key].definition.required_fields and not roster.by_employee_ref:
                if live:
                    report.cut_short(key, "no member has an employeeRef, which every document of this type needs")
                continue
            try:
                space = Space(policy.types[key], list(live.values()), region, roster, now)
                probe = Probe(Routes(space, policy, list(live.values())), policy, rates_on, report)
                _examine(probe, policy, examined, usage, only)
            except OutOfBudget:
                report.cut_short(key, "its templates have too many conditions and people to search")
    for version in wanted:
        report_unknown_names(report, version.definition, roster)
        if version.id in usage.of:
            usage.report(report, version, policy, now)
    return report.findings()


def _examine(
    probe: Probe, policy: Policy, versions: list[TemplateVersion], usage: Usage, only: Collection[str] | None
) -> None:
    for gap in probe.space.gaps:
        probe.cut_short(gap)
    with probe.examining(None):
        if any(probe.space.kind.key in version.definition.document_types for version in policy.versions):
            holes.report_unmatched(probe)
            holes.report_ties(probe, only)
        else:
            holes.report_uncovered(probe)
    for version in versions:
        with probe.examining(version.template_key):
            usage.note_rules(probe, version)
            route = probe.routes.through(version)
            Refusals(probe, route).report()
            report_distinctness(probe, route)
            report_weaknesses(probe, route)
            usage.note_steps(probe, route)
            usage.of[version.id].unfinished -= not probe.space.gaps


def _regions(roster: Roster, rates_on: RatesOn, now: datetime) -> list[Region]:
    regions: list[Region] = []
    for ref, entity in sorted(roster.entities.items()):
        if entity.status == "ACTIVE":
            today = local_day(now, entity.time_zone)
            rates = rates_on(today)
            same = next((region for region in regions if vars(region.rates) == vars(rates)), None)
            if same is None:
                regions.append(same := Region([], today, rates))
            same.entities.append(ref)
    return regions
