"""The examples are what a newcomer copies, so they must work."""

import json
import re
from pathlib import Path

from typer.testing import CliRunner

from app.cli.policy.commands import group
from app.formats.structured import read_structured
from app.kernel.actor import Role
from app.policy.model.document_type import BUILT_IN
from tests.support.company import Company, ok
from tests.support.compiling import faults_of
from tests.support.policies import step, template

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
DIRECTORY = read_structured((EXAMPLES / "directory.yaml").read_bytes())
AT = DIRECTORY["exchangeRates"][0]["date"]


def files_in(folder):
    return [read_structured(path.read_bytes()) for path in sorted((EXAMPLES / folder).glob("*.yaml"))]


def run(*arguments):
    result = CliRunner().invoke(group, [*arguments, str(EXAMPLES), "--at", AT, "--format", "json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_analysis_finds_no_error_in_the_examples():
    assert [finding for finding in run("check")["findings"] if finding["severity"] == "error"] == []


def test_the_examples_pass_their_cases_with_every_rule_and_step_covered():
    assert len(run("test", "--min-coverage", "100")["templates"]) == len(files_in("policies"))


def test_every_type_has_a_policy_and_every_role_a_holder():
    covered = {key for definition in files_in("policies") for key in definition["documentTypes"]}
    assert covered == {*BUILT_IN, "PURCHASE_REQUEST", "LEAVE_REQUEST"}
    held = {role for member in DIRECTORY["members"] for role in member["roles"] if isinstance(role, str)}
    assert held >= set(Role)


def test_a_server_publishes_the_examples_and_routes_their_cases_the_same_way(deployment, clock):
    clock.freeze(f"{AT}T12:00:00Z")
    acme = Company(deployment, DIRECTORY)
    for kind in files_in("document-types"):
        assert acme.petra.put(f"/document-types/{kind['typeKey']}", kind["definition"]).is_success
    for definition in files_in("policies"):
        acme.publishes(definition)
        for number, case in enumerate(definition["tests"]):
            body = {"documentType": definition["documentTypes"][0], "content": case["content"]}
            body |= {"externalSystem": definition["templateKey"], "externalRef": str(number)}
            submitter, expected = getattr(acme, case["submitterRef"]), case["expect"]
            if "refusal" in expected:
                assert ok(submitter.tries_to_submit(body), 422)["code"] == expected["refusal"]
            else:
                plan = submitter.submits(body).plan
                assert list(plan) == expected.get("steps", list(plan))
                assert plan.items() >= expected.get("approvers", {}).items()


def test_the_manuals_templates_are_sound():
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/policy.md").read_text(), re.DOTALL)
    assert len(blocks) >= 5
    for block in blocks:
        assert faults_of(template(step("s", "anna"), matching=None) | read_structured(block.encode())) == [], block
