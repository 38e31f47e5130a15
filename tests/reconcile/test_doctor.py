"""`attestary doctor`, against real servers that work and that do not."""

import asyncio
import json
import secrets
import socket

import pytest
from aiokafka import AIOKafkaProducer
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from app.db.keyring import new_master_key
from app.db.migrate import known_revisions
from tests.support.deployment import MASTER_KEY
from tests.support.key_server import KeyServer
from tests.support.servers.mailpit import running_mailpit

SECRET = "hush-3f9a1c"
SENDING = {"smtp_host": "127.0.0.1", "smtp_mail_from": "a@acme.example", "public_url": "https://acme.example"}


@pytest.fixture
def doctor(operator, deployment):
    def doctor(*options, **settings):
        """Each check's status and detail, by name."""
        result = operator.runs(
            "doctor", "--format", "json", "--timeout", 60, *options, **{"scanner": "none"} | settings
        )
        report = json.loads(result.out)
        assert result.status == any(each["status"] == "FAILED" for each in report["checks"])
        for secret in (SECRET, MASTER_KEY, conninfo_to_dict(deployment.url("app"))["password"]):
            assert secret not in result.said
        return {each["name"]: f"{each['status']} {each['detail']}" for each in report["checks"]}

    return doctor


@pytest.fixture
def refusing_port():
    """Bound, so that it is nobody else's, and not listening."""
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        yield own.getsockname()[1]


def having(status, results):
    return {name for name, told in results.items() if told.startswith(status)}


def issuers_at(server, **more):
    issuer = server.issuer()
    return json.dumps([{"issuer": issuer.issuer, "audience": "attestary", **more}])


def in_bucket(bucket, **changes):
    return {
        "storage_dir": None,
        "s3_bucket": bucket.name,
        "s3_endpoint": bucket.endpoint,
        "s3_access_key_id": bucket.access_key_id,
        "s3_secret_access_key": bucket.secret_access_key,
    } | changes


def test_everything_that_works_is_ok_and_is_left_as_it_was(
    company, deployment, doctor, minio, clamd, faulty_kafka, tmp_path
):
    faulty_kafka.create_topic("events")
    with KeyServer() as keys, running_mailpit(tmp_path) as mail:
        settings = {
            "login": "worker",
            "eraser_database_url": deployment.url("eraser"),
            "scanner": f"unix://{clamd}",
            "checkpoint_dir": tmp_path,
            "kafka_bootstrap_servers": faulty_kafka.bootstrap_servers,
            "kafka_topic": "events",
            "issuers": issuers_at(keys),
            "smtp_port": mail.port,
            "smtp_security": "none",
            **SENDING,
            **in_bucket(minio.bucket),
        }
        results = doctor(**settings)

        assert having("OK", results) == set(results), results
        assert len(results) == 11
        assert (mail.take(), list(minio.objects.list("doctor").collect())) == ([], [])

        keys.fail()
        wrong = {
            "kafka_topic": "misspelt",
            "s3_secret_access_key": SECRET,
            "smtp_security": "starttls",
            "smtp_username": "attestary",
            "smtp_password": SECRET,
            "issuers": issuers_at(keys, jwksUri=f"{keys.issuer().issuer}/keys?key={SECRET}"),
        }
        results = doctor(**settings | wrong)

    assert having("FAILED", results) == {"kafka", "storage", "mail", "issuers"}
    assert "The topic misspelt is missing" in results["kafka"]
    assert "It was refused. Check ATTESTARY_S3_ACCESS_KEY_ID" in results["storage"]
    assert "It offers no STARTTLS" in results["mail"]
    assert "/keys: answered" in results["issuers"]


def test_a_real_broker_is_not_made_to_create_the_topic(doctor, kafka):
    settings = {"kafka_bootstrap_servers": kafka.bootstrap_servers, "kafka_topic": f"events-{secrets.token_hex(4)}"}

    async def create():
        async with AIOKafkaProducer(bootstrap_servers=kafka.bootstrap_servers) as producer:
            await producer.send_and_wait(settings["kafka_topic"], b"First.")

    for _ in range(2):
        assert "is missing" in doctor(**settings)["kafka"]
    asyncio.run(create())
    assert doctor(**settings)["kafka"].startswith("OK")


def test_a_missing_bucket_is_named(doctor, minio):
    results = doctor(**in_bucket(minio.bucket, s3_bucket="misspelt"))

    assert having("FAILED", results) == {"storage", "checkpoints"}
    assert "no such bucket" in results["storage"]


def test_each_server_that_is_down_fails_its_own_check_and_names_its_setting(doctor, refusing_port, tmp_path):
    address = f"127.0.0.1:{refusing_port}"

    results = doctor(
        database_url=f"postgresql://app:{SECRET}@{address}/attestary",
        eraser_database_url=f"postgresql://eraser:{SECRET}@{address}/attestary",
        storage_dir=tmp_path / "unmounted",
        checkpoint_dir=tmp_path / "unmounted",
        scanner=f"tcp://{address}",
        kafka_bootstrap_servers=address,
        issuers=json.dumps([{"issuer": f"http://{address}", "audience": "attestary"}]),
        smtp_port=refusing_port,
        **SENDING,
    )

    assert having("SKIPPED", results) == {"login", "schema", "master-keys"}
    assert having("OK", results) == set()
    named = {
        "database": "ATTESTARY_DATABASE_URL",
        "eraser-login": "ATTESTARY_ERASER_DATABASE_URL",
        "storage": "ATTESTARY_STORAGE_DIR",
        "checkpoints": "ATTESTARY_CHECKPOINT_DIR",
        "scanner": "ATTESTARY_SCANNER",
        "kafka": "ATTESTARY_KAFKA_BOOTSTRAP_SERVERS",
        "issuers": "jwksUri",
        "mail": "ATTESTARY_SMTP_HOST",
    }
    assert [name for name, setting in named.items() if setting not in results[name]] == []
    assert not (tmp_path / "unmounted").exists()


def test_a_server_that_never_answers_is_given_up_at_the_time_limit(doctor):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        results = doctor("--timeout", 1, scanner=f"tcp://127.0.0.1:{silent.getsockname()[1]}", database_url=None)

    assert results["scanner"].startswith("FAILED No answer within 1 s. Check ATTESTARY_SCANNER")


def test_wrong_logins_and_keys_are_told_apart(company, deployment, doctor):
    read_only = make_conninfo(deployment.url("worker"), options="-c default_transaction_read_only=on")

    as_owner = doctor(login="owner", eraser_database_url=deployment.url("app"))
    stranded = doctor(database_url=read_only, master_keys=new_master_key())

    assert having("FAILED", as_owner) == {"login", "eraser-login"}
    assert "owns a table" in as_owner["login"]
    assert having("FAILED", stranded) == {"database", "master-keys"}
    assert "at the primary" in stranded["database"]
    assert "lacks the master key" in stranded["master-keys"]


def test_a_schema_that_is_behind_is_to_be_migrated(deployment, doctor):
    *_, earlier, latest = known_revisions()
    deployment.sql("update alembic_version set version_num = %s", earlier)
    try:
        results = doctor()
    finally:
        deployment.sql("update alembic_version set version_num = %s", latest)

    assert having("FAILED", results) == {"schema"}
    assert "Run `attestary migrate`" in results["schema"]


def test_malformed_settings_are_all_told_without_their_values(operator):
    result = operator.runs("doctor", master_keys=SECRET, scanner=SECRET)

    assert result.status == 1
    assert result.out.count("settings      FAILED") == 2
    assert SECRET not in result.said
