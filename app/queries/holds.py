"""The documents that are on hold, oldest first."""

from uuid import UUID

from sqlalchemy import Integer, Uuid, select

from app.authz.model import Sight
from app.db.sql import Sql, mine, param
from app.db.tx import Tx
from app.intake.rules.search import Summary
from app.intake.service import access
from app.intake.tables import documents
from app.kernel.actor import Actor
from app.queries.scan import scan
from app.queries.search import Hit
from app.queries.visible import VISIBLE, reader

_PAGE = Sql(
    select(documents.c.id)
    .where(mine(documents), documents.c.on_hold, documents.c.id > param("after", Uuid), VISIBLE)
    .order_by(documents.c.id)
    .limit(param("limit", Integer))
)


def on_hold(tx: Tx, actor: Actor, after: UUID | None, limit: int) -> tuple[list[Hit], UUID | None]:
    who = {**reader(tx, actor), "delegators": []}

    def judge(ids: list[UUID]) -> list[Hit | None]:
        loaded, summaries = access.ask_documents(tx, ids), access.ask_summaries(tx, ids)
        hits = (Hit(loaded.get()[key], summaries.get().get(key, Summary())) for key in ids)
        return [hit if access.sight(actor, hit.document) is Sight.FULL else None for hit in hits]

    found, last = scan(
        lambda start, size: tx.rows(_PAGE, after=start or UUID(int=0), limit=size, **who),
        lambda rows: judge([row.id for row in rows]),
        lambda row: row.id,
        after,
        limit,
    )
    for hit in found:
        access.note_read(tx, hit.document, "HOLDS")
    return found, last
