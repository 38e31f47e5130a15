"""Restoring one tenant, where it is absent or over its own rows, while the others go on working."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from uuid import UUID

from psycopg.sql import SQL, Identifier

from app.db.keyring import Altered, CannotDecrypt, MasterKeyMissing
from app.db.migrate import current_revision, known_revisions, schema_held
from app.db.tx import Tx
from app.kernel.canonical import Json, sha256
from app.operations.recovery import aftermath, catalogue, loading, staging
from app.operations.recovery.aftermath import Occasion
from app.operations.recovery.catalogue import Table
from app.operations.recovery.container import Backup
from app.operations.recovery.errors import RecoveryFailed
from app.operations.recovery.loading import Restored, Target
from app.operations.recovery.objects import Keys
from app.operations.recovery.staging import Difference

# Erases documents, given the facts of each one's entry, and tells which objects that leaves without a key.
Erase = Callable[[Tx, dict[UUID, Json]], list[str]]

# The lock that `pin_tenant` shares.
_ALONE = "select pg_advisory_xact_lock(1096045650, uuid_hash(%s))"
_NEWER_ENTRIES = """
    select count(*), max(arrival_no) from audit_events here
     where tenant_id = %s and not exists (select from staged_audit_events kept where kept.id = here.id)
"""
_ERASED_SINCE = """
    select here.id, here.erased_at, item.erasure_id, item.policy_id,
           exists (select from staged_workflow_instances run
                    where run.document_id = here.id and run.completed_at is null) as in_review
      from documents here join staged_documents kept using (tenant_id, id)
      left join erasure_items item on (item.tenant_id, item.document_id) = (here.tenant_id, here.id)
                                  and item.erased_at is not null
     where here.erased_at is not null and kept.erased_at is null
"""
# Suspending, closing and moving are the platform's decisions, which no tenant's restore takes back.
_KEEP_STANDING = """
    update staged_tenants kept set (status, home_region, quotas, configuration_stamp)
         = (here.status, here.home_region, here.quotas, here.configuration_stamp)
      from tenants here where here.id = kept.id
"""
# A person who is known here keeps their id, and stays disabled or enabled.
_ADD_PRINCIPALS = """
    insert into principals select * from staged_principals where id in (select principal_id from staged_memberships)
    order by issuer, subject on conflict (issuer, subject) do nothing
"""
_MATCH_PRINCIPALS = """
    update staged_memberships set principal_id = here.id
      from staged_principals kept join principals here using (issuer, subject)
     where kept.id = principal_id and here.id <> kept.id
