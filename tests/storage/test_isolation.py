"""Read from the catalogue, so that a new table is covered without anyone remembering it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg import errors

from app.db.sql import Sql
from app.db.tx import PLATFORM
from tests.support.company import Company, ok
from tests.support.policies import invoice_of
from tests.support.stored import acme_with_payroll, tenant_tables

NOT_OF_A_TENANT = {"alembic_version", "tenants", "principals", "outbox_destinations"}


@pytest.fixture
def tables(deployment):
    with deployment.connect() as connection:
        return tenant_tables(connection)


def test_every_table_belongs_to_tenants_and_forces_row_security(deployment, tables):
    found = deployment.sql(
        """select relname, relrowsecurity and relforcerowsecurity as forced from pg_class
            where relkind in ('r', 'p', 'm') and relnamespace = 'public'::regnamespace"""
    )

    assert {row.relname for row in found} - set(tables) == NOT_OF_A_TENANT
    assert {*tables, "tenants"} - {row.relname for row in found if row.forced} == set(), "call guard_tenant_table"


def test_no_view_or_function_lends_its_owners_rights(deployment):
    lending = deployment.sql(
        """select relname from pg_class where relkind = 'v' and relnamespace = 'public'::regnamespace
              and not coalesce(reloptions && '{security_invoker=true,security_invoker=on}', false)
           union all select proname from pg_proc where prosecdef and pronamespace = 'public'::regnamespace"""
    )

    assert lending == []


def test_every_key_starts_with_the_tenant(deployment, tables):
    keys = deployment.sql(
        """select indrelid::regclass::text as on_table, indexrelid::regclass::text as name, indisprimary, attname
             from pg_index left join pg_attribute on (attrelid, attnum) = (indrelid, indkey[0])
            where indisunique and indrelid::regclass::text = any (%s)""",
        tables,
    )

    assert {key.on_table for key in keys if key.indisprimary} == set(tables)
    assert [key.name for key in keys if key.attname != "tenant_id"] == []


def test_every_foreign_key_between_tenant_tables_includes_the_tenant(deployment, tables):
    keys = deployment.sql(
        """select conname, here.attname::text as here, there.attname::text as there from pg_constraint
             join pg_attribute here on (here.attrelid, here.attnum) = (conrelid, conkey[1])
             join pg_attribute there on (there.attrelid, there.attnum) = (confrelid, confkey[1])
            where contype = 'f' and confrelid::regclass::text = any (%s)""",
        tables,
    )

    assert keys
    assert [key.conname for key in keys if (key.here, key.there) != ("tenant_id", "tenant_id")] == []


@pytest.mark.parametrize("login", ["app", "owner"])
def test_a_login_sees_the_pinned_tenants_rows_and_otherwise_none(busy, deployment, tables, login):
    other = Company(deployment)
    query = " union ".join(
        [*(f"select tenant_id::text from {table}" for table in tables), "select id::text from tenants"]
    )

    with deployment.connect(login) as connection:
        assert connection.execute(query).fetchall() == []
        for company in (busy, other):
            with connection.transaction():
                connection.execute("select set_config('attestary.tenant', %s, true)", [company.id])
                assert connection.execute(query).fetchall() == [(company.id,)]
        assert connection.execute(query).fetchall() == []


def test_a_row_cannot_be_written_into_or_point_into_another_tenant(busy, deployment, attempt):
    other = Company(deployment)
    add = "insert into membership_groups values ('{}', '{}', 'spies')"

    assert attempt("app", add.format(busy.id, busy.anna.id)) == 1
    assert isinstance(attempt("app", add.format(other.id, other.anna.id)), errors.InsufficientPrivilege)
    assert isinstance(attempt("app", add.format(busy.id, other.anna.id)), errors.ForeignKeyViolation)
    assert attempt("app", f"update memberships set email = null where tenant_id = '{other.id}'") == 0


def test_scenario_18_two_tenants_on_one_connection_never_see_each_others_rows(deployment):
    companies = [acme_with_payroll(deployment) for _ in range(2)]
    invoices = {company.id: company.erp.submits(invoice_of("100.00 SEK")) for company in companies}
    # This tenant's submissions fail inside the database, in the middle of their batch.
    deployment.sql(f"alter table outbox_events add constraint jam check (tenant_id <> '{companies[0].id}') not valid")

    def work(company, other):
        own, foreign, statuses = invoices[company.id], invoices[other.id], set()
        for _ in range(10):
            statuses.add(company.erp.tries_to_submit(invoice_of("1.00 SEK")).status_code)
            assert company.fia.tries_to_approve(own.task_of("anna")).status_code == 403
            assert company.wanda.get(foreign.path).status_code == 404
            assert company.anna.tries_to_approve(foreign.task_of("anna")).status_code == 404
            assert ok(company.anna.get("/me"))["tenantId"] == company.id
            seen = {item["document"]["id"] for item in company.anna.inbox()}
            assert seen == {str(row.id) for row in company.rows("documents")}
        return statuses

    try:
        with deployment.serve(pool_size=1) as http, ThreadPoolExecutor(2) as threads:
            served = [company.through(http) for company in companies]
            assert list(threads.map(work, served, served[::-1])) == [{422}, {201}]
            db = http.app.state.services.gateway.db
            assert db.run(PLATFORM, lambda tx: tx.rows(Sql("select id from documents"))) == []
    finally:
        deployment.sql("alter table outbox_events drop constraint jam")
    assert [len(company.rows("documents")) for company in companies] == [1, 11]


def test_a_connection_goes_back_to_the_pool_with_no_tenant_pinned(busy, deployment):
    with deployment.serve(pool_size=1) as http:
        ok(busy.through(http).anna.get("/me"))

        with http.app.state.services.gateway.db._pool.connection() as borrowed:
            assert borrowed.execute("select current_tenant()").fetchone() == (None,)
