"""Reading a table a stretch at a time. A filter that few rows meet would otherwise outlast a statement's timeout."""

from typing import Any
from uuid import UUID

from app.db.sql import Sql
from app.db.tx import Tx
from app.queries.reports.source import Candidates, Key

ROWS = 10_000
# A cursor can be read, and the row that ends a stretch may be one that the reader cannot see. Rounded up, its id says
# only in which minute some row was made.
_ROUNDING = 2**96 - 1
_HIGHEST = UUID(int=2**128 - 1)

_END = {
    table: Sql(f"select id from {table} where tenant_id = :tenant and id > :after order by id offset :rows limit 1")
    for table in ("documents", "workflow_instances")
}


def by_id(tx: Tx, table: str, statement: Sql, after: Key | None, limit: int, given: dict[str, Any]) -> Candidates:
    """The statement takes the table's ids above `after`, up to and including `through`."""
    start = UUID(str(after)) if after else UUID(int=0)
    last = tx.first(_END[table], after=start, rows=ROWS)
    through = UUID(int=last.id.int | _ROUNDING) if last else _HIGHEST
    rows = tx.rows(statement, after=start, through=through, limit=limit, **given)
    return Candidates.up_to(limit, rows, str(through) if last else None)