"""


@dataclass(frozen=True, slots=True)
class Preview:
    differences: dict[str, Difference]
    erased_since: int
    # Stands until the tenant's ledger gets another entry.
    code: str


def restore(
    target: Target, backup: Backup, slug: str, occasion: Occasion, erase: Erase, confirmation: str | None = None
) -> Restored | Preview:
    """Over a tenant that has rows, it changes nothing without the code of a preview."""
    connection = target.connection
    tenant_id = _refuse_what_cannot_work(target, backup, slug)
    with schema_held(connection), ExitStack() as stack:
        restoring = _Restoring(target, backup, slug, tenant_id)
        with connection.transaction():
            done = Restored(rows=restoring.stage())
            code = restoring.code()
            if code and confirmation is None:
                return restoring.preview(code)
            restoring.require_confirmed(confirmation)
            wanted = stack.enter_context(closing(restoring.objects_of_backup()))
            done.files = occasion.objects.fill(backup, wanted)
            outside = occasion.outside(tenant_id)

            connection.execute(_ALONE, [tenant_id])
            restoring.require_confirmed(confirmation)
            unneeded = stack.enter_context(closing(restoring.objects_here()))
            # No row here names these, so a job may have deleted one again before the lock stopped it.
            returning = (key for key in wanted if key not in unneeded and key not in backup.manifest.missing_files)
            if code and not all(map(occasion.objects.has, returning)):
                raise RecoveryFailed("A worker removed a file that had just been put back. Run the command again.")
            with target.within(tenant_id) as tx:
                replaced = aftermath.feed(tx)
            erased = restoring.erased_since(done.warnings)
            restoring.swap()
            with target.within(tenant_id) as tx:
                done.add(slug, aftermath.mark(tx, occasion, outside, backup.manifest, replaced))
                tx.flush()
                void = erase(tx, {each: facts | {"restoreId": str(occasion.id)} for each, facts in erased.items()})
            occasion.objects.note_epoch(tenant_id, done.tenants[slug].stream_epoch)
        try:
            for key in (*void, *(each for each in unneeded if each not in wanted)):
                occasion.objects.delete(key)
        except RecoveryFailed:
            done.warnings.append(f"{slug}: storage failed, and keeps files whose rows and keys are gone.")
        # After the commit, so that the tenant does not wait for it.
        restoring.analyze()
    return done


def _refuse_what_cannot_work(target: Target, backup: Backup, slug: str) -> UUID:
    manifest, head = backup.manifest, known_revisions()[-1]
    if slug not in manifest.tenants:
        raise RecoveryFailed(f"The backup has no tenant {slug}. `attestary recovery check` lists those that it has.")
    loading.require_known(manifest)
    loading.require_owner(target.connection)
    if current_revision(target.connection) != head:
        raise RecoveryFailed(f"The database is not at revision {head}. Migrate it, or restore with its own release.")
    if manifest.revision != head:
        raise RecoveryFailed(
            f"The backup is of revision {manifest.revision}, and the database is at {head}. Restore all of it into a "
            "spare database, which migrates it, and take the tenant from a backup of that."
        )
    return manifest.tenants[slug]


class _Restoring:
    def __init__(self, target: Target, backup: Backup, slug: str, tenant_id: UUID) -> None:
        self._target, self._backup, self._slug, self._tenant_id = target, backup, slug, tenant_id
        self._connection = target.connection
        self._all = catalogue.tables(target.connection)
        self._tables: list[Table] = [table for table in self._all.values() if table.of_tenants]
        loading.require_same_tables(backup.manifest, self._all)

    def stage(self) -> int:
        self._connection.execute(
            """select set_config('attestary.tenant', %s, true) as id, set_config('attestary.slug', %s, true) as slug,
                      set_config('lock_timeout', '60s', true)""",
            [str(self._tenant_id), self._slug],
        )
        namesake = "select from tenants where slug = %s and id <> %s"
        if self._connection.execute(namesake, [self._slug, self._tenant_id]).rowcount:
            raise RecoveryFailed(f"Another tenant is called {self._slug} here. Restore into another deployment.")
        rows = staging.stage(self._connection, self._backup, self._all, self._tenant_id)
        self._reconcile()
        return rows

    def code(self) -> str | None:
        """None where the tenant is absent."""
        if not self._connection.execute("select from tenants where id = %s", [self._tenant_id]).rowcount:
            return None
        newer = tuple(self._connection.execute(_NEWER_ENTRIES, [self._tenant_id]).fetchall()[0])
        return sha256(f"{self._backup.manifest.id} {self._tenant_id} {newer}".encode())[:6].hex()

    def require_confirmed(self, confirmation: str | None) -> None:
        if self.code() not in (None, confirmation):
            raise RecoveryFailed(
                "That is not the code of this restore, or the tenant has changed since the preview. "
                "Suspend the tenant, and preview again without --confirm."
            )

    def preview(self, code: str) -> Preview:
        found = staging.differences(self._connection, self._tables, self._tenant_id)
        return Preview(found, len(self.erased_since([])), code)

    def objects_here(self) -> Keys:
        return Keys(catalogue.object_keys(self._connection, self._tables, self._tenant_id))

    def objects_of_backup(self) -> Keys:
        """Without the files of what has been erased since, which must not come back even for a moment."""
        query = "select object_key from staged_attachments where document_id = any (%s)"
        erased = {row.object_key for row in self._connection.execute(query, [list(self.erased_since([]))])}
        copies = [replace(table, name=staging.staged(table.name)) for table in self._tables]
        return Keys(key for key in catalogue.object_keys(self._connection, copies, None) if key not in erased)

    def erased_since(self, warnings: list[str]) -> dict[UUID, Json]:
        rows = self._connection.execute(_ERASED_SINCE).fetchall()
        warnings += (
            f"{self._slug}: document {row.id} had been erased, but is in review in the backup. End that, and erase it."
            for row in rows
            if row.in_review
        )
        return {
            row.id: {
                "erasureId": row.erasure_id and str(row.erasure_id),
                "policyId": row.policy_id and str(row.policy_id),
                "firstErasedAt": row.erased_at.isoformat(),
            }
            for row in rows
            if not row.in_review
        }

    def swap(self) -> None:
        self._connection.execute(_ADD_PRINCIPALS)
        self._reconcile()
        self._connection.execute("set local attestary.restoring = 'on'")
        staging.swap(self._connection, self._tables, self._tenant_id)
        loading.advance_sequences(self._connection)

    def analyze(self) -> None:
        """Statements are planned from statistics, which know nothing of the rows that came back."""
        self._connection.execute(SQL("analyze {}").format(catalogue.listed(self._all)))

    def _reconcile(self) -> None:
        """Bring into the staged rows what a restore must not take back."""
        self._connection.execute(_KEEP_STANDING)
        self._connection.execute(_MATCH_PRINCIPALS)
        self._merge_keys()

    def _merge_keys(self) -> None:
        """Newer data keys stay, so a rotation is not undone. A key that is still here needs no retired master key."""
        keyring, query = self._target.keyring, SQL("select * from {} where tenant_id = %s")
        here, kept = (
            {row.id: row for row in self._connection.execute(query.format(Identifier(name)), [self._tenant_id])}
            for name in ("data_keys", "staged_data_keys")
        )
        self._connection.execute("delete from staged_data_keys")
        for key_id, row in (here | kept).items():
            errors: list[CannotDecrypt] = []
            for copy in filter(None, (here.get(key_id), kept.get(key_id))):
                try:
                    wrapping = keyring.wrap(keyring.unwrap(self._tenant_id, key_id, copy.master_key_id, copy.wrapped))
                    break
                except (Altered, MasterKeyMissing) as error:
                    errors.append(error)
            else:
                if isinstance(errors[-1], MasterKeyMissing):
                    raise RecoveryFailed(f"{errors[-1]} List it after the current one for this command.")
                if key_id in kept:
                    raise RecoveryFailed(f"{errors[-1]} It was so when the backup was taken. Use an earlier one.")
                # It is damaged, and seals nothing in the backup.
                continue
            values = row._replace(master_key_id=wrapping[0], wrapped=wrapping[1])
            insert = SQL("insert into staged_data_keys values ({})").format(SQL(", ").join([SQL("%s")] * len(values)))
            self._connection.execute(insert, values)
