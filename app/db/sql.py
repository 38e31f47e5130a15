"""SQLAlchemy Core statements, compiled once at import and then sent straight through psycopg."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import orjson
from pydantic_core import to_jsonable_python
from sqlalchemy import BindParameter, ClauseElement, ColumnElement, FromClause, Table, Uuid, bindparam, text
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg, PGDialect_psycopg

TENANT: BindParameter[Any] = bindparam("tenant", type_=Uuid)
_PLACEHOLDER = re.compile(r"%(?:%|\((\w+)\)s)")


class _Compiler(PGCompiler_psycopg):
    def visit_bindparam(self, bindparam: BindParameter[Any], **options: Any) -> Any:  # type: ignore[override]
        # Constants go into the text: a prepared statement can use a partial index only if it sees them.
        if not bindparam.required:
            options["literal_binds"] = True
        return super().visit_bindparam(bindparam, **options)  # type: ignore[no-untyped-call]


_DIALECT = PGDialect_psycopg()  # type: ignore[no-untyped-call]
_DIALECT.statement_compiler = _Compiler
_DIALECT._backslash_escapes = False


class Sql:
    """A statement ready to send. `locks` marks one that may wait, after which the clock must be read again."""

    __slots__ = ("locks", "names", "query")

    def __init__(self, statement: ClauseElement | str, *, locks: bool = False) -> None:
        clause = text(statement) if isinstance(statement, str) else statement
        named = str(clause.compile(dialect=_DIALECT))
        # The server numbers its parameters.
        self.names = tuple(dict.fromkeys(filter(None, _PLACEHOLDER.findall(named))))
        self.query = _PLACEHOLDER.sub(lambda at: f"${self.names.index(at[1]) + 1}" if at[1] else "%", named).encode()
        self.locks = locks


def param(name: str, type_: Any = None) -> BindParameter[Any]:
    return bindparam(name, type_=type_)


def mine(table: FromClause, *columns: str) -> ColumnElement[bool]:
    """Rows of the transaction's tenant whose columns equal the parameters of the same names."""
    condition: ColumnElement[bool] = table.c.tenant_id == TENANT
    for column in columns:
        condition &= table.c[column] == param(column, table.c[column].type)
    return condition


def _from_json(table: Table, columns: Iterable[str]) -> str:
    return f"select {', '.join(columns)} from json_populate_recordset(null::{table.name}, cast(:rows as json))"


@cache
def insert_rows(table: Table, columns: tuple[str, ...], on_conflict: str = "") -> Sql:
    """Inserts any number of rows from one JSON parameter, so that there is one prepared statement per table."""
    owned = "tenant_id" in table.c
    names = ", ".join(["tenant_id"] * owned + list(columns))
    source = _from_json(table, ["cast(:tenant as uuid)"] * owned + list(columns))
    return Sql(f"insert into {table.name} ({names}) {source} {on_conflict}")


@cache
def replacing(table: Table, columns: tuple[str, ...]) -> str:
    """The conflict clause that makes an insert replace the row with the same primary key."""
    key = [column.name for column in table.primary_key]
    changes = ", ".join(f"{column} = excluded.{column}" for column in columns if column not in key)
    return f"on conflict ({', '.join(key)}) do update set {changes}"


@cache
def update_row(table: Table, columns: tuple[str, ...]) -> Sql:
    """Sets the named columns of the one row whose key columns are among them."""
    key = [column.name for column in table.primary_key if column.name != "tenant_id"]
    owner = ["tenant_id = :tenant"] if "tenant_id" in table.c else []
    changes = ", ".join(f"{column} = :{column}" for column in columns if column not in key)
    condition = " and ".join(owner + [f"{column} = :{column}" for column in key])
    return Sql(f"update {table.name} set {changes} where {condition}")


def as_json(rows: Iterable[Mapping[str, Any]]) -> str:
    return orjson.dumps(list(rows), _json_value, orjson.OPT_NON_STR_KEYS | orjson.OPT_UTC_Z).decode()


def _json_value(value: object) -> object:
    return "\\x" + value.hex() if isinstance(value, bytes) else to_jsonable_python(value)
