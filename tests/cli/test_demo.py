import json
import secrets
import subprocess
import sys
import sysconfig
import zipfile

import psycopg
import pytest

from tests.support.commands import PATIENCE_SECONDS, ROOT, attestary, empty_database, environment
from tests.support.invoices import ubl_invoice
from tests.support.published import SAMPLES, needs_samples

pytestmark = pytest.mark.slow

SAMPLE = SAMPLES / "einvoices/en16931-se/BIS_Billing_30-DataIT.xml"
THREE_STEPS = ["submitted", *["step-activated", "task-decided"] * 3, "approved"]


@pytest.fixture(scope="module")
def database(postgres_url):
    with empty_database(postgres_url) as url:
        yield url


@pytest.fixture
def demo_of(tmp_path, database):
    def run(data):
        (tmp_path / "invoice.xml").write_bytes(data)
        return attestary("demo", tmp_path / "invoice.xml", database_url=database)

    return run


@pytest.mark.parametrize(
    ("file", "amount"),
    [
        pytest.param([], "18,750.00 SEK", id="bundled"),
        pytest.param(
            [SAMPLE],
            "10,157.50 SEK",
            id="published",
            marks=needs_samples,
        ),
    ],
)
def test_three_people_approve_an_invoice_and_its_events_are_on_kafka_in_order(kafka, file, amount):
    topic = f"demo-{secrets.token_hex(6)}"

    result = attestary("demo", *file, kafka_bootstrap_servers=kafka.bootstrap_servers, kafka_topic=topic)

    assert result.returncode == 0, result.stderr
    assert amount in result.stdout
    assert result.stdout.count("and approves.") == 3
    _, document_id, _, state = result.stdout.splitlines()[-1].split()
    assert state == "APPROVED"
    # With no waiting here: the demo ends only once the broker has them.
    records = kafka.read(topic)
    events = [json.loads(record.value) for record in records]
    assert [event["eventType"].removeprefix("attestation.workflow.") for event in events] == THREE_STEPS
    assert [event["document"]["eventSequence"] for event in events] == list(range(1, 9))
    assert {record.key.decode() for record in records} == {document_id}


def test_a_small_credit_note_in_euros_gets_a_labelled_rate_and_its_text_stays_text(demo_of, database):
    seller = "[bold red]Spree[/] \x9b2J \u202edruck"

    result = demo_of(ubl_invoice(gross="100.00", currency="EUR", credit_note=True, due_date=None, seller_name=seller))

    assert result.stdout.endswith("is APPROVED\n"), result.stderr
    assert "illustrative rate, not a real one: 1 EUR = 11 SEK" in result.stdout
    assert "budget is left out" in result.stdout
    assert r"credit note F-7731 from [bold red]Spree[/] \x9b2J \u202edruck" in result.stdout
    with psycopg.connect(database) as connection:
        assert connection.execute("select from pg_roles where rolname ^@ 'attestary_demo'").fetchall() == []


@pytest.mark.parametrize(
    ("data", "cause"),
    [(ubl_invoice(gross="50000.01"), "above the 50,000 SEK"), (b"\x1b[2JDear customer", "not XML")],
    ids=["above the limit", "unreadable"],
)
def test_an_invoice_that_cannot_be_approved_ends_the_demo_with_the_reason(demo_of, data, cause):
    result = demo_of(data)

    assert result.returncode == 1
    assert cause in result.stderr
    assert "APPROVED" not in result.stdout
    assert "\x1b" not in result.stdout + result.stderr


def test_a_missing_file_is_named_before_anything_starts(tmp_path):
    result = attestary("demo", tmp_path / "absent.xml")

    assert (result.returncode, result.stdout) == (1, "")
    assert "absent.xml (No such file or directory)" in result.stderr


def test_the_demo_runs_from_a_built_wheel_outside_the_checkout(tmp_path, database):
    uv = ROOT / ".tools/bin/uv"
    if not uv.exists():
        pytest.skip("uv is not in .tools: run `make install`.")

    def run(*command, **options):
        result = subprocess.run(
            command, capture_output=True, text=True, cwd=tmp_path, timeout=PATIENCE_SECONDS, **options
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    tool = ("--python", sys.executable, "--system-certs", "--cache-dir", tmp_path / "cache")
    run(uv, "build", "--wheel", "--out-dir", tmp_path, ROOT, *tool)
    (wheel,) = tmp_path.glob("*.whl")
    run(uv, "venv", "venv", *tool)
    run(uv, "pip", "install", "--no-deps", "--no-cache", "--python", "venv/bin/python", wheel)
    # The dependencies are borrowed. The checkout stays out of reach, since a folder named here has no .pth files read.
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    told = run(tmp_path / "venv/bin/attestary", "demo", env=environment(database_url=database))

    assert told.endswith("is APPROVED\n")
    where = run(tmp_path / "venv/bin/python", "-c", "from app.dev.demo.files import EXAMPLES; print(EXAMPLES)")
    assert where.strip() == str(packages / "app/_examples")
    with zipfile.ZipFile(wheel) as archive:
        assert "app/_examples/directory.yaml" in archive.namelist()
