"""Which of a template's rules and steps the test cases reach."""

from collections.abc import Iterable
from dataclasses import dataclass

from app.analysis.model import ExampleResult
from app.policy.model.template import Template


@dataclass(frozen=True, slots=True)
class Tally:
    """Keys, in the template's order."""

    covered: tuple[str, ...]
    missed: tuple[str, ...]

    @property
    def total(self) -> int:
        return len(self.covered) + len(self.missed)

    def reaches(self, percent: int) -> bool:
        return len(self.covered) * 100 >= percent * self.total


@dataclass(frozen=True, slots=True)
class Coverage:
    rules: Tally
    steps: Tally

    def reaches(self, percent: int) -> bool:
        return self.rules.reaches(percent) and self.steps.reaches(percent)


def coverage(template: Template, results: Iterable[ExampleResult]) -> Coverage:
    """A rule is covered when it selects the template in a passing case, and a step when it is in that case's plan."""
    plans = [
        plan
        for result in results
        if result.passed and result.simulation and (plan := result.simulation.snapshot)
        if plan.selection.template_key == template.template_key
    ]
    return Coverage(
        _tally(list(template.keyed_rules), {plan.selection.rule_key for plan in plans}),
        _tally([step.key for step in template.steps], {step.key for plan in plans for step in plan.steps}),
    )


def _tally(keys: list[str], reached: set[str | None]) -> Tally:
    return Tally(tuple(key for key in keys if key in reached), tuple(key for key in keys if key not in reached))
