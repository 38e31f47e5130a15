from datetime import datetime

from sqlalchemy import delete, select

from app.db.sql import Sql, mine
from app.db.tx import Tx, from_row
from app.outbox.model import Backlog, Demand, Subscription
from app.outbox.tables import outbox_feeds as feeds
from app.outbox.tables import outbox_streams as streams
from app.outbox.tables import outbox_subscriptions as subscriptions

_ALL = Sql(select(subscriptions).where(mine(subscriptions)))
_OPEN = Sql(select(subscriptions).where(mine(subscriptions, "destination"), mine(feeds), ~feeds.c.held))
_REMOVE = [Sql(delete(table).where(mine(table, "destination"))) for table in (streams, subscriptions)]
_EARLIEST = "select destination, tenant_id, due_at from outbox_streams where due_at is not null"
_IN_ORDER = "order by destination, tenant_id, due_at limit 1"
# One index probe per destination that has anything to send. An idle one costs nothing.
_DEMAND = Sql(f"""
    with recursive pending as (
        ({_EARLIEST} {_IN_ORDER})
        union all
        select next.* from pending, lateral ({_EARLIEST} and destination > pending.destination {_IN_ORDER}) next
    )
    select tenant_id, destination, outage_count,
           (select count(*) from (select from outbox_streams stream
                                   where (stream.destination, stream.tenant_id)
                                         = (pending.destination, pending.tenant_id) and stream.due_at <= :now
                                   limit :most) due) as streams
      from pending join outbox_subscriptions using (tenant_id, destination) join outbox_feeds using (tenant_id)
     where due_at <= :now and not paused and not held and (resting_until is null or resting_until <= :now)
     order by random()
""")
_BACKLOG = Sql("""
    select (select count(*) from outbox_streams
             where destination = :destination and tenant_id = :tenant and due_at is not null) as waiting,
           (select count(*) from outbox_streams
             where tenant_id = :tenant and destination = :destination and attempt_count > 0
               and parked_at is not null) as parked
""")
_NOTE_OUTAGE = Sql(
    """
    update outbox_subscriptions set outage_count = outage_count + 1, resting_until = greatest(resting_until, :until)
     where tenant_id = :tenant and destination = :destination
    """
)
_NOTE_SERVICE = Sql(
    """
    update outbox_subscriptions set outage_count = 0, resting_until = null
     where tenant_id = :tenant and destination = :destination and outage_count > 0
    """
)


def add(tx: Tx, destination: str, *, paused: bool) -> None:
    tx.insert(subscriptions, {"destination": destination, "paused": paused})


def remove(tx: Tx, destination: str) -> None:
    for statement in _REMOVE:
        tx.stage(statement, destination=destination)


def set_paused(tx: Tx, destination: str, *, paused: bool) -> None:
    tx.update(subscriptions, destination=destination, paused=paused)


def of_tenant(tx: Tx) -> dict[str, Subscription]:
    return {row.destination: from_row(Subscription, row) for row in tx.rows(_ALL)}


def unless_held(tx: Tx, destination: str) -> Subscription | None:
    row = tx.first(_OPEN, destination=destination)
    return from_row(Subscription, row) if row else None


def demand(tx: Tx, most: int) -> list[Demand]:
    return [from_row(Demand, row) for row in tx.rows(_DEMAND, now=tx.now, most=most)]


def backlog(tx: Tx, destination: str) -> Backlog:
    return from_row(Backlog, tx.first(_BACKLOG, destination=destination))


def note_outage(tx: Tx, destination: str, until: datetime) -> None:
    tx.stage(_NOTE_OUTAGE, destination=destination, until=until)


def note_service(tx: Tx, destination: str) -> None:
    tx.stage(_NOTE_SERVICE, destination=destination)
