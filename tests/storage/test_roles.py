import secrets
from contextlib import contextmanager
from itertools import pairwise

import psycopg
import pytest
from psycopg import errors
from psycopg.conninfo import make_conninfo

from app.db.roles import DatabaseRole, unfit_for
from tests.support.company import Company
from tests.support.stored import tenant_tables

LOGINS = ("app", "worker", "eraser", "operator")
MAY = {
    "select from documents": LOGINS,
    "update documents set updated_at = now()": ("app", "worker"),
    "update contents set body = null, erased_at = now()": ("eraser",),
    "update document_versions set gross_amount = null, currency = null": ("eraser",),
    "update audit_events set sequence_no = arrival_no where sequence_no is null and false": ("app", "worker"),
    "update outbox_events set position = null where false": ("worker",),
    "insert into workflow_decisions select * from workflow_decisions where false": ("app", "worker"),
    "delete from idempotency_keys": ("app", "worker", "eraser"),
    "update principals set disabled_at = null": (),
    "update tenants set status = 'ACTIVE'": ("app",),
    "update tenants set slug = 'other'": (),
    "delete from audit_events": (),
    "delete from contents": (),
    "delete from alembic_version": (),
    "truncate jobs": (),
    "create table notes ()": (),
    "alter table documents no force row level security": (),
    "alter table audit_events disable trigger append_only": (),
    "set session_replication_role = replica": (),
    "call share_with_workers('documents')": (),
}


@pytest.mark.parametrize("statement", MAY)
def test_each_role_can_do_only_its_job(attempt, statement):
    outcomes = {login: attempt(login, statement) for login in LOGINS}

    assert tuple(login for login, outcome in outcomes.items() if isinstance(outcome, int)) == MAY[statement]
    assert all(isinstance(outcome, int | errors.InsufficientPrivilege) for outcome in outcomes.values())


def test_the_operator_reads_every_table_and_writes_only_how_backups_went(deployment):
    rights = deployment.sql(
        """select relname, has_table_privilege('attestary_operator', oid, 'select') as reads,
                  has_table_privilege('attestary_operator', oid, 'delete, truncate, trigger')
                  or has_any_column_privilege('attestary_operator', oid, 'insert, update') as writes
             from pg_class where relkind in ('r', 'p', 'v') and relnamespace = 'public'::regnamespace"""
    )

    assert all(row.reads for row in rights)
    assert [row.relname for row in rights if row.writes] == ["recovery_runs"]


def test_across_tenants_the_operator_sees_all_a_worker_its_queues_and_the_eraser_nothing(busy, deployment):
    def seen_by(login):
        with deployment.connect(login) as connection:
            rows_of = "select from {} where tenant_id = %s limit 1"
            return {t for t in tenant_tables(connection) if connection.execute(rows_of.format(t), [busy.id]).rowcount}

    assert seen_by("operator") == seen_by(None)
    assert {"audit_events", "outbox_events"} <= seen_by("worker")
    assert not seen_by("worker") & {"documents", "contents", "memberships", "document_drafts", "idempotency_keys"}
    assert seen_by("eraser") == set()


@contextmanager
def login_made_with(deployment, *definitions):
    """One role for each definition; each is a member of the one before, and the last logs in."""
    names, password = [f"test_{secrets.token_hex(6)}" for _ in definitions], secrets.token_hex(12)
    try:
        for name, definition in zip(names, definitions, strict=True):
            deployment.sql(f"create role {name} login password '{password}' {definition}")
        for parent, child in pairwise(names):
            deployment.sql(f"grant {parent} to {child}")
        with psycopg.connect(make_conninfo(deployment.superuser_url, user=names[-1], password=password)) as connection:
            yield connection
    finally:
        deployment.sql(f"drop role if exists {', '.join(names)}")


APP = "in role attestary_app"
UNSAFE = {
    "superuser": ([f"superuser {APP}"], "superuser"),
    "member of a superuser": (["superuser", APP], "superuser"),
    "bypassrls": ([f"bypassrls {APP}"], "BYPASSRLS"),
    "distant member of bypassrls": (["bypassrls", "noinherit", APP], "BYPASSRLS"),
    "createrole": ([f"createrole {APP}"], "CREATEROLE"),
    "replication": ([f"replication {APP}"], "REPLICATION"),
    "member of the owner": ([APP + ", {owner}"], "owns"),
    "reads the server's files": ([f"{APP}, pg_read_server_files"], "pg_read_server_files"),
    "writes the server's files": ([f"{APP}, pg_write_server_files"], "pg_write_server_files"),
    "runs programs on the server": ([f"{APP}, pg_execute_server_program"], "pg_execute_server_program"),
    "writes every table": ([f"{APP}, pg_write_all_data"], "pg_write_all_data"),
    "also an operator": ([f"{APP}, attestary_operator"], "attestary_operator"),
    "also a worker": ([f"{APP}, attestary_worker"], "attestary_worker"),
    "also an eraser": ([f"{APP}, attestary_eraser"], "attestary_eraser"),
    "in no role": ([""], "GRANT attestary_app"),
    "inherits nothing": ([f"noinherit {APP}"], "does not inherit"),
}


@pytest.mark.parametrize(("definitions", "cause"), UNSAFE.values(), ids=UNSAFE)
def test_scenario_18_an_unsafe_login_is_refused_with_the_cause(deployment, definitions, cause):
    definitions = [each.format(owner=f"{deployment.name}_owner") for each in definitions]

    with login_made_with(deployment, *definitions) as connection:
        assert cause in (unfit_for(connection, DatabaseRole.APP) or "")


def test_a_login_that_owns_any_one_table_is_refused(own_deployment):
    own_deployment.sql(f"alter table contents owner to {own_deployment.name}_app")

    with own_deployment.connect("app") as connection:
        assert "owns" in (unfit_for(connection, DatabaseRole.APP) or "")


@pytest.mark.parametrize("role", DatabaseRole)
def test_each_roles_own_login_is_fit_for_it_and_for_no_other(deployment, role):
    with deployment.connect(role.name.lower()) as connection:
        assert [each for each in DatabaseRole if unfit_for(connection, each) is None] == [role]


def test_a_disabled_principal_is_refused_in_every_tenant(deployment):
    companies, subject = [Company(deployment) for _ in range(2)], f"gone-{secrets.token_hex(4)}"
    people = [company.hires(subject)[0] for company in companies]
    assert [person.get("/me").status_code for person in people] == [200, 200]

    with deployment.connect("owner") as connection:
        connection.execute("update principals set disabled_at = now() - interval '1s' where subject = %s", [subject])

    assert [person.get("/me").status_code for person in people] == [404, 404]
