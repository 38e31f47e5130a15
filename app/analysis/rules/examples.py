"""Running a template's own test cases."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from app.analysis.model import ExampleResult, Simulation
from app.analysis.rules.simulate import simulate
from app.compiler.model import Snapshot
from app.compiler.rules.plan import RatesOn
from app.directory.model.roster import Roster
from app.kernel.refusal import Invalid
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.model.template import Example, Expectation


def run_examples(
    policy: Policy, version: TemplateVersion, roster: Roster, rates_on: RatesOn, now: datetime
) -> list[ExampleResult]:
    """One result for each of the version's `tests`, in order, as if it were live in every legal entity."""
    tried = policy.with_versions([version])

    def run(example: Example) -> ExampleResult:
        try:
            simulation = simulate(
                tried,
                roster,
                rates_on,
                now,
                document_type=example.document_type or version.definition.document_types[0],
                content=example.content,
                submitter_ref=example.submitter_ref,
                at=example.at,
            )
        except Invalid as invalid:
            faults = (f"The document is not valid at {error.pointer}: {error.message}" for error in invalid.errors)
            return ExampleResult(example.name, tuple(faults), None)
        return ExampleResult(example.name, tuple(_differences(example.expect, simulation)), simulation)

    return [run(example) for example in version.definition.tests]


def _differences(expected: Expectation, simulation: Simulation) -> Iterator[str]:
    if refusal := simulation.refusal:
        if expected.refusal != refusal.code:
            wanted = f"the refusal {expected.refusal}" if expected.refusal else "a plan"
            yield f"Expected {wanted}, but it is refused with {refusal.code}: {refusal.detail}"
            return
        yield from _differs("the template", expected.template_key, refusal.facts.get("templateKey"))
        if unchecked := sorted(expected.to_json().keys() - {"refusal", "templateKey"}):
            yield f"A refused document has no plan to compare {', '.join(unchecked)} with."
    elif snapshot := simulation.snapshot:
        if expected.refusal:
            yield f"Expected the refusal {expected.refusal}, but {snapshot.selection.template_key} routes it."
        yield from _plan_differences(expected, snapshot)


def _plan_differences(expected: Expectation, snapshot: Snapshot) -> Iterator[str]:
    yield from _differs("the template", expected.template_key, snapshot.selection.template_key)
    yield from _differs("the rule", expected.rule_key, snapshot.selection.rule_key)
    if expected.automatic not in (None, snapshot.automatic):
        yield (
            "Expected automatic approval, but people are asked."
            if expected.automatic
            else "Expected people to be asked, but it is approved automatically."
        )
    asked = {step.key: sorted(task.member_ref for task in step.tasks) for step in snapshot.steps}
    if expected.steps is not None and list(expected.steps) != list(asked):
        yield f"Expected the steps {_listed(expected.steps)}, but got {_listed(asked)}."
    for key, refs in (expected.approvers or {}).items():
        if sorted(set(refs)) != asked.get(key, []):
            actual = f"it asks {_listed(asked[key])}" if key in asked else "the plan has no such step"
            yield f"Expected the step {key} to ask {_listed(sorted(refs))}, but {actual}."
    for name, value in (expected.outcome_attributes or {}).items():
        yield from _differs(f"the outcome attribute {name} to be", value, snapshot.outcome_attributes.get(name))


def _differs(what: str, expected: str | None, actual: str | None) -> Iterator[str]:
    if expected not in (None, actual):
        yield f"Expected {what} {expected}, but got {actual or 'none'}."


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"
