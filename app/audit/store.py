from dataclasses import fields
from datetime import datetime

from sqlalchemy import Integer, func, select

from app.audit.model import Entry, Head, Subject
from app.audit.tables import audit_events as events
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
