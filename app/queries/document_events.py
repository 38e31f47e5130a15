"""One document's published events by their sequence, with which a consumer fills a gap."""

from uuid import UUID

from sqlalchemy import BigInteger, Integer, select

from app.db.sql import Sql, mine, param
from app.db.tx import Tx
from app.execution.service import sight
from app.kernel.actor import Actor, Role
from app.outbox.model import Page
from app.outbox.tables import outbox_events as events
from app.outbox.tables import outbox_feeds as feeds

_ANY = Sql(select(events.c.id).where(mine(events, "document_id")).limit(1))
_EPOCH = Sql(select(feeds.c.stream_epoch).where(mine(feeds)))
_PAGE = Sql(
    select(events.c.position, events.c.document_event_sequence, events.c.payload)
    .where(mine(events, "document_id"), events.c.document_event_sequence > param("after", BigInteger))
    # An event without a position is not published yet, and a held feed must hold it back here too.
    .where(events.c.position.is_not(None))
    .order_by(events.c.document_event_sequence)
    .limit(param("limit", Integer))
)


def after_sequence(tx: Tx, actor: Actor, document_id: UUID, after: int, limit: int) -> Page:
    feed, rows = tx.ask(_EPOCH), tx.ask(_PAGE, document_id=document_id, after=after, limit=limit)
    # Whoever reads the feed has been told of this document already, even if it is restricted.
    if not (actor.holds(Role.INTEGRATION) and tx.first(_ANY, document_id=document_id)):
        sight.read_document(tx, actor, document_id, "EVENTS")
    actor.require(Role.INTEGRATION)
    epoch = feed.get()[0].stream_epoch
    items = [{**row.payload, "streamEpoch": epoch, "position": row.position} for row in rows.get()]
    return Page(items, rows.get()[-1].document_event_sequence if items else after, epoch)
