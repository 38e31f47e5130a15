import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.cli.policy.commands import group
from app.formats.structured import write_yaml
from tests.support.company import DIRECTORY
from tests.support.compiling import rate, when
from tests.support.policies import above, invoice_of, member, money, role, step, template

SOUND = template(step("s", role("reviewer")), step("large", role("reviewer"), includeWhen=above("100 SEK")))
TYPE = {"typeKey": "TRIP", "definition": {"displayName": "Trip"}}


def case(name, amount, **expect):
    return {"name": name, "submitterRef": "erp", "content": invoice_of(amount)["content"], "expect": expect}


SMALL, LARGE = case("small", "1 SEK", steps=["s"]), case("large", "20 EUR", steps=["s", "large"])


def write(name, value):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    as_text = json.dumps(value, indent="\t") if name.endswith(".json") else write_yaml(value)
    Path(name).write_text(value if isinstance(value, str) else as_text)


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("acme/directory.yaml", DIRECTORY | {"exchangeRates": [rate("EUR/SEK", "10", "2026-03-02")]})


def run(*arguments, at="2026-03-02"):
    return CliRunner().invoke(group, [*arguments, "--at", at], catch_exceptions=False)


def report(*arguments):
    result = run(*arguments, "--format", "json")
    found = json.loads(result.stdout)
    assert result.exit_code == (0 if found["passed"] else 1)
    return found


def test_check_names_every_fault_by_file_line_and_pointer():
    write(
        "acme/a.yaml",
        """schemaVersion: workflow-template/1
templateKey: a
documentTypes: [RECEIPT]
steps:
  - key: s
    purpose: REVIEW
    mode: SOME_OF
    assignees:
      - selector: ROLE
""",
    )
    write("acme/b.json", {"schemaVersion": "workflow-template/2"} | {"templateKey": "b", "documentTypes": ["RECEIPT"]})
    assert [(each["file"], each["line"], each["pointer"]) for each in report("check", "acme")["faults"]] == [
        ("acme/a.yaml", 7, "/steps/0/mode"),
        ("acme/a.yaml", 9, "/steps/0/assignees/0/roleKey"),
        ("acme/b.json", 1, "/steps"),
        ("acme/b.json", 2, "/schemaVersion"),
    ]
    told = run("check", "acme").stdout
    assert "acme/a.yaml:9: fault required at /steps/0/assignees/0/roleKey: The selector ROLE needs roleKey." in told
    assert told.endswith("Nothing was analysed. Correct the faults first.\nFailed: 2 templates, 4 faults.\n")


FALLBACK = {"documentType": "SUPPLIER_INVOICE", "noMatchAction": "USE_FALLBACK_TEMPLATE"}


@pytest.mark.parametrize(
    ("name", "value", "pointer"),
    [
        ("second.yaml", SOUND, "/templateKey"),
        ("trip.yaml", TYPE | {"typeKey": "trip"}, "/typeKey"),
        (
            "trip.yaml",
            TYPE | {"definition": {"displayName": "T", "routingFacts": ["km"]}},
            "/definition/routingFacts/0",
        ),
        ("selection.yaml", FALLBACK, "/fallbackTemplateKey"),
        ("selection.yaml", FALLBACK | {"fallbackTemplateKey": "other"}, "/fallbackTemplateKey"),
        ("selection.yaml", FALLBACK | {"documentType": "TRIP"}, "/documentType"),
        ("directory.yaml", DIRECTORY | {"costCentres": []}, "/costCentres"),
        ("directory.yaml", {"members": "anna"}, "/members"),
        ("directory.yaml", {"members": ["anna"]}, "/members/0"),
        ("directory.yaml", DIRECTORY | {"settings": []}, "/settings"),
        ("directory.yaml", DIRECTORY | {"costCenters": [{"ref": "c", "ownerRef": "x"}]}, "/costCenters/0/ownerRef"),
    ],
)
@pytest.mark.parametrize("command", ["check", "test"])
def test_a_fault_in_any_kind_of_file_fails_both_commands(command, name, value, pointer):
    write("acme/first.yaml", SOUND | {"tests": [SMALL]})
    write(f"acme/{name}", value)
    found = report(command, "acme")
    assert not found["passed"]
    assert [(each["file"], each["pointer"]) for each in found["faults"]] == [(f"acme/{name}", pointer)]


def test_an_error_finding_fails_the_check_and_shows_a_document():
    write("acme/t.yaml", template(step("s", role("reviewer", maximumAmount=money("50000 SEK")))))
    found = report("check", "acme")
    finding = found["findings"][0]
    assert (found["passed"], finding["code"], finding["severity"]) == (False, "no-eligible-approver", "error")
    assert "key: s" in Path(finding["file"]).read_text().splitlines()[finding["line"] - 1]
    assert f"Example: {json.dumps(finding['example'])}" in run("check", "acme").stdout


def test_a_warning_fails_the_check_only_when_asked_to():
    shadowed = template(step("s", role("reviewer")), key="shadowed", priority=1)
    write("acme/a.yaml", SOUND)
    write("acme/b.yaml", shadowed)
    assert run("check", "acme").exit_code == 0
    assert run("check", "acme", "--fail-on", "warning").exit_code == 1


