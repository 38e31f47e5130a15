"""Each waiting notification has a job."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from app.db import jobs
from app.db.tx import Tx
from app.kernel.clock import rfc3339
from app.kernel.ids import new_id
from app.notifications import store
from app.notifications.model import ALERTS, Channel, Kind, Notification

# A kind for each channel, so that an outage of one takes no thread from the other.
JOB_KINDS: dict[Channel, str] = {"EMAIL": "notification-mail", "CHAT": "notification-chat"}
# Jobs run in order of time across tenants. Unless a tenant's flood is spread out, everyone else waits behind it.
BURST, SPACING = 100, timedelta(milliseconds=50)


def add(tx: Tx, wanted: Sequence[Notification]) -> None:
    ahead = store.count_due(tx) if wanted else 0
    for queued in store.queue(tx, wanted):
        in_line = queued.document_id is not None and queued.kind not in ALERTS
        ahead += in_line
        _start(tx, queued, queued.due_at + SPACING * max(0, ahead - BURST) * in_line)


def for_member(tx: Tx, kind: Kind, member_id: UUID, channel: Channel, due_at: datetime) -> Notification:
    """A digest or a test, which is about no one document."""
    return Notification(new_id(), member_id, channel, kind, tx.now, due_at)


def _key(notification: Notification) -> str:
    # Not the id alone: a job that is done outlives its notification, and would stand in the way of a new one.
    return f"{notification.id} {rfc3339(notification.created_at)}"


def _start(tx: Tx, notification: Notification, due_at: datetime) -> None:
    payload = {"notificationId": str(notification.id)}
    jobs.enqueue(tx, JOB_KINDS[notification.channel], payload, due_at=due_at, dedupe_key=_key(notification))


def move(tx: Tx, notification: Notification, due_at: datetime) -> None:
    """Have it wait for another time, with its attempts counted anew, also if it had failed."""
    store.delay(tx, notification.id, due_at, 0, None)
    stop(tx, notification)
    _start(tx, notification, due_at)


def stop(tx: Tx, notification: Notification) -> None:
    """Unlike a job that is done, one that is stopped can be started again."""
    jobs.cancel(tx, JOB_KINDS[notification.channel], _key(notification))
