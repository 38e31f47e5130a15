"""Rules and steps that decide nothing. Each is idle only if it is so for every type of its template."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from app.analysis.model import Simulation
from app.analysis.rules.checks.probe import Probe, Report, Witness
from app.analysis.rules.checks.weaknesses import adds_someone
from app.analysis.rules.claims.routes import Route
from app.policy.model.policy import Policy, TemplateVersion


@dataclass
class Uses:
    """What one version's rules and steps have been seen to do, by key."""

    leading: set[str] = field(default_factory=set)
    # Rules that can match, with a document for which one matches in vain.
    matching: dict[str, Witness | None] = field(default_factory=dict)
    chosen: bool = False
    entered: bool = False
    applying: set[str] = field(default_factory=set)
    # Steps that apply, but only ever to ask someone again.
    repeating: set[str] = field(default_factory=set)
    adding: set[str] = field(default_factory=set)
    # A search that was cut short proves nothing idle.
    unfinished: int = 0


class Usage:
    def __init__(self) -> None:
        self.of: dict[UUID, Uses] = defaultdict(Uses)

    def note_rules(self, probe: Probe, version: TemplateVersion) -> None:
        uses = self.of[version.id]
        for contender in probe.routes.contenders:
            if contender.version is not version or contender.key in uses.leading:
                continue
            if probe.possible(contender.leads):
                uses.leading.add(contender.key)
            elif probe.possible(contender.matches) and not uses.matching.get(contender.key):
                uses.matching[contender.key] = probe.witness([contender.matches], _leader, advice=True)

    def note_steps(self, probe: Probe, route: Route) -> None:
        uses = self.of[route.version.id]
        uses.entered |= probe.possible(route.entered)
        uses.chosen |= uses.entered or probe.possible(probe.routes.chosen(route.version))
        for index, stage in enumerate(route.stages):
            key = stage.step.key
            if key in uses.adding or not probe.possible(route.entered, stage.included.yes):
                continue
            uses.applying.add(key)
            if index == 0 or adds_someone(probe, route, index):
                uses.adding.add(key)
            elif probe.possible(route.staffed, stage.included.yes):
                uses.repeating.add(key)

    def report(self, report: Report, version: TemplateVersion, policy: Policy, now: datetime) -> None:
        uses, template, key = self.of[version.id], version.definition, version.template_key
        if uses.unfinished:
            return
        for rule_key, rule in template.keyed_rules.items():
            name = f"The rule {rule_key}" if template.rules else "The template's rule"
            if rule.effective_until and rule.effective_until <= now:
                report.add("rule-never-matches", "info", f"{name} has expired.", key, topic=rule_key)
            elif witness := None if rule_key in uses.leading else uses.matching.get(rule_key):
                message = (
                    f"{name} never decides, because another comes first: in the example, {_leader(witness.simulation)}."
                )
                report.add("shadowed-rule", "warning", message, key, witness=witness, topic=rule_key)
            elif rule_key not in uses.leading and rule_key not in uses.matching:
                report.add("rule-never-matches", "warning", f"{name} matches no document.", key, topic=rule_key)
        if not template.keyed_rules and key not in policy.fallbacks.values():
            message = "The template has no rule and is no type's fallback, so it routes nothing."
            report.add("unused-template", "warning", message, key)
        if uses.chosen and not uses.entered:
            message = "No document that the template is chosen for can meet its preconditions, so it refuses them all."
            report.add("impossible-preconditions", "error", message, key)
        for step in template.steps if uses.entered else ():
            if step.key not in uses.applying:
                message = (
                    f"The step {step.key} gates nothing: its includeWhen holds for no document that gets this far."
                )
                report.add("step-never-applies", "warning", message, key, step.key)
            elif step.key in uses.repeating - uses.adding:
                message = f"The step {step.key} gates nothing: it only asks people who have approved an earlier step."
                report.add("redundant-step", "warning", message, key, step.key)


def _leader(simulation: Simulation) -> str | None:
    first = next((rule for rule in simulation.rules if rule.matched), None)
    return f"the rule {first.rule_key} of {first.template_key}, at priority {first.priority}" if first else None
