import json
import os
import socket

import pytest
import structlog
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from app.dev.issuer import DEV_ISSUER
from app.wiring import checks
from app.wiring.errors import CannotRun
from tests.support.commands import empty_database
from tests.support.deployment import MASTER_KEY

ISSUER = {"issuer": "https://id.acme.example", "audience": "attestary"}
SECRET = "hunter2"


@pytest.fixture
def given(monkeypatch, deployment, tmp_path):
    """Sound settings for `serve`, with some replaced. An empty one is unset."""
    for name in [name for name in os.environ if name.startswith("ATTESTARY_")]:
        monkeypatch.delenv(name)
    sound = {"database_url": deployment.url("app"), "issuers": json.dumps([ISSUER]), "secret_key": SECRET * 5}
    sound |= {"storage_dir": str(tmp_path), "scanner": "none", "files_origin": "https://files.example"}
    sound |= {"master_keys": MASTER_KEY}

    def set_all(**changes):
        for name, value in (sound | changes).items():
            monkeypatch.setenv(f"ATTESTARY_{name.upper()}", value)

    return set_all


def reasons(read=checks.for_serve):
    with pytest.raises(CannotRun) as refusal:
        read()
    assert SECRET not in str(refusal.value)
    return refusal.value.reasons


def test_sound_settings_are_read_with_their_defaults_and_keep_their_secrets(given):
    given(log_level="DEBUG", trusted_proxies="10.0.0.7, 10.1.0.0/16")

    settings = checks.for_serve()

    assert (settings.rate_limit_per_second, settings.log_level, settings.kafka()) == (200, "debug", None)
    assert settings.trusted_proxies == ("10.0.0.7/32", "10.1.0.0/16")
    assert SECRET not in repr(settings)
    assert conninfo_to_dict(settings.database)["password"] not in repr(settings)


def test_the_kafka_variables_reach_the_relay(given):
    given(
        kafka_bootstrap_servers="127.0.0.1:9092",
        kafka_topic="approvals",
        kafka_security_protocol="SASL_SSL",
        kafka_sasl_username="attestary",
        kafka_sasl_password=SECRET,
    )

    kafka = checks.for_serve().kafka()

    assert (kafka.servers, kafka.topic, kafka.sasl_password) == (["127.0.0.1:9092"], "approvals", SECRET)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"database_url": ""}, "DATABASE_URL is not set"),
        ({"database_url": f"mysql://root:{SECRET}@127.0.0.1/db"}, "DATABASE_URL must look like postgresql://"),
        ({"database_url": f"postgresql://a:{SECRET}%zz@127.0.0.1/db"}, "DATABASE_URL must look like postgresql://"),
        ({"master_keys": ""}, "MASTER_KEYS is not set"),
        ({"master_keys": f"{MASTER_KEY},{SECRET}"}, "MASTER_KEYS must list keys of 64 hexadecimal digits"),
        ({"secret_key": ""}, "SECRET_KEY is not set"),
        ({"secret_key": SECRET}, "SECRET_KEY must have at least 32 characters"),
        ({"secret_key": " " * 40}, "SECRET_KEY must have at least 32 characters"),
        ({"issuers": ""}, "ISSUERS is not set"),
        ({"issuers": "[]"}, "ISSUERS is not set"),
        ({"issuers": "https://id.acme.example"}, "ISSUERS must be a JSON list"),
        ({"issuers": json.dumps(ISSUER)}, "ISSUERS must be a JSON list"),
        ({"issuers": json.dumps([{"issuer": ISSUER["issuer"]}])}, "ISSUERS[0].audience is required"),
        ({"issuers": json.dumps([ISSUER | {"secret": SECRET}])}, "ISSUERS[0].secret is not a known key"),
        ({"issuers": json.dumps([ISSUER | {"issuer": "http://id.example"}])}, "ISSUERS[0].issuer must use https"),
        ({"issuers": json.dumps([ISSUER, ISSUER])}, "ISSUERS lists https://id.acme.example twice"),
        ({"issuers": json.dumps([ISSUER | {"issuer": "urn:acme"}])}, "ISSUERS lists urn:acme, which is not a URL"),
        ({"issuers": json.dumps([ISSUER | {"issuer": DEV_ISSUER}])}, "ISSUERS lists the development issuer"),
        ({"platform_issuer": DEV_ISSUER}, "PLATFORM_ISSUER is the development issuer"),
        ({"platform_issuer": "https://other.example"}, "PLATFORM_ISSUER is not among"),
        ({"rate_limit_per_second": "-1"}, "RATE_LIMIT_PER_SECOND must be greater than or equal to 0"),
        ({"database_pool_size": "many"}, "DATABASE_POOL_SIZE must be a valid integer"),
        ({"log_level": "loud"}, "LOG_LEVEL must be 'debug'"),
        ({"trusted_proxies": "*"}, "TRUSTED_PROXIES must list addresses"),
        ({"trusted_proxies": "0.0.0.0/0"}, "TRUSTED_PROXIES must not cover every address"),
        ({"kafka_sasl_password": SECRET}, "KAFKA_BOOTSTRAP_SERVERS is not set"),
        (
            {"kafka_bootstrap_servers": "127.0.0.1:9092", "kafka_security_protocol": "SASL_SSL"},
            "KAFKA_SASL_USERNAME must be set",
        ),
    ],
)
def test_a_missing_or_unsafe_setting_is_refused_by_name(given, changes, expected):
    given(**changes)

    (reason,) = reasons()

    assert reason.startswith(f"ATTESTARY_{expected}")


