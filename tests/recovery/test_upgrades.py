"""Migrating databases that hold data. A new revision is covered without a change here."""

import secrets
import shutil
from contextlib import closing, contextmanager

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from app.db.migrate import current_revision, known_revisions, upgrade
from app.operations.recovery import catalogue, loading
from tests.attachments.files import uploads
from tests.recovery.operating import WHY, back_up, run, verify, work_off
from tests.support import paying, retention
from tests.support.commands import ROOT
from tests.support.company import ok
from tests.support.deliveries import idle_webhook
from tests.support.lifecycle import delegates
from tests.support.policies import invoice_of, payslip_of

*EARLIER, HEAD = known_revisions()
REQUIRED_BYTES = """
    select attname from pg_attribute where attrelid = %s::regclass and attnotnull and atttypid = 'bytea'::regtype
"""


@pytest.fixture(scope="module")
def acme(site):
    company = paying.paying_company(site)
    invoice = company.erp.drafts(invoice_of("1000.00 SEK", payeeAccounts=[paying.IBAN]))
    uploads(company.erp, invoice.path)
    ok(invoice.tries_to_submit(), 201)
    ok(paying.releases(company.payer, paying.approve(company, invoice)), 201)
    company.hanna.rejects(company.pia.submits(payslip_of("31000.00 SEK")))
    company.erp.submits(invoice_of("2.00 SEK"))
    company.erp.drafts(invoice_of("3.00 SEK"))
    delegates(company.anna, company.bo)
    idle_webhook(company.erp)
    retention.keeps(rita := retention.manager(company))
    retention.holds(rita, documentId=invoice.id)
    work_off(site)
    return company


@contextmanager
def database(site):
    name = f"test_{secrets.token_hex(6)}"
    site.sql(f"create database {name} owner {site.name}_owner")
    try:
        yield lambda login=None: make_conninfo(site.url(login) if login else site.superuser_url, dbname=name)
    finally:
        site.sql(f"drop database {name} with (force)")


def connect(url):
    return closing(catalogue.prepared(psycopg.connect(url, autocommit=True)))


def populate(target, company):
    """Give a database of any revision the tenant's rows, as far as it has tables and columns for them."""
    with connect(company.deployment.superuser_url) as source, target.transaction():
        today, then = catalogue.tables(source), catalogue.tables(target)
        target.execute("set local session_replication_role = replica")
        target.execute("; ".join(f"delete from {name}" for name in then))
        for name in then.keys() & today.keys():
            columns = [each for each in then[name].columns if each in today[name].columns]
            # Before encryption, digests were in clear and no row named a key.
            older = {
                row.attname: f"coalesce({row.attname}, sha256(''))" for row in target.execute(REQUIRED_BYTES, [name])
            }
            older |= {} if "data_keys" in then else {"key_id": "null"}
            values = ", ".join(older.get(each, f'"{each}"') for each in columns)
            own = f"{columns[0]} = '{company.id}'" if then[name].of_tenants else "true"
            with source.cursor().copy(f"copy (select {values} from {name} where {own}) to stdout") as rows:
                loading.copy_in(target, name, columns, rows)


@contextmanager
def populated(company, revision):
    with database(company.deployment) as url:
        upgrade(url("owner"), revision)
        with connect(url()) as connection:
            populate(connection, company)
        yield url


def rows_of(connection, columns):
    query = " union all ".join(
        f"""select '{name}' as name, row("{'", "'.join(names)}")::text from {name}""" for name, names in columns.items()
    )
    return sorted(connection.execute(query))


@pytest.mark.parametrize("stops", [known_revisions()[1:], [HEAD]], ids=["from each to the next", "from first to last"])
def test_a_populated_database_is_upgraded_with_every_value_kept(acme, stops):
    with connect(acme.deployment.superuser_url) as connection:
        today = {name: table.columns for name, table in catalogue.tables(connection).items()}
    with database(acme.deployment) as url, connect(url()) as connection:
        upgrade(url("owner"), EARLIER[0])
        for revision in stops:
            populate(connection, acme)
            lasting = {
                name: [each for each in table.columns if each in today[name]]
                for name, table in catalogue.tables(connection).items()
                if name in today
            }
            before = rows_of(connection, lasting)
            assert {"attachments", "audit_events", "outbox_events", "workflow_decisions"} <= {
                row.name for row in before
            }

            upgrade(url("owner"), revision)

            assert (current_revision(connection), rows_of(connection, lasting)) == (revision, before)


def test_a_backup_of_the_revision_before_is_restored_and_migrated(acme, tmp_path):
    site, files = acme.deployment, tmp_path / "files"
    files.mkdir()
    with populated(acme, EARLIER[-1]) as url:
        backup = back_up(site, tmp_path, "--tenant", acme.slug, database_url=url("operator"))
        assert "spare database" in run(site, "owner", "restore", backup, "--tenant", acme.slug, *WHY).refused()
        backup = back_up(site, tmp_path, database_url=url("operator"))

    with database(site) as url:
        told = run(site, "owner", "restore", backup, *WHY, database_url=url("owner"), storage_dir=files).ok()

        assert f"{acme.slug}: epoch 2" in told
        assert "Files: 1" in verify(acme, database_url=url("operator"), storage_dir=files).ok()


def test_large_changes_are_made_in_steps_that_each_commit_and_go_on_after_a_failure(acme, tmp_path):
    scripts = shutil.copytree(ROOT / "alembic", tmp_path / "alembic")
    steps = {
        "expand": "op.execute('alter table documents add note text, add times int not null default 0')",
        "fill": """backfill("documents", "note = '100%', times = times + 1", where="note is null", batch=1)""",
        "index": "build_index('documents_noted', 'documents (tenant_id, note)', unique=True)",
    }
    for before, (name, step) in zip([HEAD, *steps], steps.items(), strict=False):
        (scripts / "versions" / f"{name}.py").write_text(
            "from alembic import op\nfrom app.db.online import backfill, build_index\n"
            f"revision, down_revision = {name!r}, {before!r}\ndef upgrade():\n    {step}\n"
        )

    with populated(acme, HEAD) as url, connect(url()) as connection:

        def migrate(revision):
            upgrade(url("owner"), revision, lock_timeout=0.05, scripts=scripts)

        def times():
            return [row.times for row in connection.execute("select times from documents order by id")]

        with connection.transaction():
            connection.execute("select from documents")
            with pytest.raises(Exception, match="lock timeout"):
                migrate("expand")
        migrate("expand")
        with connection.transaction():
            connection.execute(
                "select from documents where id = (select max(id::text)::uuid from documents) for update"
            )
            with pytest.raises(psycopg.errors.LockNotAvailable):
                migrate("index")
        assert (current_revision(connection), times()) == ("expand", [1, 1, 1, 0])

        with pytest.raises(psycopg.errors.UniqueViolation):
            migrate("index")
        assert (current_revision(connection), times()) == ("fill", [1, 1, 1, 1])

        connection.execute("update documents set note = id")
        migrate("index")
        valid = "select indisvalid from pg_index where indexrelid = 'documents_noted'::regclass"
        assert (current_revision(connection), connection.execute(valid).fetchall()) == ("index", [(True,)])
