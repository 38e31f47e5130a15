"""Restoring everything into a deployment that has no tenants."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from psycopg.sql import SQL, Identifier

from app.db.keyring import Altered
from app.db.migrate import current_revision, known_revisions, schema_held
from app.operations.recovery import aftermath, catalogue, loading
from app.operations.recovery.aftermath import Occasion
from app.operations.recovery.catalogue import Connection, Table
from app.operations.recovery.container import Backup
from app.operations.recovery.errors import RecoveryFailed
from app.operations.recovery.loading import Restored, Target
from app.operations.recovery.model import Manifest
from app.operations.recovery.objects import Keys

_FOREIGN_KEYS = """
    select relname::text, conname::text, pg_get_constraintdef(k.oid) from pg_constraint k
      join pg_class c on c.oid = conrelid where contype = 'f' and relnamespace = current_schema()::regnamespace
"""


def restore(target: Target, backup: Backup, occasion: Occasion, upgrade: Callable[[str], None]) -> Restored:
    """`upgrade` migrates the target to a revision. Rows go in at the backup's, and are migrated from there."""
    connection, manifest, head = target.connection, backup.manifest, known_revisions()[-1]
    _refuse_what_cannot_work(target, manifest)
    upgrade(manifest.revision)
    done = Restored()
    with schema_held(connection), connection.transaction():
        tables = catalogue.tables(connection)
        loading.require_same_tables(manifest, tables)
        _require_empty(connection)
        with unguarded(connection, tables):
            # Again, now that nobody can add one.
            _require_empty(connection)
            # A process that has started here has left the platform's data key, and perhaps a destination.
            connection.execute(SQL("truncate {}").format(catalogue.listed(tables)))
            for name, pieces in backup.tables():
                done.rows += loading.copy_in(connection, name, manifest.tables[name].columns, pieces)
            loading.advance_sequences(connection)
            if "data_keys" in tables:
                _rewrap(target)
            with closing(Keys(catalogue.object_keys(connection, tables.values(), None))) as named:
                done.files = occasion.objects.fill(backup, named)
            connection.execute(SQL("analyze {}").format(catalogue.listed(tables)))
        if manifest.revision == head:
            _mark_all(target, manifest, occasion, done)
            return done
    try:
        upgrade(head)
        with connection.transaction():
            _mark_all(target, manifest, occasion, done)
    except Exception as error:
        error.add_note("The rows are in. Run `attestary migrate` and `attestary recovery mark` before anything else.")
        raise
    return done


def _refuse_what_cannot_work(target: Target, manifest: Manifest) -> None:
    if not manifest.whole:
        raise RecoveryFailed(f"This is a backup of one tenant. Add --tenant {next(iter(manifest.tenants))}.")
    loading.require_known(manifest)
    if lacking := sorted(set(manifest.master_key_ids) - set(target.keyring.master_key_ids)):
        raise RecoveryFailed(
            f"ATTESTARY_MASTER_KEYS lacks the master key {lacking[0]}, which was in use when the backup was taken. "
            "List it after the current one for this command."
        )
    loading.require_owner(target.connection)
    revision, known = current_revision(target.connection), known_revisions()
    if revision is not None:
        with target.connection.transaction():
            _require_empty(target.connection)
    if revision not in (None, *known[: known.index(manifest.revision) + 1]):
        raise RecoveryFailed(
            f"The database is at revision {revision}, and the backup is of {manifest.revision}. "
            "Restore into a new database, without migrating it first."
        )


def _require_empty(connection: Connection) -> None:
    # Under this setting the owner sees every tenant, and needs no lock that would stop a deployment in use.
    connection.execute("set local attestary.restamp = 'on'")
    found = connection.execute("select slug from tenants order by slug limit 1").fetchone()
    connection.execute("set local attestary.restamp = ''")
    if found:
        raise RecoveryFailed(
            f"The database has tenants, such as {found.slug}. Restore into a new one, or name one tenant with --tenant."
        )


@contextmanager
def unguarded(connection: Connection, tables: dict[str, Table]) -> Iterator[None]:
    """Without row security, which COPY refuses, and triggers. Foreign keys are checked at the end, a table at a time.

    It locks every table until the caller's transaction ends.
    """

    def alter(table: str, change: str, *names: str) -> None:
        connection.execute(SQL("alter table {} " + change).format(*map(Identifier, (table, *names))))

    connection.execute("set local lock_timeout = '60s'; set constraints all immediate")
    foreign_keys = connection.execute(_FOREIGN_KEYS).fetchall()
    for table, name, _ in foreign_keys:
        alter(table, "drop constraint {}", name)
    for table in tables:
        alter(table, "no force row level security, disable trigger user")
    yield
    # Before row security is back, since the check would not see the rows.
    for table, name, definition in foreign_keys:
        alter(table, "add constraint {} " + definition, name)
    for table, found in tables.items():
        alter(table, "enable trigger user" + ", force row level security" * found.forced)


def _rewrap(target: Target) -> None:
    """So that a master key which has been retired is needed for this command only."""
    keyring = target.keyring
    stale = "select tenant_id, id, master_key_id, wrapped from data_keys where master_key_id <> %s"
    for row in target.connection.execute(stale, keyring.master_key_ids[:1]).fetchall():
        with suppress(Altered):
            target.connection.execute(
                "update data_keys set master_key_id = %s, wrapped = %s where tenant_id = %s and id = %s",
                [*keyring.wrap(keyring.unwrap(*row)), row.tenant_id, row.id],
            )


def _mark_all(target: Target, manifest: Manifest, occasion: Occasion, done: Restored) -> None:
    for slug, tenant_id in manifest.tenants.items():
        outside = occasion.outside(tenant_id)
        with target.within(tenant_id) as tx:
            done.add(slug, aftermath.mark(tx, occasion, outside, manifest))
    for slug, tenant_id in manifest.tenants.items():
        occasion.objects.note_epoch(tenant_id, done.tenants[slug].stream_epoch)
