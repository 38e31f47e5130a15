from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from uuid import UUID

from sqlalchemy import Boolean, Integer, Uuid, delete, or_, select, tuple_

from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Tx, from_row
from app.downstream.webhooks.model import Attempt, Webhook
from app.downstream.webhooks.tables import webhook_attempts as attempts
from app.downstream.webhooks.tables import webhooks

_ALL = Sql(select(webhooks).where(mine(webhooks)).order_by(webhooks.c.id))
_one = select(webhooks).where(mine(webhooks, "id"))
_ONE = Sql(_one)
_KEEP = Sql(_one.with_for_update(read=True, key_share=True), locks=True)
_LOCK = Sql(_one.with_for_update(), locks=True)
_REMOVE = [Sql(delete(attempts).where(mine(attempts, "webhook_id"))), Sql(delete(webhooks).where(mine(webhooks, "id")))]
_log = (
    select(attempts)
    .where(mine(attempts, "webhook_id"))
    .where(
        tuple_(attempts.c.attempted_at, attempts.c.id) < tuple_(param("before_at", Moment), param("before_id", Uuid))
    )
    .where(or_(~param("failed_only", Boolean), attempts.c.error_code.is_not(None)))
    .order_by(attempts.c.attempted_at.desc(), attempts.c.id.desc())
    .limit(param("limit", Integer))
)
_LOG, _LOG_OF_DOCUMENT = Sql(_log), Sql(_log.where(mine(attempts, "document_id")))
_FORGET = Sql(
    """
    delete from webhook_attempts
     where ctid = any (array(select ctid from webhook_attempts
                              where tenant_id = :tenant and webhook_id = :webhook_id and attempted_at < :before
                              order by attempted_at limit 200))
    """
)


def of_tenant(tx: Tx) -> list[Webhook]:
    return [from_row(Webhook, row) for row in tx.rows(_ALL)]


def find(tx: Tx, webhook_id: UUID) -> Webhook | None:
    return _first(tx, _ONE, webhook_id)


def keep(tx: Tx, webhook_id: UUID) -> Webhook | None:
    """Find it, and hold off whoever would change or delete it."""
    return _first(tx, _KEEP, webhook_id)


def lock(tx: Tx, webhook_id: UUID) -> Webhook | None:
    return _first(tx, _LOCK, webhook_id)


def save(tx: Tx, webhook: Webhook) -> None:
    tx.upsert(webhooks, asdict(webhook))


def remove(tx: Tx, webhook_id: UUID) -> None:
    for statement in _REMOVE:
        tx.stage(statement, id=webhook_id, webhook_id=webhook_id)


def log(tx: Tx, made: Sequence[Attempt], forget_before: datetime) -> None:
    if made:
        tx.insert(attempts, *map(asdict, made))
        tx.stage(_FORGET, webhook_id=made[0].webhook_id, before=forget_before)


def logged(
    tx: Tx, webhook_id: UUID, document_id: UUID | None, before: tuple[datetime, UUID], limit: int, *, failed_only: bool
) -> list[Attempt]:
    given = {"webhook_id": webhook_id, "document_id": document_id, "before_at": before[0], "before_id": before[1]}
    rows = tx.rows(_LOG_OF_DOCUMENT if document_id else _LOG, failed_only=failed_only, limit=limit, **given)
    return [from_row(Attempt, row) for row in rows]


def _first(tx: Tx, statement: Sql, webhook_id: UUID) -> Webhook | None:
    row = tx.first(statement, id=webhook_id)
    return from_row(Webhook, row) if row else None
