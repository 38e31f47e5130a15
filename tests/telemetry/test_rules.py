"""The files in deploy/monitoring, checked by Prometheus's own tool."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from app.operations.reconcile.checks import CHECKS
from tests.support.commands import ROOT
from tests.support.servers.missing import missing_server

FOLDER = ROOT / "deploy/monitoring"
RULES = [
    rule
    for name in ("alerts.yaml", "slos.yaml")
    for group in yaml.safe_load((FOLDER / name).read_text())["groups"]
    for rule in group["rules"]
]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}


def promtool(*arguments):
    program = shutil.which("promtool") or shutil.which("promtool", path=ROOT / ".tools/bin")
    if program is None:
        missing_server("promtool", "it is in Debian's package prometheus, and .ci/run unpacks it into .tools/bin")
    result = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.slow
def test_the_rules_pass_their_unit_tests():
    promtool("test", "rules", FOLDER / "rules.test.yaml")


@pytest.mark.slow
def test_every_query_of_the_dashboard_parses(tmp_path):
    panels = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
    queries = [each["expr"].replace("$__rate_interval", "5m") for panel in panels for each in panel.get("targets", ())]
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "panels.yaml").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))

    assert queries
    promtool("check", "rules", tmp_path / "panels.yaml")


def test_each_alert_is_seen_both_quiet_and_firing():
    scenes = yaml.safe_load((FOLDER / "rules.test.yaml").read_text())["tests"]
    checks = [check for scene in scenes for check in scene["promql_expr_test"]]
    fired = set(re.findall(r'alertname="(\w+)"', str([check["exp_samples"] for check in checks])))
    silences = [re.search(r'alertname=~?"([^"]+)"', check["expr"])[1] for check in checks if not check["exp_samples"]]

    assert fired == set(ALERTS)
    assert [name for name in ALERTS if not any(re.fullmatch(silence, name) for silence in silences)] == []


def test_the_codes_and_checks_that_are_selected_exist():
    text = " ".join(rule["expr"] for rule in RULES) + (FOLDER / "dashboard.json").read_text().replace("\\", "")
    problems = set(re.findall(r"`([a-z-]+)`", (ROOT / "docs/integration/problems.md").read_text()))

    for label, known in {"code": problems, "check": set(CHECKS)}.items():
        selected = set("|".join(re.findall(rf'{label}[=!~]+"([^"]+)"', text)).split("|"))
        assert selected - known == set()


def test_each_alert_says_how_urgent_it_is_and_is_in_the_manual():
    manual = (ROOT / "docs/operations/monitoring.md").read_text()

    assert {rule["labels"]["severity"] for rule in ALERTS.values()} == {"page", "ticket"}
    assert [name for name in ALERTS if f"`{name.removeprefix('Attestary')}`" not in manual] == []


def test_each_alert_links_a_runbook_that_exists():
    of_objectives = [rule["labels"]["runbook"] for rule in RULES if "runbook" in rule.get("labels", {})]
    links = {
        rule["annotations"]["runbook"].replace("{{ $labels.runbook }}", name)
        for rule in ALERTS.values()
        for name in of_objectives
    }

    assert links
    assert [link for link in links if not (ROOT / link).is_file()] == []
