"""The tables as PostgreSQL lists them, so that a new one is backed up without anyone remembering it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import psycopg
from psycopg.rows import namedtuple_row
from psycopg.sql import SQL, Composable, Composed, Identifier, Literal
from psycopg.types.json import JsonbDumper

Connection = psycopg.Connection[Any]

_TABLES = """
    select relname::text as name,
           array(select attname::text from pg_attribute
                  where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''
                  order by attname <> case relname when 'tenants' then 'id' else 'tenant_id' end, attnum) as columns,
           array(select attname::text from pg_index join pg_attribute on attrelid = indrelid and attnum = any (indkey)
                  where indrelid = c.oid and indisprimary) as key,
           relforcerowsecurity as forced,
           not relrowsecurity or exists (
               select from pg_policy where polrelid = c.oid and polcmd in ('r', '*')
                  and to_regrole('attestary_operator') = any (polroles) and pg_get_expr(polqual, polrelid) = 'true'
           ) as seen_by_operators
      from pg_class c
     where relnamespace = current_schema()::regnamespace and relkind = 'r' and relname <> 'alembic_version'
     order by relname
"""
# Values travel as text, which must not depend on how either server is set up. No step is short enough for a timeout.
_SESSION = """
    set client_encoding = 'UTF8'; set datestyle = 'ISO'; set intervalstyle = 'postgres'; set timezone = 'UTC';
    set extra_float_digits = 3; set bytea_output = 'hex'; set jit = off;
    set statement_timeout = 0; set idle_in_transaction_session_timeout = 0
"""


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    # The tenant's column comes first, so a line of COPY starts with its tenant.
    columns: list[str]
    key: list[str]
    forced: bool
    seen_by_operators: bool

    @property
    def of_tenants(self) -> bool:
        return self.name == "tenants" or self.columns[0] == "tenant_id"

    def within(self, tenant_id: UUID | None) -> Composable:
        if tenant_id is None:
            return SQL("true")
        return SQL("{} = {}").format(Identifier(self.columns[0]), Literal(tenant_id))


def prepared(connection: Connection) -> Connection:
    connection.row_factory = namedtuple_row
    connection.adapters.register_dumper(dict, JsonbDumper)
    connection.execute(_SESSION)
    return connection


def tables(connection: Connection) -> dict[str, Table]:
    return {row.name: Table(*row) for row in connection.execute(_TABLES)}


def listed(columns: Iterable[str], *within: str) -> Composed:
    return SQL(", ").join(Identifier(*within, column) for column in columns)


def object_keys(connection: Connection, known: Iterable[Table], tenant_id: UUID | None) -> Iterator[str]:
    """Every object that a row names in a column `object_key`, unless its `removal` says that it is gone."""
    for table in (each for each in known if "object_key" in each.columns):
        query = SQL("select object_key from {} where {} and object_key is not null{}").format(
            Identifier(table.name), table.within(tenant_id), SQL(" and removal is null" * ("removal" in table.columns))
        )
        with connection.transaction(), connection.cursor("object_keys") as cursor:
            cursor.itersize = 10_000
            yield from (row.object_key for row in cursor.execute(query))
