from uuid import UUID

from sqlalchemy import BigInteger, Integer, select

from app.db import backlog
from app.db.sql import Sql, mine, param
from app.db.tx import Later, Row, Tx
from app.outbox.tables import outbox_events as events
from app.outbox.tables import outbox_feeds as feeds

_WAITING_TENANTS = backlog.waiting_tenants("outbox_events", "position")
_TRY_LOCK = Sql(
    select(feeds.c.last_position).where(mine(feeds), ~feeds.c.held).with_for_update(key_share=True, skip_locked=True)
)
_LOCK = Sql(select(feeds.c.last_position).where(mine(feeds)).with_for_update(key_share=True), locks=True)
_placing = backlog.placing(
    "outbox_events", "position", also=", sequenced_at = :now", returning="document_id, document_event_sequence"
)
_PLACE = Sql(
    f"""
    with {_placing},
    streams as (
        insert into outbox_streams as stream (tenant_id, destination, document_id, sent_sequence, last_sequence, due_at)
        -- A destination that is added in the middle of a document's life gets its events from there on.
        select :tenant, destination, document_id, min(document_event_sequence) - 1, max(document_event_sequence), :now
          from placed, unnest(
                   cast(:destinations as text[])
                   || array(select destination from outbox_subscriptions where tenant_id = :tenant)
               ) destination
         group by destination, document_id
         -- The order in which a relay locks them, or the two would deadlock.
         order by destination, document_id
        on conflict (tenant_id, destination, document_id) do update
           set last_sequence = excluded.last_sequence,
               -- A lease, a backoff and a parking all outlast new events.
               due_at = case when stream.parked_at is null then coalesce(stream.due_at, excluded.due_at) end
    )
    update outbox_feeds set last_position = last_position + (select count(*) from placed)
     where tenant_id = :tenant
    returning last_position
    """
)
_FEED = Sql(select(feeds).where(mine(feeds)))
_PAGE = Sql(
    select(events.c.position, events.c.payload)
    .where(mine(events), events.c.position > param("after", BigInteger))
    .order_by(events.c.position)
    .limit(param("limit", Integer))
)


def waiting_tenants(tx: Tx) -> list[UUID]:
    return [row.tenant_id for row in tx.rows(_WAITING_TENANTS)]


def try_lock(tx: Tx) -> int | None:
    """The feed's last position, or None if it is held or another sequencer has it."""
    row = tx.first(_TRY_LOCK)
    return int(row.last_position) if row else None


def lock(tx: Tx) -> int:
    """Wait for the tenant's sequencer and keep it out. Gives the feed's last position."""
    return int(tx.rows(_LOCK)[0].last_position)


def place(tx: Tx, after: int, batch: int, destinations: list[str]) -> int:
    """Gives the new last position."""
    return int(tx.rows(_PLACE, after=after, batch=batch, destinations=destinations, now=tx.now)[0].last_position)


def ask_feed(tx: Tx) -> Later[Row]:
    return tx.ask(_FEED).map(lambda rows: rows[0])


def ask_page(tx: Tx, after: int, limit: int) -> Later[list[Row]]:
    return tx.ask(_PAGE, after=after, limit=limit)
