"""What holds for any directory, policy and document. ANALYSIS_EXAMPLES=3000 makes a long run."""

import os
from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.analysis.rules.findings import analyse
from app.analysis.rules.simulate import play
from app.compiler.model import Snapshot
from app.compiler.rules.plan import compile_again
from app.policy.model.content import Content
from tests.analysis.generated import Inventor

EXAMPLES = int(os.environ.get("ANALYSIS_EXAMPLES", "60"))
PREDICTED = {
    "no-matching-rule",
    "rule-tie",
    "no-eligible-approver",
    "ambiguous-approver",
    "no-applicable-step",
    "missing-fact",
}
seeded = settings(
    max_examples=EXAMPLES, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
# One seed for each case: a company and its documents take more draws than Hypothesis would follow one by one.
inventors = st.randoms(use_true_random=True).map(Inventor)


def place_of(refusal):
    return refusal.code, refusal.facts.get("templateKey"), refusal.facts.get("stepKey")


def check_examples(company, findings):
    for finding in findings:
        assert finding.example or finding.code not in PREDICTED
        if finding.example:
            outcome = play(*company.world, finding.example)
            if finding.code == "rule-tie":
                assert finding.template_key in outcome.refusal.facts["templateKeys"]
            elif finding.code in PREDICTED:
                assert place_of(outcome.refusal) == (finding.code, finding.template_key, finding.step_key)
            elif finding.code == "no-exchange-rate":
                assert outcome.refusal.code == finding.code
            elif finding.code != "shadowed-rule":
                assert outcome.snapshot.selection.template_key == finding.template_key


def check_predictions(inventor, documents=60):
    """Returns how often each outcome was met."""
    company, met = inventor.company(), Counter()
    findings = analyse(*company.world)
    check_examples(company, findings)
    predicted = {(f.code, None if f.code == "rule-tie" else f.template_key, f.step_key) for f in findings}
    # Giving up is honest, but it would make the rest of this test empty.
    met["incomplete"] += any(finding.code == "analysis-incomplete" for finding in findings)
    single = {key for key, live in company.policy.live.items() if len(live) == 1}
    for scenario in (inventor.scenario(company) for _ in range(documents)):
        outcome = play(*company.world, scenario)
        met[outcome.refusal.code if outcome.refusal else "plan"] += 1
        if outcome.refusal and outcome.refusal.code in PREDICTED:
            assert place_of(outcome.refusal) in predicted, (scenario, outcome.refusal.detail)
        elif outcome.snapshot and (key := outcome.snapshot.selection.template_key) in single:
            idle = [f.message for f in findings if f.template_key == key and f.code.endswith(("-rule", "-matches"))]
            assert not any(f"rule {outcome.snapshot.selection.rule_key} " in text[:15] for text in idle), scenario
            assert not {("step-never-applies", key, step.key) for step in outcome.snapshot.steps} & predicted, scenario
    return met


def test_every_refusal_was_predicted_and_every_example_is_true():
    met = Counter()

    @seeded
    @given(inventors)
    def holds(inventor):
        met.update(check_predictions(inventor))

    holds()

    assert min(met[code] for code in (*PREDICTED, "plan")) >= 10, met
    assert met["incomplete"] <= EXAMPLES // 100, met


@settings(seeded, max_examples=EXAMPLES // 4)
@given(inventors)
def test_examples_are_true_also_where_rates_are_missing(inventor):
    company = inventor.company(rated=False)

    findings = analyse(*company.world)

    check_examples(company, findings)
    assert findings == analyse(*company.world)


def test_a_plan_can_be_compiled_again_and_has_no_empty_step():
    plans = []

    @seeded
    @given(inventors)
    def holds(inventor):
        company = inventor.company()
        for scenario in (inventor.scenario(company) for _ in range(12)):
            if snapshot := play(*company.world, scenario).snapshot:
                plans.append(len(snapshot.steps))
                sealed, kind = snapshot.sealed(), company.policy.types[scenario.document_type]
                considered = company.policy.candidates(kind.key, scenario.content["legalEntityRef"])
                stored, content = Snapshot.model_validate_json(sealed), Content.model_validate(scenario.content)

                assert play(*company.world, scenario).snapshot.sealed() == sealed
                assert compile_again(stored, considered, kind, content).sealed() == sealed
                assert snapshot.steps or snapshot.automatic_cap
                for step in snapshot.steps:
                    assert sum(task.required for task in step.tasks) >= max(step.approvals_needed, 1)

    holds()

    assert sum(steps > 1 for steps in plans) >= 10
