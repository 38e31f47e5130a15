"""Each waiting notification has a job."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from app.db import jobs
from app.db.tx import Tx
from app.kernel.ids import new_id
from app.notifications import store
from app.notifications.model import Channel, Kind, Notification

# A kind for each channel, so that an outage of one takes no thread from the other.
JOB_KINDS: dict[Channel, str] = {"EMAIL": "notification-mail", "CHAT": "notification-chat"}


def add(tx: Tx, wanted: Sequence[Notification]) -> None:
    for queued in store.queue(tx, wanted):
        start(tx, queued, queued.due_at)


def for_member(tx: Tx, kind: Kind, member_id: UUID, channel: Channel, due_at: datetime) -> Notification:
    """A digest or a test, which is about no one document."""
    return Notification(new_id(), member_id, channel, kind, tx.now, due_at)


def start(tx: Tx, notification: Notification, due_at: datetime) -> None:
    # A key lets a digest be moved. Others may need a second job, which a key that is done would refuse.
    key = str(notification.id) if notification.kind == Kind.DIGEST else None
    payload = {"notificationId": str(notification.id)}
    jobs.enqueue(tx, JOB_KINDS[notification.channel], payload, due_at=due_at, dedupe_key=key)


def move_digest(tx: Tx, digest: Notification, due_at: datetime) -> None:
    store.delay(tx, digest.id, due_at, 0, None)
    jobs.cancel(tx, JOB_KINDS[digest.channel], str(digest.id))
    start(tx, digest, due_at)
