"""Taking a backup while the service runs, as a member of attestary_operator."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import IO
from uuid import UUID

from psycopg.sql import SQL, Identifier, Literal

from app.db.migrate import schema_held
from app.kernel.ids import new_id
from app.operations.recovery import catalogue, container
from app.operations.recovery.catalogue import Connection, Table
from app.operations.recovery.errors import RecoveryFailed
from app.operations.recovery.model import Dumped, Manifest
from app.operations.recovery.objects import Keys, Objects

_MOST_SNAPSHOTS = 20


def take(connection: Connection, objects: Objects, target: IO[bytes], key: bytes, slug: str | None = None) -> Manifest:
    """The rows are those of one snapshot, and the backup has every object that they name."""
    with schema_held(connection), closing(Keys()) as copied:
        taking = _Taking(connection, objects, copied, slug)
        with closing(taking.frames()) as frames:
            container.write(target, key, frames)
    assert taking.manifest
    return taking.manifest


class _Taking:
    def __init__(self, connection: Connection, objects: Objects, copied: Keys, slug: str | None) -> None:
        self.manifest: Manifest | None = None
        self._connection, self._objects, self._copied = connection, objects, copied
        self._tables = catalogue.tables(connection)
        if hidden := [name for name, table in self._tables.items() if not table.seen_by_operators]:
            raise RecoveryFailed(f"Row security hides rows of {hidden[0]} from attestary_operator, so they'd be lost.")
        self._tenant_id: UUID | None = None
        if slug is not None:
            if (tenant_id := self._tenants().get(slug)) is None:
                raise RecoveryFailed(f"There is no tenant {slug}.")
            self._tenant_id = tenant_id

    def frames(self) -> Generator[bytes, None, None]:
        # Objects never change, so nearly all are copied before the snapshot, which holds back vacuum while it lasts.
        with closing(self._named()) as named:
            missing = yield from self._copy(named)
        for _ in range(_MOST_SNAPSHOTS):
            with self._connection.transaction():
                self._connection.execute("set transaction isolation level repeatable read, read only")
                with closing(self._named()) as named:
                    missed_before, missing = missing, (yield from self._copy(named))
                    files = len(named) - len(missing)
                # An object is deleted after its row. One that is still named after it was missed is truly lost, and
                # any other may have been removed since this snapshot, which then cannot be made whole.
                if missing <= missed_before:
                    yield from self._rows(files, missing)
                    return
        raise RecoveryFailed("Files are being removed faster than they can be copied. Try again when that has ended.")

    def _named(self) -> Keys:
        return Keys(catalogue.object_keys(self._connection, self._tables.values(), self._tenant_id))

    def _copy(self, named: Keys) -> Generator[bytes, None, set[str]]:
        missing = set()
        for key in (each for each in named if each not in self._copied):
            if (pieces := self._objects.read(key)) is None:
                missing.add(key)
            else:
                yield from container.of_object(key, pieces)
                self._copied.add(key)
        return missing

    def _rows(self, files: int, missing: set[str]) -> Iterator[bytes]:
        dumped = {}
        for name, table in self._tables.items():
            dumped[name] = Dumped(columns=table.columns, rows=0)
            yield from container.of_table(name, self._lines(table, dumped[name]))
        now, revision = self._connection.execute("select now(), version_num from alembic_version").fetchall()[0]
        masters = SQL("select distinct master_key_id from data_keys where {} order by 1")
        keys = self._tables.get("data_keys")
        in_use = self._connection.execute(masters.format(keys.within(self._tenant_id))).fetchall() if keys else []
        self.manifest = Manifest(
            id=new_id(),
            taken_at=now,
            revision=revision,
            whole=self._tenant_id is None,
            tenants={slug: each for slug, each in self._tenants().items() if self._tenant_id in (None, each)},
            master_key_ids=[row.master_key_id for row in in_use],
            tables=dumped,
            files=files,
            missing_files=sorted(missing),
        )
        yield container.of_manifest(self.manifest)

    def _lines(self, table: Table, dumped: Dumped) -> Iterator[bytes]:
        chosen = table.within(self._tenant_id if table.of_tenants else None)
        if table.name == "principals" and self._tenant_id:
            members = SQL("id in (select principal_id from memberships where tenant_id = {})")
            chosen = members.format(Literal(self._tenant_id))
        query = SQL("copy (select {} from {} where {}) to stdout")
        with self._connection.cursor() as cursor:
            with cursor.copy(query.format(catalogue.listed(table.columns), Identifier(table.name), chosen)) as copy:
                yield from map(bytes, copy)
            dumped.rows = cursor.rowcount

    def _tenants(self) -> dict[str, UUID]:
        return {row.slug: row.id for row in self._connection.execute("select slug, id from tenants order by slug")}
