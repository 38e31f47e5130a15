from uuid import UUID

from sqlalchemy import func, select

from app.db.sql import Sql, mine
from app.db.tx import Later, Tx, Values
from app.outbox.tables import outbox_events, outbox_feeds

_LAST_SEQUENCE = Sql(
    select(func.coalesce(func.max(outbox_events.c.document_event_sequence), 0).label("last")).where(
        mine(outbox_events, "document_id")
    )
)


def ask_last_sequence(tx: Tx, document_id: UUID) -> Later[int]:
    return tx.ask(_LAST_SEQUENCE, document_id=document_id).map(lambda rows: int(rows[0].last))


def append(tx: Tx, row: Values) -> None:
    tx.append(outbox_events, row)


def open_feed(tx: Tx) -> None:
    tx.insert(outbox_feeds, {"last_position": 0})
