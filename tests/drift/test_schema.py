"""The migrations and the declared tables describe the same schema, as PostgreSQL itself prints both."""

import importlib

import psycopg
import pytest
from sqlalchemy import NullPool, create_engine

from app.db.migrate import current_revision, known_revisions, upgrade
from app.db.schema import metadata
from tests.support.commands import ROOT

PARTS = """
    select relname, attname, concat_ws(' ', format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated,
                                       attcollation::regcollation, pg_get_expr(adbin, adrelid))
      from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
      left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
     where relnamespace = current_schema()::regnamespace and relkind in ('r', 'p')
    union all
    select relname, conname, pg_get_constraintdef(k.oid) from pg_constraint k join pg_class c on c.oid = conrelid
     where relnamespace = current_schema()::regnamespace and contype not in ('n', 't')
    union all
    select tablename, indexname, replace(indexdef, ' ON ' || schemaname || '.', ' ON ') from pg_indexes
     where schemaname = current_schema()
"""


def parts_of(connection, schema):
    connection.exec_driver_sql(f"set local search_path = {schema}")
    return {tuple(row) for row in connection.exec_driver_sql(PARTS) if row[0] != "alembic_version"}


@pytest.fixture
def declared(deployment):
    """A connection on which the declared tables stand beside the migrated ones, until it rolls back."""
    for path in ROOT.glob("app/**/tables.py"):
        importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    engine = create_engine(
        "postgresql+psycopg://", creator=lambda: psycopg.connect(deployment.superuser_url), poolclass=NullPool
    )
    with engine.connect() as connection:
        connection.exec_driver_sql("create schema declared; set local search_path = declared")
        metadata.create_all(connection, checkfirst=False)
        yield connection


def test_the_migrated_schema_is_the_declared_one(declared):
    assert parts_of(declared, "public") == parts_of(declared, "declared")


@pytest.mark.parametrize(
    "change",
    [
        "alter table documents alter case_number set not null",
        "alter table documents alter downstream_state set default 'PAID'",
        "alter table documents drop constraint documents_numbered, add constraint documents_numbered check (true)",
        "alter table documents alter constraint documents_current_fk not deferrable",
        "drop index jobs_due; create index jobs_due on jobs (kind, due_at)",
    ],
)
def test_the_comparison_sees_a_small_difference(declared, change):
    before = parts_of(declared, "declared")

    declared.exec_driver_sql(change)

    assert len(parts_of(declared, "declared") - before) == 1


def test_migrating_again_changes_nothing(deployment):
    upgrade(deployment.url("owner"))

    with deployment.connect("app") as connection:
        assert current_revision(connection) == known_revisions()[-1]
