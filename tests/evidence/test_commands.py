"""`attestary verify` and `attestary audit verify`, run as their users run them."""

import json

import psycopg
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.dev.postgres import scratch_dir
from app.dev.postgres.cluster import SUPERUSER, read_access
from app.wiring.errors import CannotRun
from tests.support import retention
from tests.support.commands import Running, attestary, client
from tests.support.company import company_under_dev, ok
from tests.support.deployment import MASTER_KEY
from tests.support.evidence import as_owner, faults_in, key_of, members_of, pack_of, zipped
from tests.support.policies import invoice_of, standard_template


def run(*arguments):
    """In this process. Gives the exit status, and what was printed or refused."""
    result = CliRunner().invoke(cli, list(map(str, arguments)))
    if isinstance(result.exception, CannotRun):
        return 1, "\n".join(result.exception.reasons)
    assert isinstance(result.exception, SystemExit | None), result.exception
    return result.exit_code, result.output


def erases_under(dev, folder, company, document):
    """Its own workers do the work. Gives the certificate."""
    rita, access = retention.manager(company), read_access(folder / "postgres")
    url = json.loads((folder / "dev.json").read_text())["operatorDatabaseUrl"]
    with psycopg.connect(url, user=SUPERUSER, password=access.password) as connection:
        connection.execute("update documents set updated_at = now() - interval '3 years' where id = %s", [document.id])
    retention.keeps(rita)
    dev.until(lambda: retention.preview(rita)["due"])
    path = retention.starts(rita)
    dev.until(lambda: ok(rita.get(path))["state"] == "COMPLETED")
    return ok(rita.get(f"{path}/certificate"))


@pytest.mark.slow
def test_a_pack_verifies_with_the_server_and_its_database_stopped(postgres_url):
    with scratch_dir() as folder:
        with Running("dev", "--port", 0, "--data-dir", folder, "--no-demo", checkpoint_export_seconds=1) as dev:
            dev.until((folder / "dev.json").exists)
            with client(json.loads((folder / "dev.json").read_text())["url"]) as http:
                company = company_under_dev(http)
                company.publishes(standard_template())
                invoice = company.erp.submits(invoice_of("400.00 SEK", displayRef="F-1"))
                company.anna.approves(invoice, comment="Fine.\x1b[2J\nVALID.")
                company.fia.approves(invoice)
                company.erp.submits(invoice_of("5.00 SEK"))
                (folder / "pack.zip").write_bytes(pack_of(invoice))
                key = key_of(company)
                certificate = erases_under(dev, folder, company, invoice)
                erased = pack_of(invoice)
            dev.until(lambda: list((folder / "files").rglob("*.checkpoint")))
            ledger = attestary("audit", "verify", "--data-dir", folder)
            assert dev.stop() == 0

        verified = attestary("verify", folder / "pack.zip", "--key", key)

    assert (ledger.returncode, ledger.stdout.splitlines()[-1]) == (0, "VALID. No fault was found."), ledger
    assert "Documents: 2, of which erased on record: 1\n" in ledger.stdout
    assert "Plans compiled again: 1\n" in ledger.stdout
    assert (certificate["documentsErased"], faults_in(erased, key)) == (1, [])
    assert not any(b"400.00" in member for member in members_of(erased).values())
    assert "which reach entry" in ledger.stdout
    assert verified.returncode == 0
    assert verified.stdout.startswith("VALID. The supplier invoice F-1 of 400.00 SEK was approved at")
    assert "Anna approved step substance. Authority: asked as owner of cost centre cc-410." in verified.stdout
    assert r"Fine.\x1b[2J\nVALID." in verified.stdout


def test_verify_exits_with_1_and_the_cause(acme, approved, tmp_path):
    path, key = tmp_path / "pack.zip", key_of(acme)
    path.write_bytes(zipped(members_of(pack_of(approved)) | {"index.html": b"Approved!"}))

    status, said = run("verify", path, "--key", key)

    assert status == 1
    assert "NOT VALID. Do not rely on anything in this pack.\n" in said
    assert "  [member-altered] The member index.html is not the one that was signed.\n" in said
    for arguments, cause in {
        (tmp_path / "none.zip", "--key", key): "Cannot read",
        (tmp_path, "--key", key): "Cannot read",
        (path, "--key", "nonsense"): "is not of the form name+id+key",
        (path, "--key", f"x{key}"): "has an id that does not fit",
    }.items():
        status, said = run("verify", *arguments)
        assert (status, cause in said) == (1, True), said


@pytest.fixture
def configured(deployment):
    return {"database_url": deployment.url("app"), "master_keys": MASTER_KEY, "storage_dir": deployment.folder}


@pytest.mark.slow
def test_audit_verify_names_what_it_finds_and_exits_with_1(acme, approved, configured, tmp_path):
    kept = tmp_path / "checkpoint.json"
    kept.write_text(json.dumps(ok(acme.audrey.get("/audit/checkpoint"))))
    with as_owner(acme) as sql:
        sql("delete from audit_events where action = 'WORKFLOW_APPROVED'")

    found = attestary(
        "audit", "verify", "--tenant", acme.slug, "--checkpoint", kept, "--key", key_of(acme), **configured
    )

    assert found.returncode == 1
    assert "  [tail-cut] The log's tail is cut off." in found.stdout
    assert "Checkpoints kept elsewhere: 1" in found.stdout
    assert found.stdout.splitlines()[-1].startswith("NOT VALID.")


def test_audit_verify_refuses_what_it_cannot_use(tmp_path):
    (tmp_path / "kept").write_text("Not one.")

    assert "is not a checkpoint" in run("audit", "verify", "--checkpoint", tmp_path / "kept")[1]
    assert "No `attestary dev` is running" in run("audit", "verify", "--data-dir", tmp_path)[1]