def test_all_faults_are_named_at_once(given, deployment):
    given(database_url=deployment.superuser_url, issuers="", secret_key=SECRET, kafka_bootstrap_servers="a://b")

    named = {reason.split()[0].rstrip(":").removeprefix("ATTESTARY_") for reason in reasons()}

    assert named == {"DATABASE_URL", "ISSUERS", "SECRET_KEY", "KAFKA_BOOTSTRAP_SERVERS"}


@pytest.mark.parametrize(
    ("read", "login", "expected"),
    [
        (checks.for_serve, "owner", "owns a table"),
        (checks.for_serve, "worker", "is a member of attestary_worker"),
        (checks.for_serve, "operator", "is a member of attestary_operator"),
        (checks.for_worker, "app", "is a member of attestary_app"),
        (checks.for_tenant_creation, "owner", "owns a table"),
    ],
)
def test_each_process_refuses_the_login_of_another(given, deployment, read, login, expected):
    given(database_url=deployment.url(login))

    (reason,) = reasons(read)

    assert expected in reason


def test_a_worker_needs_neither_issuers_nor_the_secret_key(given, deployment):
    given(database_url=deployment.url("worker"), issuers="", secret_key="")

    assert checks.for_worker().database == deployment.url("worker")


@pytest.mark.parametrize(
    ("change", "expected"),
    [({"password": SECRET}, "refused the login or its password"), ({"dbname": SECRET}, "has no such database")],
)
def test_a_database_that_turns_the_login_away_is_explained(given, deployment, change, expected):
    given(database_url=make_conninfo(deployment.url("app"), **change))

    assert expected in reasons()[0]


def test_a_database_that_is_down_is_refused(given):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        given(database_url=f"postgresql://app:{SECRET}@127.0.0.1:{closed.getsockname()[1]}/db")

        assert "ATTESTARY_DATABASE_URL cannot be reached: nothing listens" in reasons()[0]


def test_a_database_that_is_not_migrated_is_refused(given, deployment, postgres_url):
    with empty_database(postgres_url) as url:
        given(database_url=make_conninfo(deployment.url("app"), dbname=conninfo_to_dict(url)["dbname"]))

        (reason,) = reasons()

    assert "not migrated" in reason
    assert "attestary migrate" in reason


def test_the_schema_of_a_later_release_is_accepted(given, own_deployment):
    own_deployment.sql("update alembic_version set version_num = 'from-a-later-release'")
    given(database_url=own_deployment.url("app"))

    assert checks.for_serve().database == own_deployment.url("app")


def test_a_misspelt_name_is_pointed_out_and_a_foreign_one_is_not(given):
    given(kafka_bootstrap_server="127.0.0.1:9092", service_port="8000", test_database_url="x")

    with structlog.testing.capture_logs() as logged:
        checks.warn_of_misspellings()

    assert [entry["did_you_mean"] for entry in logged] == ["ATTESTARY_KAFKA_BOOTSTRAP_SERVERS"]
