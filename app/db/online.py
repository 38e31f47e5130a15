"""Steps for a revision that works on a large table while the service runs.

Each commits what the revision has done so far, and is run again if the revision fails later. So give them a revision
of their own.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import structlog
from alembic import op
from psycopg.sql import SQL, Identifier

log = structlog.get_logger()

_KEY = """
    select attname::text from pg_index, unnest(indkey) with ordinality part (number, place), pg_attribute
     where indrelid = %s::regclass and indisprimary and (attrelid, attnum) = (indrelid, number) order by place
"""


@contextmanager
def _outside_the_transaction() -> Iterator[psycopg.Connection[Any]]:
    with op.get_context().autocommit_block():
        connection = op.get_bind().connection.driver_connection
        assert isinstance(connection, psycopg.Connection)
        yield connection


def build_index(name: str, definition: str, *, unique: bool = False) -> None:
    """`definition` is what follows ON. Writes to the table go on meanwhile."""
    with _outside_the_transaction() as connection:
        ((limit,),) = connection.execute("show lock_timeout")
        # It waits for every older transaction, such as an export's, and nobody queues behind it.
        connection.execute("set lock_timeout = 0")
        # A build that failed leaves an index that is never used, and that IF NOT EXISTS would take for finished.
        if connection.execute(
            "select from pg_index where indexrelid = to_regclass(%s) and not indisvalid", [name]
        ).rowcount:
            connection.execute(SQL("drop index concurrently {}").format(Identifier(name)))
        create = SQL("create {}index concurrently if not exists {} on {}")
        connection.execute(create.format(SQL("unique " * unique), Identifier(name), SQL(definition)))
        connection.execute("select set_config('lock_timeout', %s, false)", [limit])


def backfill(table: str, assignments: str, *, where: str, batch: int = 1000) -> None:
    """Update a tenant table, committing each `batch` rows. `where` picks those still to do, so a new run goes on.

    Row security holds for the owner too: a plain UPDATE in a revision sees no rows, and says nothing.
    """
    with _outside_the_transaction() as connection:
        key = [name for (name,) in connection.execute(_KEY, [table])]
        parts = {
            "table": Identifier(table),
            "key": SQL(", ").join(map(Identifier, key)),
            "marks": SQL(", ").join([SQL("%s")] * len(key)),
            "assignments": SQL(assignments.replace("%", "%%")),
            "where": SQL(where.replace("%", "%%")),
        }
        # By key, so that no batch reads again what the ones before it have passed.
        first = SQL("select {key} from {table} where tenant_id = %s order by {key} limit %s").format(**parts)
        following = SQL(
            "select {key} from {table} where tenant_id = %s and ({key}) > ({marks}) order by {key} limit %s"
        ).format(**parts)
        update = SQL(
            "update {table} set {assignments} where tenant_id = %s and ({where})"
            " and ({key}) >= ({marks}) and ({key}) <= ({marks})"
        ).format(**parts)
        with connection.transaction():
            connection.execute("set local attestary.restamp = 'on'")
            # The platform has rows too.
            tenants = connection.execute(
                "select id from tenants union select lpad('', 32, '0')::uuid order by 1"
            ).fetchall()
        for (tenant_id,) in tenants:
            after: tuple[Any, ...] = ()
            done = 0
            while True:
                with connection.transaction():
                    connection.execute("select set_config('attestary.tenant', %s, true)", [str(tenant_id)])
                    rows = connection.execute(following if after else first, [tenant_id, *after, batch]).fetchall()
                    if not rows:
                        break
                    after = rows[-1]
                    done += connection.execute(update, [tenant_id, *rows[0], *after]).rowcount
            log.info("backfilled", table=table, tenant_id=str(tenant_id), rows=done)
