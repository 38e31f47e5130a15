from collections.abc import Sequence
from dataclasses import asdict, fields
from datetime import datetime
from uuid import UUID

from sqlalchemy import ARRAY, Integer, Text, Uuid, any_, delete, exists, func, or_, select, tuple_

from app.db.schema import Moment
from app.db.sql import Sql, as_json, insert_rows, mine, param
from app.db.tx import Tx, from_row
from app.notifications.model import NUDGES, Chat, Choices, Kind, Notification, Preferences, State
from app.notifications.tables import notification_preferences as chosen
from app.notifications.tables import notifications

_n = notifications.c
_COLUMNS = tuple(field.name for field in fields(Notification))
_CHOICES = Sql(select(chosen).where(mine(chosen), chosen.c.owner_membership_id == any_(param("ids", ARRAY(Uuid)))))
_ANY_CHAT = Sql(select(exists().where(mine(chosen), chosen.c.chat_format.is_not(None)).label("found")))
# Both wait for a sender that is judging the row, even where they change nothing. Otherwise the sender could drop
# it on what it read before the event, while the event counted on it being sent.
_QUEUE = insert_rows(
    notifications,
    _COLUMNS,
    """on conflict (tenant_id, id) do update
          set state = 'WAITING', created_at = excluded.created_at, due_at = excluded.due_at, attempt_count = 0,
              cause = null, finished_at = null
        where notifications.state = 'DROPPED' returning id""",
)
_QUEUE_ONE_AHEAD = insert_rows(
    notifications,
    _COLUMNS,
    """on conflict (tenant_id, recipient_membership_id, channel, kind) where state = 'WAITING' and document_id is null
       do update set state = 'WAITING' where false returning id""",
)
_COUNT_DUE = Sql(
    select(func.count().label("due")).where(
        mine(notifications), _n.state == "WAITING", _n.due_at <= param("now", Moment)
    )
)
_LOCK = Sql(select(notifications).where(mine(notifications, "id")).with_for_update(key_share=True), locks=True)
_LATER_NUDGE = Sql(
    select(_n.id).where(
        mine(notifications, "document_id", "subject_id", "recipient_membership_id", "channel"),
        _n.kind.in_(sorted(kind.value for kind in NUDGES)),
        _n.event_sequence > param("event_sequence"),
    )
)
_own = mine(notifications, "recipient_membership_id")
_AHEAD = Sql(
    select(notifications)
    .where(_own, _n.state == "WAITING", _n.attempt_count == 0, _n.due_at > param("now", Moment))
    .order_by(_n.id)
    .with_for_update(key_share=True),
    locks=True,
)
_FORGET = Sql(delete(notifications).where(_own, _n.created_at < param("before"), _n.finished_at < param("before")))
_cleared = or_(_n.clearance.is_(None), _n.clearance == any_(param("clearances", ARRAY(Text))))
_OWN = Sql(
    select(notifications)
    .where(_own, or_(_cleared, _n.kind == Kind.ACKNOWLEDGEMENT.value))
    .where(tuple_(_n.created_at, _n.id) < tuple_(param("before_at", Moment), param("before_id", Uuid)))
    .order_by(_n.created_at.desc(), _n.id.desc())
    .limit(param("limit", Integer))
)
_failing = (
    select(notifications)
    .where(mine(notifications), _n.state.in_(["WAITING", "FAILED"]), _n.attempt_count > 0, _cleared)
    .order_by(_n.id)
    .limit(param("limit", Integer))
)
_FAILING = Sql(_failing.where(_n.id > param("after", Uuid)))
_LOCK_FAILED = Sql(
    _failing.where(_n.state == "FAILED", or_(param("id", Uuid).is_(None), _n.id == param("id", Uuid))).with_for_update(
        key_share=True
    ),
    locks=True,
)


def choices(tx: Tx, member_ids: Sequence[UUID]) -> dict[UUID, Choices]:
    return dict.fromkeys(member_ids, Choices(Preferences())) | {
        row.owner_membership_id: Choices(
            Preferences.model_validate(row.preferences),
            row.chat_format and Chat(row.chat_format, row.chat_host, row.chat_resting_until),
        )
        for row in tx.rows(_CHOICES, ids=list(member_ids))
    }


