import json
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.support.commands import attestary

pytestmark = pytest.mark.slow


def test_the_version_is_the_installed_one():
    assert attestary("--version").stdout == f"attestary {version('attestary')}\n"


def test_help_lists_the_commands():
    listed = {line.split()[0] for line in attestary("--help").stdout.partition("Commands:\n")[2].splitlines()}

    assert listed >= {"dev", "demo", "serve", "worker", "migrate", "tenant", "openapi", "policy"}


def test_help_does_not_wait_for_the_application_to_load():
    program = "import sys, app.cli.main; print(*{'fastapi', 'sqlalchemy', 'psycopg', 'aiokafka'} & set(sys.modules))"

    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout == b"\n"


def test_the_description_is_written_without_a_database_and_without_the_development_sign_in(tmp_path):
    result = attestary("openapi", "--write", tmp_path / "new", "--docs", tmp_path)

    assert result.returncode == 0
    paths = json.loads((tmp_path / "new/openapi.json").read_text())["paths"]
    assert "/v1/tenants/{slug}/inbox" in paths
    assert "/dev/token" not in paths
    assert "ATTESTARY_SECRET_KEY" in (tmp_path / "operations/settings.md").read_text()
