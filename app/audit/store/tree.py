"""The tree's tiles, its checkpoint and the signing keys."""

from collections.abc import Collection, Iterable
from dataclasses import asdict
from uuid import UUID

from sqlalchemy import BigInteger, Integer, select

from app.audit.model import Sealed, StoredKey
from app.audit.tables import audit_events as events
from app.audit.tables import ledger_checkpoints as checkpoints
from app.audit.tables import ledger_keys as keys
from app.audit.tables import ledger_tiles as tiles
from app.audit.tiles import TileId
from app.db.sql import Sql, mine, param
from app.db.tx import Later, Tx, from_row

# A subquery and not a join: each tile is then an index lookup, however stale the statistics.
_TILES = Sql("""
    select wanted.level, wanted.tile_no,
           (select hashes from ledger_tiles t
             where t.tenant_id = :tenant and t.level = wanted.level and t.tile_no = wanted.tile_no) as hashes
      from unnest(cast(:levels as smallint[]), cast(:numbers as bigint[])) wanted (level, tile_no)
""")
_LEAVES = Sql(
    select(events.c.sequence_no, events.c.event_hash)
    .where(mine(events), events.c.sequence_no > param("after", BigInteger))
    .order_by(events.c.sequence_no)
    .limit(param("limit", Integer))
)
_CHECKPOINT = Sql(select(checkpoints).where(mine(checkpoints)))
_KEYS = Sql(select(keys).where(mine(keys)).order_by(keys.c.key_no.desc()))
_UNEXPORTED = Sql("""
    select t.id from tenants t left join ledger_checkpoints c on c.tenant_id = t.id
     where c.note is null or c.note is distinct from c.exported_note
        or exists (select from audit_events e where e.tenant_id = t.id and e.sequence_no = c.tree_size + 1)
     order by t.id
""")


def tiles_of(tx: Tx, wanted: Collection[TileId]) -> dict[TileId, bytes]:
    rows = tx.rows(_TILES, levels=[tile.level for tile in wanted], numbers=[tile.number for tile in wanted])
    return {TileId(row.level, row.tile_no): row.hashes for row in rows if row.hashes}


def save_tiles(tx: Tx, changed: Iterable[tuple[TileId, bytes]]) -> None:
    tx.upsert(tiles, *({"level": tile.level, "tile_no": tile.number, "hashes": hashes} for tile, hashes in changed))


def ask_entry_hashes(tx: Tx, after: int, limit: int) -> Later[list[tuple[int, bytes]]]:
    """Each with its position, in order."""
    return tx.ask(_LEAVES, after=after, limit=limit)


def ask_checkpoint(tx: Tx) -> Later[Sealed | None]:
    return tx.ask_first(_CHECKPOINT).map(
        lambda row: row and Sealed(row.tree_size, row.root_hash, row.note, row.signed_at)
    )


def save_checkpoint(tx: Tx, sealed: Sealed) -> None:
    values = {"tree_size": sealed.size, "root_hash": sealed.root, "note": sealed.note, "signed_at": sealed.signed_at}
    tx.upsert(checkpoints, values)


def unexported_tenants(tx: Tx) -> list[UUID]:
    return [row.id for row in tx.rows(_UNEXPORTED)]


def mark_exported(tx: Tx, note: str) -> None:
    tx.update(checkpoints, exported_note=note)


def ask_keys(tx: Tx) -> Later[list[StoredKey]]:
    """The newest first."""
    return tx.ask(_KEYS).map(lambda rows: [from_row(StoredKey, row) for row in rows])


def add_key(tx: Tx, key: StoredKey) -> None:
    tx.insert(keys, asdict(key))


def retire_key(tx: Tx, key_no: int) -> None:
    tx.update(keys, key_no=key_no, sealed_seed=None)
