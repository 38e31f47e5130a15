"""A tenant's rows as JSON Lines. Tables come from the catalogue, so a new one is exported unless it is named here."""

from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal

from pydantic_core import from_json, to_json

from app.db import contents, secrets
from app.db.keyring import Altered
from app.db.sql import Sql
from app.db.tx import Row, Tx
from app.kernel.canonical import Json
from app.records.keys.columns import COLUMNS

# Credentials, queues, the workers' notes, and what is derived from other tables.
LEFT_OUT = frozenset(
    {
        "browser_sessions",
        "data_keys",
        "document_search_terms",
        "document_summaries",
        "idempotency_keys",
        "jobs",
        "reconciliation_results",
        "upkeep_rounds",
    }
)
_SEALED = {(column.table, column.column) for column in COLUMNS}
_TABLES = Sql(
    """
    select relname as name from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attname = 'tenant_id'
     where relkind = 'r' and relnamespace = cast(current_schema() as regnamespace) order by 1
    """
)
_SELECTIONS = {
    "tenants": "select * from tenants where id = current_tenant()",
    "principals": "select * from principals where id in (select principal_id from memberships)",
}


def tables(tx: Tx) -> list[str]:
    return sorted({row.name for row in tx.rows(_TABLES)} - LEFT_OUT | _SELECTIONS.keys())


def rows_of(tx: Tx, table: str) -> Iterator[Row]:
    selection = _SELECTIONS.get(table, f"select * from {table} where tenant_id = current_tenant()")
    tx.ask(Sql(f"declare all_{table} no scroll cursor for {selection}"))
    # A body can be 10 MiB.
    fetch = Sql(f"fetch {20 if table in ('contents', 'document_drafts') else 1000} from all_{table}")
    while rows := tx.rows(fetch):
        yield from rows


def line_of(tx: Tx, table: str, row: Row) -> tuple[bytes, bool]:
    """With whether it is whole. A body that does not decrypt is left out, so that it costs no more than itself."""
    values: Json = {
        name: _plain(value)
        for name, value in row._asdict().items()
        if name != "key_id" and (table, name) not in _SEALED
    }
    try:
        if table == "contents":
            # As text, because its digest is of these very bytes.
            values["body"] = row.body and contents.opened(tx, row.id, row.key_id, row.body).decode()
        elif table == "document_drafts":
            values["body"] = from_json(secrets.opened(tx, f"draft:{row.document_id}", row.key_id, row.body))
    except Altered:
        return to_json(values | {"body": None, "damaged": True}) + b"\n", False
    return to_json(values) + b"\n", True


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC)
    if isinstance(value, Decimal):
        return f"{value:f}"
    return value.hex() if isinstance(value, bytes) else value