def sealed_chat_url(tx: Tx, member_id: UUID) -> bytes:
    return bytes(tx.rows(_CHOICES, ids=[member_id])[0].sealed_chat_url)


def anyone_has_a_chat(tx: Tx) -> bool:
    return bool(tx.rows(_ANY_CHAT)[0].found)


def save_preferences(tx: Tx, member_id: UUID, preferences: Preferences) -> None:
    tx.upsert(chosen, {"owner_membership_id": member_id, "preferences": preferences.to_json()})


def save_chat(tx: Tx, member_id: UUID, chat: Chat | None, sealed_url: bytes | None) -> None:
    row = {"chat_format": chat and chat.format, "chat_host": chat and chat.host, "sealed_chat_url": sealed_url}
    tx.upsert(chosen, {"owner_membership_id": member_id, "chat_resting_until": None, **row})


def rest_chat(tx: Tx, member_id: UUID, until: datetime) -> None:
    tx.update(chosen, owner_membership_id=member_id, chat_resting_until=until)


def count_due(tx: Tx) -> int:
    return int(tx.rows(_COUNT_DUE, now=tx.now)[0].due)


def queue(tx: Tx, wanted: Sequence[Notification]) -> list[Notification]:
    """Gives those that were not there already. One that was dropped starts afresh."""
    about_documents = {each.id: each for each in wanted if each.document_id}
    # In one order, or two workers with the same members would deadlock.
    ahead = {(each.recipient_membership_id, each.channel, each.kind): each for each in wanted if not each.document_id}
    batches = ((_QUEUE, [*about_documents.values()]), (_QUEUE_ONE_AHEAD, [ahead[key] for key in sorted(ahead)]))
    asked = [tx.ask(statement, rows=as_json(map(asdict, rows))) for statement, rows in batches if rows]
    queued = {row.id for rows in asked for row in rows.get()}
    return [each for _, rows in batches for each in rows if each.id in queued]


def lock(tx: Tx, notification_id: UUID) -> Notification | None:
    row = tx.first(_LOCK, id=notification_id)
    return from_row(Notification, row) if row else None


def has_later_nudge(tx: Tx, nudge: Notification) -> bool:
    return tx.first(_LATER_NUDGE, **asdict(nudge)) is not None


def lock_ahead(tx: Tx, member_id: UUID) -> list[Notification]:
    """Those that wait for a time of the member's choosing. One that is due may be on its way at this moment."""
    return [from_row(Notification, row) for row in tx.rows(_AHEAD, recipient_membership_id=member_id, now=tx.now)]


def delay(tx: Tx, notification_id: UUID, due_at: datetime, attempt_count: int, cause: str | None) -> None:
    changes = {"state": "WAITING", "due_at": due_at, "attempt_count": attempt_count, "cause": cause}
    tx.update(notifications, id=notification_id, finished_at=None, **changes)


def finish(tx: Tx, notification_id: UUID, state: State, attempt_count: int, cause: str | None) -> None:
    changes = {"state": state, "attempt_count": attempt_count, "cause": cause}
    tx.update(notifications, id=notification_id, finished_at=tx.now, **changes)


def forget(tx: Tx, member_id: UUID, before: datetime) -> None:
    tx.stage(_FORGET, recipient_membership_id=member_id, before=before)


def own(
    tx: Tx, member_id: UUID, clearances: list[str], before: tuple[datetime, UUID], limit: int
) -> list[Notification]:
    given = {"recipient_membership_id": member_id, "before_at": before[0], "before_id": before[1]}
    return [from_row(Notification, row) for row in tx.rows(_OWN, clearances=clearances, limit=limit, **given)]


def failing(tx: Tx, clearances: list[str], after: UUID, limit: int) -> list[Notification]:
    return [from_row(Notification, row) for row in tx.rows(_FAILING, clearances=clearances, after=after, limit=limit)]


def lock_failed(tx: Tx, clearances: list[str], only: UUID | None, limit: int) -> list[Notification]:
    return [from_row(Notification, row) for row in tx.rows(_LOCK_FAILED, clearances=clearances, id=only, limit=limit)]
