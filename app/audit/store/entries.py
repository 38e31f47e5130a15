from dataclasses import fields
from datetime import datetime
from uuid import UUID

from sqlalchemy import Integer, func, select

from app.audit.model import Entry, Head, Subject
from app.audit.tables import audit_events as events
from app.db import backlog
from app.db.sql import Sql, mine, param
from app.db.tx import Later, Tx

_COLUMNS = [column.name for column in fields(Entry)]
_NEWEST_FIRST = select(events).where(mine(events, "subject_id", "subject_type")).order_by(events.c.chain_no.desc())
_HEAD = Sql(_NEWEST_FIRST.with_only_columns(events.c.chain_no, events.c.event_hash).limit(1))
_recent = _NEWEST_FIRST.limit(param("depth", Integer)).subquery()
_COUNT_RECENT = Sql(
    select(func.count().label("found")).where(
        _recent.c.action == param("action"), _recent.c.occurred_at > param("since")
    )
)
_WAITING_TENANTS = backlog.waiting_tenants("audit_events", "sequence_no")
_LEDGER = "hashtextextended('ledger:' || cast(:tenant as text), 0)"
_TRY_LOCK = Sql(f"select pg_try_advisory_xact_lock({_LEDGER}) as taken")
_LOCK = Sql(f"select true as taken from pg_advisory_xact_lock({_LEDGER})", locks=True)
_LAST_POSITION = Sql(select(func.coalesce(func.max(events.c.sequence_no), 0).label("last")).where(mine(events)))
_PLACE = Sql(f"with {backlog.placing('audit_events', 'sequence_no')} select count(*) as placed from placed")


def ask_head(tx: Tx, subject: Subject) -> Later[Head]:
    found = tx.ask_first(_HEAD, subject_id=subject.id, subject_type=subject.type)
    return found.map(lambda row: Head(row.chain_no, row.event_hash) if row else Head())


def count_recent(tx: Tx, subject: Subject, action: str, since: datetime, depth: int) -> int:
    """How many of the chain's last `depth` entries are of one action and later than `since`."""
    rows = tx.rows(
        _COUNT_RECENT, subject_id=subject.id, subject_type=subject.type, action=action, since=since, depth=depth
    )
    return int(rows[0].found)


def append(tx: Tx, entry: Entry, event_hash: bytes) -> None:
    tx.append(events, {name: getattr(entry, name) for name in _COLUMNS} | {"event_hash": event_hash})


def waiting_tenants(tx: Tx) -> list[UUID]:
    return [row.tenant_id for row in tx.rows(_WAITING_TENANTS)]


def ask_lock(tx: Tx, *, wait: bool) -> Later[bool]:
    """The one lock for a tenant's positions, tree, checkpoint and signing keys. Ask for them after it."""
    return tx.ask(_LOCK if wait else _TRY_LOCK).map(lambda rows: bool(rows[0].taken))


def ask_last_position(tx: Tx) -> Later[int]:
    return tx.ask(_LAST_POSITION).map(lambda rows: int(rows[0].last))


def place(tx: Tx, after: int, batch: int) -> int:
    return int(tx.rows(_PLACE, after=after, batch=batch)[0].placed)
