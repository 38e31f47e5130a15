from collections.abc import Iterable
from dataclasses import fields
from uuid import UUID

from sqlalchemy import ARRAY, Integer, Uuid, any_, delete, select

from app.db.sql import Sql, mine, param
from app.db.tx import Tx, from_row
from app.records.exports.model import Export
from app.records.exports.tables import export_documents as links
from app.records.exports.tables import exports

_FIND = Sql(select(exports).where(mine(exports, "id")))
_OF_MEMBER = Sql(
    select(exports)
    .where(mine(exports, "requested_by_membership_id"), exports.c.id < param("before", Uuid))
    .order_by(exports.c.id.desc())
    .limit(param("limit", Integer))
)
_linked = select(links.c.export_id).where(mine(links), links.c.document_id == any_(param("ids", ARRAY(Uuid))))
_HOLDING = Sql(select(exports).where(mine(exports), exports.c.id.in_(_linked), exports.c.removal.is_(None)))
_LINK = Sql(
    """
    insert into export_documents (tenant_id, export_id, document_id)
    select :tenant, :export_id, unnest(cast(:ids as uuid[])) on conflict do nothing returning document_id
    """
)
_UNLINK = Sql(delete(links).where(mine(links, "export_id")))


def add(tx: Tx, export: Export) -> None:
    tx.insert(exports, {field.name: getattr(export, field.name) for field in fields(Export)})


def save(tx: Tx, export: Export) -> None:
    changing = ("clearances", "erasures", "object_key", "file_key", "totals", "size_bytes", "sha256", "removal")
    tx.update(exports, id=export.id, **{name: getattr(export, name) for name in changing})


def lock(tx: Tx, *, shared: bool = False) -> None:
    """The one lock for a tenant's exports. Changing one takes it whole, and choosing rows for one shares it."""
    tx.lock("exports", shared=shared)


def find(tx: Tx, export_id: UUID) -> Export | None:
    row = tx.first(_FIND, id=export_id)
    return from_row(Export, row) if row else None


def of_member(tx: Tx, membership_id: UUID, before: UUID | None, limit: int) -> list[Export]:
    start = before or UUID(int=2**128 - 1)
    rows = tx.rows(_OF_MEMBER, requested_by_membership_id=membership_id, before=start, limit=limit)
    return [from_row(Export, row) for row in rows]


def holding(tx: Tx, document_ids: Iterable[UUID]) -> list[Export]:
    return [from_row(Export, row) for row in tx.rows(_HOLDING, ids=list(document_ids))]


def link(tx: Tx, export_id: UUID, document_ids: Iterable[UUID]) -> set[UUID]:
    """Gives those that the export did not hold before."""
    return {row.document_id for row in tx.rows(_LINK, export_id=export_id, ids=sorted(document_ids))}


def unlink(tx: Tx, export_id: UUID) -> None:
    tx.stage(_UNLINK, export_id=export_id)
