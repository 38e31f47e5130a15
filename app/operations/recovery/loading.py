"""What both kinds of restore do. They work as the tables' owner, in one transaction that is theirs to commit."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from psycopg.sql import SQL, Identifier

from app.db.keyring import Keyring
from app.db.migrate import known_revisions
from app.db.sql import Sql
from app.db.tx import Tx
from app.db.wire import Wire
from app.kernel.actor import Origin
from app.kernel.clock import Clock
from app.operations.recovery import catalogue
from app.operations.recovery.catalogue import Connection, Table
from app.operations.recovery.errors import RecoveryFailed
from app.operations.recovery.model import Manifest, Restore

_IDENTITIES = """
    select relname::text, attname::text, pg_get_serial_sequence(attrelid::regclass::text, attname) as sequence
      from pg_attribute join pg_class c on c.oid = attrelid
     where relnamespace = current_schema()::regnamespace and relkind = 'r' and not attisdropped and attidentity <> ''
"""
# Other tenants draw numbers between reading a sequence and setting it, and it must not be set back behind them.
_LEAP = 1_000_000
# Pinning a tenant sets one, and copying objects takes longer.
_NO_IDLE_LIMIT = Sql("set local idle_in_transaction_session_timeout = 0")


@dataclass(frozen=True, slots=True)
class Target:
    connection: Connection
    keyring: Keyring
    clock: Clock
    origin: Origin

    @contextmanager
    def within(self, tenant_id: UUID) -> Iterator[Tx]:
        """The product's own statements, as part of the restore's transaction. The tenant stays pinned afterwards."""
        tx = Tx(
            Wire(self.connection, prepares=False),
            self.clock,
            tenant_id,
            self.origin,
            keyring=self.keyring,
            lock_timeout=60,
            statement_timeout=0,
        )
        tx.ask(_NO_IDLE_LIMIT)
        yield tx
        tx.flush()


@dataclass(slots=True)
class Restored:
    tenants: dict[str, Restore] = field(default_factory=dict)
    rows: int = 0
    files: int = 0
    # What the operator must still see to.
    warnings: list[str] = field(default_factory=list)

    def add(self, slug: str, marked: tuple[Restore, bool]) -> None:
        self.tenants[slug], recorded = marked
        if not recorded:
            self.warnings.append(f"{slug}: its data key is damaged, so its ledger has no entry on this restore.")


def require_owner(connection: Connection) -> None:
    query = "select from pg_class where oid = to_regclass('tenants') and not pg_has_role(relowner, 'usage')"
    if connection.execute(query).rowcount:
        raise RecoveryFailed("Restore with the login that owns the database, as for `attestary migrate`.")


def require_known(manifest: Manifest) -> None:
    if manifest.revision not in known_revisions():
        raise RecoveryFailed(f"The backup is of revision {manifest.revision}. Restore it with a release that has it.")


def require_same_tables(manifest: Manifest, tables: dict[str, Table]) -> None:
    ours = {name: sorted(table.columns) for name, table in tables.items()}
    theirs = {name: sorted(table.columns) for name, table in manifest.tables.items()}
    if odd := sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name)):
        raise RecoveryFailed(f"The table {odd[0]} is not the same here as in the backup. Was one altered by hand?")


def copy_in(connection: Connection, table: str, columns: list[str], pieces: Iterable[bytes]) -> int:
    query = SQL("copy {} ({}) from stdin").format(Identifier(table), catalogue.listed(columns))
    with connection.cursor() as cursor:
        with cursor.copy(query) as copy:
            for piece in pieces:
                copy.write(piece)
        return cursor.rowcount


def advance_sequences(connection: Connection) -> None:
    """Past the rows that are visible, or a document's next event would be published ahead of its restored ones."""
    for table, column, sequence in connection.execute(_IDENTITIES).fetchall():
        query = SQL("""
            select setval(%(sequence)s, highest + %(leap)s) from (select max({}) as highest from {}) found
             where highest > coalesce(pg_sequence_last_value(%(sequence)s), 0)
        """)
        connection.execute(query.format(Identifier(column), Identifier(table)), {"sequence": sequence, "leap": _LEAP})
