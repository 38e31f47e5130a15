"""One tenant's rows from a backup, in temporary tables beside the real ones, and the difference between the two."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from uuid import UUID

from psycopg.sql import SQL, Composable, Composed, Identifier

from app.operations.recovery import catalogue, loading
from app.operations.recovery.catalogue import Connection, Table
from app.operations.recovery.container import Backup

_ONLY_HERE = "from {real} here where {own} and not exists (select from {staged} kept where {same_key} and {same_row})"
_ONLY_KEPT = "from {staged} kept where not exists (select from {real} here where {own} and {same_key} and {same_row})"
_COUNTS = """
    select count(*) filter (where kept.{first} is null) as lost,
           count(*) filter (where here.{first} is null) as returned,
           count(*) filter (where here.{first} = kept.{first} and not {same_row}) as reverted
      from (select * from {real} where {own}) here full join {staged} kept on {same_key}
"""


@dataclass(frozen=True, slots=True)
class Difference:
    """Rows that only the database has, that only the backup has, and that both have, unlike."""

    lost: int
    returned: int
    reverted: int


def staged(table: str) -> str:
    return f"staged_{table}"


def stage(connection: Connection, backup: Backup, tables: dict[str, Table], tenant_id: UUID) -> int:
    """Gives the number of the tenant's rows. The principals of all tenants are staged too."""
    rows = 0
    for name, pieces in backup.tables():
        table, copy = tables[name], Identifier(staged(name))
        if table.of_tenants or name == "principals":
            connection.execute(SQL("create temporary table {} (like {}) on commit drop").format(copy, Identifier(name)))
            wanted = _starting(f"{tenant_id}\t".encode(), pieces) if table.of_tenants else pieces
            count = loading.copy_in(connection, staged(name), backup.manifest.tables[name].columns, wanted)
            rows += count * table.of_tenants
            connection.execute(SQL("analyze {}").format(copy))
    return rows


def _starting(prefix: bytes, pieces: Iterable[bytes]) -> Iterator[bytes]:
    for piece in (each for each in pieces if prefix in each):
        yield b"".join(line + b"\n" for line in piece.split(b"\n") if line.startswith(prefix))


def differences(connection: Connection, tables: Iterable[Table], tenant_id: UUID) -> dict[str, Difference]:
    found = {each.name: connection.execute(_about(each, tenant_id, _COUNTS)).fetchall()[0] for each in tables}
    return {name: Difference(*counts) for name, counts in found.items() if any(counts)}


def swap(connection: Connection, tables: Iterable[Table], tenant_id: UUID) -> None:
    """Make the tenant's rows the staged ones, touching only those that differ.

    It is one statement because foreign keys are checked at a statement's end, so the order of tables does not matter.
    """
    # Counting the deleted rows makes the deletion go first, which unique keys need.
    change = f"""
        {{gone}} as (delete {_ONLY_HERE} returning 1),
        {{back}} as (insert into {{real}} ({{columns}}) overriding system value
                     select {{columns}} {_ONLY_KEPT} and (select count(*) from {{gone}}) >= 0)
    """
    # The statistics know nothing of an absent tenant, and a nested loop would pass each new row again for the next.
    connection.execute("set local enable_nestloop = off")
    connection.execute(SQL("with {} select").format(SQL(", ").join(_about(each, tenant_id, change) for each in tables)))
    connection.execute("set local enable_nestloop to default; set constraints all immediate")


def _about(table: Table, tenant_id: UUID, text: str) -> Composed:
    def both(form: str, columns: list[str]) -> Composable:
        return SQL(form).format(catalogue.listed(columns, "here"), catalogue.listed(columns, "kept"))

    return SQL(text).format(
        real=Identifier(table.name),
        staged=Identifier(staged(table.name)),
        gone=Identifier(f"gone_{table.name}"),
        back=Identifier(f"back_{table.name}"),
        first=Identifier(table.columns[0]),
        columns=catalogue.listed(table.columns),
        own=table.within(tenant_id),
        same_key=both("({}) = ({})", table.key),
        same_row=both("(row({})::text = row({})::text)", table.columns),
    )
