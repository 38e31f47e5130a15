"""Drafts whose last submission could not be routed, oldest document first."""

from uuid import UUID

from sqlalchemy import Integer, Uuid, select

from app.db.sql import Sql, mine, param
from app.db.tx import Tx
from app.intake.model import Document, Draft
from app.intake.service import access
from app.intake.tables import document_drafts as drafts
from app.intake.tables import documents
from app.kernel.actor import Actor
from app.queries.visible import VISIBLE, reader

_PAGE = Sql(
    select(drafts.c.document_id)
    .join_from(drafts, documents)
    .where(mine(drafts), drafts.c.refusal_code.is_not(None), drafts.c.document_id > param("after", Uuid), VISIBLE)
    .where(documents.c.state != "CANCELLED")
    .order_by(drafts.c.document_id)
    .limit(param("limit", Integer))
)


def unroutable(tx: Tx, actor: Actor, after: UUID | None, limit: int) -> list[tuple[Document, Draft]]:
    # A delegation lends no say in a draft. A candidate that `sight` drops would end the list before its time.
    who = {**reader(tx, actor), "delegators": []}
    ids = [row.document_id for row in tx.rows(_PAGE, after=after or UUID(int=0), limit=limit, **who)]
    found = access.ask_documents(tx, ids)
    their_drafts = access.drafts_of(tx, ids)
    seen = [document for document in found.get().values() if access.sight(actor, document)]
    for document in seen:
        access.note_read(tx, document, "UNROUTABLE")
    return [(document, their_drafts[document.id]) for document in seen]