def test_without_a_directory_check_says_that_it_analysed_nothing():
    write("elsewhere/t.yaml", SOUND)
    found = report("check", "elsewhere")
    assert (found["passed"], found["findings"]) == (True, None)
    assert "there is no directory" in found["notes"][0]
    assert report("check", "elsewhere", "--directory", "acme/directory.yaml")["findings"] is not None


def test_a_failing_case_says_in_words_what_differs():
    wrong = case("wrong", "101 SEK", steps=["s"])
    write("acme/t.yaml", SOUND | {"tests": [SMALL, wrong]})
    line = Path("acme/t.yaml").read_text().splitlines().index("  - name: wrong") + 1
    result = run("test", "acme")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "policy: 1/2 passed, rules 1/1, steps 1/2",
        f"  acme/t.yaml:{line}: wrong",
        "    Expected the steps s, but got s, large.",
        "  No passing case reaches the step large.",
        "Failed: 1 of 2 test cases passed.",
    ]


def test_coverage_is_held_to_the_threshold_for_rules_and_for_steps():
    write("acme/t.yaml", SOUND | {"tests": [SMALL]})
    assert [run("test", "acme", "--min-coverage", percent).exit_code for percent in ("50", "51")] == [0, 1]

    rules = [{"key": "all"}, {"key": "credit", "priority": 1, **when("isCredit", "EQ", True)}]
    write("acme/t.yaml", SOUND | {"matching": None, "rules": rules, "tests": [LARGE]})
    assert report("test", "acme", "--min-coverage", "51")["templates"][0]["coverage"] == {
        "sufficient": False,
        "rules": {"covered": ["all"], "missed": ["credit"]},
        "steps": {"covered": ["s", "large"], "missed": []},
    }


def test_a_case_covers_the_template_that_routes_it():
    spare = template(step("s", member("bo")), key="spare", rules=[])
    write("acme/spare.yaml", spare)
    write("acme/selection.json", FALLBACK | {"fallbackTemplateKey": "spare"})
    write("acme/t.yaml", SOUND | {"matching": above("5 SEK"), "tests": [case("falls", "1 SEK", templateKey="spare")]})
    covered = {
        each["templateKey"]: each["coverage"]["steps"]["covered"] for each in report("test", "acme")["templates"]
    }
    assert covered == {"policy": [], "spare": ["s"]}


def test_a_fixed_clock_keeps_old_rates_in_use():
    write("acme/t.yaml", SOUND | {"tests": [LARGE]})
    assert run("test", "acme", at="2026-03-09T08:00:00+01:00").exit_code == 0
    late = run("test", "acme", at="2026-03-10")
    assert late.exit_code == 1
    assert "To use them, add --at 2026-03-02." in late.stdout


def test_one_file_finds_the_directory_and_the_types_above_it(monkeypatch):
    trip = {"name": "t", "submitterRef": "erp", "content": {"legalEntityRef": "entity-se"}, "expect": {"steps": ["s"]}}
    write("acme/document-types/trip.yaml", TYPE)
    write("acme/policies/trip.yaml", template(step("s", "bo"), types=["TRIP"], tests=[trip]))
    assert run("test", "acme/policies/trip.yaml").exit_code == 0
    monkeypatch.chdir("acme/policies")
    assert run("test", "trip.yaml", ".").exit_code == 0


def test_other_files_in_a_folder_are_named_as_skipped():
    write("acme/t.yaml", SOUND | {"tests": [SMALL]})
    write("acme/package.json", {"name": "x"})
    write("acme/.github/ci.yaml", {"steps": []})
    (note,) = report("test", "acme")["notes"]
    assert note.startswith("Skipped acme/package.json")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "nowhere.yaml"], "nowhere.yaml: No such file"),
        (["check", "acme"], "There is no template in acme"),
        (["check", "broken"], "broken/t.yaml: Line 2, column 1"),
        (["check", "broken"], "broken/empty.json: The file is empty."),
        (["check", "sound", "list.json"], "list.json: This is no template"),
        (["check", "sound", "--directory", "list.json"], "list.json: A directory file has"),
        (["check", "acme", "other"], "There are several directories"),
        (["test", "sound"], "they need a directory"),
        (["test", "sound", "acme"], "No template has a test case"),
    ],
)
def test_unusable_input_exits_with_2_and_names_the_cause(arguments, cause):
    write("sound/t.yaml", SOUND)
    write("broken/t.yaml", "steps: [\n")
    write("broken/empty.json", "")
    write("list.json", [])
    write("other/directory.json", DIRECTORY)
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize("at", ["today", "2026-02-30", "2026-03-02T10:00:00", "0001-01-01"])
def test_a_time_that_is_not_one_moment_is_refused(at):
    result = run("check", "acme", at=at)
    assert (result.exit_code, "Give a date such as" in result.stderr) == (2, True)


def test_a_files_text_cannot_drive_the_terminal():
    write("acme/t.json", SOUND | {"\x1b[2J": 1})
    assert "at /\\x1b[2J:" in run("check", "acme").stdout


@pytest.mark.slow
def test_the_installed_command_needs_no_settings():
    write("acme/t.yaml", SOUND | {"tests": [SMALL]})
    command = [Path(sys.executable).with_name("attestary"), "policy", "test", "acme"]
    done = subprocess.run(command, env={}, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (0, ["Passed: 1 of 1 test case passed."]), done.stderr
