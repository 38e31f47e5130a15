"""What the runbooks and the threat model name is there."""

import json
import re
import shlex

import pytest

from app.operations.reconcile.checks import CHECKS
from tests.deploy.commands import parse
from tests.deploy.environments import DEPLOY, ROOT

RUNBOOKS = sorted(set((ROOT / "runbooks").glob("*.md")) - {ROOT / "runbooks/README.md"})
PARTS = [
    *("Owner", "Impact", "Dashboards", "Safe diagnostics"),
    *("Containment", "Recovery", "Communication", "Verification"),
]


def blocks(language):
    return [block for page in RUNBOOKS for block in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


def lines_of(program):
    found = re.findall(f"^{program} (.*)", "".join(blocks("sh")).replace("\\\n", ""), re.MULTILINE)
    assert len(found) > len(RUNBOOKS)
    return found


def test_there_are_thirteen_in_the_index_and_each_has_the_eight_parts():
    index = re.findall(r"^\| \[.*?\]\((.*?)\)", (ROOT / "runbooks/README.md").read_text(), re.MULTILINE)

    assert (sorted(index), len(index)) == ([each.name for each in RUNBOOKS], 13)
    for runbook in RUNBOOKS:
        assert re.findall(r"^## (.*)\n\n[^#]", runbook.read_text(), re.MULTILINE) == PARTS, runbook.name


def test_every_command_option_and_check_exists():
    for line in lines_of("attestary"):
        parse(shlex.split(line))
        assert set(re.findall(r"--(?:check|skip) (\S+)", line)) <= CHECKS.keys()


@pytest.mark.parametrize("line", ["recover status", "doctor --verbose", "tenant suspend acme", "migrate now"])
def test_a_command_that_does_not_exist_would_be_noticed(line):
    with pytest.raises(Exception, match=r"recover|--verbose|reason|now"):
        parse(line.split())


def test_every_route_and_query_parameter_is_in_the_description():
    paths = json.loads((ROOT / "openapi/openapi.json").read_text())["paths"]
    routes = {re.sub(r"{\w+}", "*", path.removeprefix("/v1/tenants/{slug}")): each for path, each in paths.items()}

    for line in lines_of("api"):
        method, address = (word.strip('"') for word in line.split()[:2])
        path, _, query = address.partition("?")
        parameters = routes[re.sub(r"\$\w+", "*", path)][method.lower()]["parameters"]
        names = {each["name"] for each in parameters}
        assert set(re.findall(r"(\w+)=", query)) <= names, line
        assert ("If-Match" in names) == ("$(tag " in line or "If-Match" in line), line


def test_every_query_runs_as_the_operator(deployment):
    queries = blocks("sql")

    assert len(queries) >= len(RUNBOOKS)
    with deployment.connect("operator") as operator:
        for query in queries:
            # As null, a variable of psql has any type, and names no session to end.
            assert operator.execute(re.sub(r"(?<!:):('\w+'|[a-z]+\b)", "null", query)).description


def test_every_panel_is_on_the_dashboard_and_every_alert_leads_to_a_runbook():
    dashboard = json.loads((DEPLOY / "monitoring/dashboard.json").read_text())
    titles = {panel["title"] for panel in dashboard["panels"]}
    rules = "".join(path.read_text() for path in (DEPLOY / "monitoring").glob("*.yaml"))

    for runbook in RUNBOOKS:
        named = re.search(r"## Dashboards\n(.*?)\n##", runbook.read_text(), re.DOTALL)[1]
        assert {" ".join(name.split()) for name in re.split("[:,.]", named)} - {""} <= titles, runbook.name
    linked = set(re.findall(r"runbooks/([a-z-]+\.md)", rules))
    assert linked == {each.name for each in RUNBOOKS} - {"regional-evacuation.md"}


def test_each_risk_of_the_threat_model_names_tests_that_exist():
    page = (ROOT / "docs/architecture/threat-model.md").read_text()
    risks = re.split(r"^### API(?=\d)", page, flags=re.MULTILINE)[1:]

    assert [int(risk.partition(" ")[0]) for risk in risks] == list(range(1, 11))
    for risk in risks:
        named = re.findall(r"`([\w/]+\.py)::(\w+)`", risk)
        assert named
        assert "**Remains.**" in risk
        for path, name in named:
            assert f"def {name}(" in (ROOT / "tests" / path).read_text(), name
