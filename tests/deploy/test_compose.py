"""The compose stack as `docker compose` resolves it, and the images that it and the chart name."""

import json
import re
import shutil
import subprocess

import pytest
from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store
from psycopg.conninfo import conninfo_to_dict

from app.wiring.files import storage_faults
from tests.deploy.commands import parse
from tests.deploy.environments import DEPLOY, ROOT, secrets_in, settings_from
from tests.support.servers.programs import find_program


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    copy = tmp_path_factory.mktemp("stack") / "deploy"
    shutil.copytree(DEPLOY, copy, ignore=shutil.ignore_patterns(".env", "private"))
    subprocess.run([copy / "compose/prepare.sh"], check=True, capture_output=True)
    return copy / "compose"


@pytest.fixture(scope="module")
def services(stack):
    program = find_program("Docker Compose", "docker-compose", "docker-compose")
    command = [program, "--profile", "tools", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=stack, env={"HOME": str(stack)}))["services"]


def test_each_process_has_settings_that_the_product_takes_and_a_login_of_its_own(services):
    found = {}
    for name, service in services.items():
        if service["image"] == "attestary:local":
            settings = settings_from(service["environment"])
            parse(service["command"])
            assert (list(storage_faults(settings)), service["environment"]["PGSSLMODE"]) == ([], "verify-full")
            login = conninfo_to_dict(settings.database)["user"]
            assert f"create role {login} login" in (DEPLOY / "policies/postgres.sql").read_text()
            found[name] = (login, secrets_in(settings))

    assert found == {
        "migrate": ("attestary_owner", set()),
        "api": ("api_a", {"master_keys", "secret_key", "issuers"}),
        "worker": ("worker_a", {"master_keys", "eraser_database_url", "kafka_sasl_password"}),
        "backup": ("operator_a", {"backup_keys"}),
    }


def test_every_mounted_file_exists_and_no_port_is_open_beyond_loopback(services, stack):
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]

    assert [each for each in mounts if each["type"] == "bind" and not (stack / each["source"]).exists()] == []
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}


def test_preparing_again_keeps_the_keys_and_renews_only_a_certificate_that_was_removed(stack):
    kept, renewed = [stack / ".env", stack / "private/ca.crt", stack / "private/s3/both.pem"], stack / "private/kafka"
    before = [path.read_bytes() for path in kept]
    shutil.rmtree(renewed)

    subprocess.run([stack / "prepare.sh"], check=True, capture_output=True)

    assert [path.read_bytes() for path in kept] == before
    assert [(stack / name).stat().st_mode & 0o077 for name in (".env", "private")] == [0, 0]
    authority, server = (x509.load_pem_x509_certificate(p.read_bytes()) for p in (kept[1], renewed / "public.crt"))
    PolicyBuilder().store(Store([authority])).build_server_verifier(x509.DNSName("kafka")).verify(server, [])


def test_every_image_has_an_exact_version_and_the_last_stage_is_not_root(services):
    dockerfile = (ROOT / "Dockerfile").read_text()
    images = {service["image"] for service in services.values()} - {"attestary:local"}

    for image in (*images, re.search("PYTHON_IMAGE=(.*)", dockerfile)[1]):
        assert re.fullmatch(r"(docker|quay)\.io/[a-z/]+:(\d+\.\d+|RELEASE)[\w.-]*(@sha256:[0-9a-f]{64})?", image)
    assert f"image: {services['clamav']['image']}\n" in (DEPLOY / "helm/attestary/values.yaml").read_text()
    assert re.findall("^USER (.*)", dockerfile.rpartition("\nFROM ")[2], re.MULTILINE) == ["10001:10001"]
    for copied in re.findall(r"^COPY (?!--)(.*) \S+$", dockerfile, re.MULTILINE):
        for name in copied.split():
            assert (ROOT / name).exists()
            assert f"\n!{name}\n" in (ROOT / ".dockerignore").read_text()
