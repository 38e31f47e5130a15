"""Erasures, and what became of each of their documents."""

from dataclasses import asdict
from uuid import UUID

from sqlalchemy import Integer, Uuid, case, func, select, update

from app.db import contents
from app.db.sql import Sql, mine, param
from app.db.tx import Tx, from_row
from app.kernel.canonical import Json
from app.kernel.ids import derived_id
from app.records.retention.model import ERASED, Erasure, Item, Obstacle, Tally
from app.records.retention.store.policies import NEWEST
from app.records.retention.tables import erasure_items as items
from app.records.retention.tables import erasures

_LIMIT = param("limit", Integer)
_FIND = Sql(select(erasures).where(mine(erasures, "id")))
_PAGE = Sql(
    select(erasures)
    .where(mine(erasures), erasures.c.id < param("before", Uuid))
    .order_by(erasures.c.id.desc())
    .limit(_LIMIT)
)
_OWN = mine(items, "erasure_id")
_ITEMS = Sql(
    select(items).where(_OWN, items.c.document_id > param("after", Uuid)).order_by(items.c.document_id).limit(_LIMIT)
)
_fate = case((items.c.erased_at.is_not(None), ERASED), else_=items.c.kept_because).label("fate")
_TALLIES = Sql(
    select(items.c.policy_id, _fate, func.count().label("documents"), func.sum(items.c.files).label("files"))
    .where(_OWN)
    .group_by(items.c.policy_id, _fate)
    .order_by(items.c.policy_id)
)
_UNREMOVED = Sql(select(items.c.document_id, items.c.object_keys).where(_OWN, items.c.object_keys.is_not(None)))
_STOP = Sql(
    update(items)
    .where(_OWN, items.c.erased_at.is_(None), items.c.kept_because.is_(None))
    .values(kept_because=Obstacle.STOPPED.value)
)
_DIGEST = Sql(
    """
    select encode(sha256(convert_to(coalesce(string_agg(document_id || chr(10), '' order by document_id), ''), 'utf8')),
                  'hex') as digest
      from erasure_items where tenant_id = :tenant and erasure_id = :erasure_id and erased_at is not null
    """
)
_COUNT_EXPORTS = Sql(
    "update erasures set exports_removed = exports_removed + :more where tenant_id = :tenant and id = :id"
)


def add(tx: Tx, erasure: Erasure, reason: str) -> bytes:
    tx.insert(erasures, asdict(erasure))
    return contents.put(tx, erasure.id, contents.Kind.REASON, None, contents.salted({"body": reason}))


def find(tx: Tx, erasure_id: UUID) -> Erasure | None:
    row = tx.first(_FIND, id=erasure_id)
    return from_row(Erasure, row) if row else None


def before(tx: Tx, erasure_id: UUID | None, limit: int) -> list[Erasure]:
    return [from_row(Erasure, row) for row in tx.rows(_PAGE, before=erasure_id or NEWEST, limit=limit)]


def reason_of(tx: Tx, erasure_id: UUID) -> str:
    return str(contents.ask(tx, [erasure_id]).get()[erasure_id]["body"])


def items_after(tx: Tx, erasure_id: UUID, after: UUID | None, limit: int) -> list[Item]:
    return [
        from_row(Item, row) for row in tx.rows(_ITEMS, erasure_id=erasure_id, after=after or UUID(int=0), limit=limit)
    ]


def tallies(tx: Tx, erasure_id: UUID) -> list[Tally]:
    return [from_row(Tally, row) for row in tx.rows(_TALLIES, erasure_id=erasure_id)]


def save_item(tx: Tx, erasure_id: UUID, item: Item, object_keys: list[str]) -> None:
    tx.update(items, erasure_id=erasure_id, **asdict(item), object_keys=object_keys or None)


def count_exports(tx: Tx, erasure_id: UUID, more: int) -> None:
    tx.stage(_COUNT_EXPORTS, id=erasure_id, more=more)


def unremoved(tx: Tx, erasure_id: UUID) -> dict[UUID, list[str]]:
    return {row.document_id: row.object_keys for row in tx.rows(_UNREMOVED, erasure_id=erasure_id)}


def note_removed(tx: Tx, erasure_id: UUID, document_ids: list[UUID]) -> None:
    for document_id in document_ids:
        tx.update(items, erasure_id=erasure_id, document_id=document_id, object_keys=None)


def keep_the_rest(tx: Tx, erasure_id: UUID) -> None:
    tx.ask(_STOP, erasure_id=erasure_id)


def digest_of_erased(tx: Tx, erasure_id: UUID) -> str:
    return str(tx.rows(_DIGEST, erasure_id=erasure_id)[0].digest)


def add_certificate(tx: Tx, erasure_id: UUID, certificate: Json) -> bytes:
    tx.update(erasures, id=erasure_id, certified_at=tx.now)
    return contents.put(tx, _certificate_id(erasure_id), contents.Kind.CERTIFICATE, None, contents.salted(certificate))


def certificate_of(tx: Tx, erasure_id: UUID) -> bytes | None:
    """As it was hashed."""
    return contents.ask_bodies(tx, [_certificate_id(erasure_id)]).get().get(_certificate_id(erasure_id))


def _certificate_id(erasure_id: UUID) -> UUID:
    return derived_id(erasure_id, "certificate")
