"""Reading a tenant's events by position."""

from app.db.tx import Tx
from app.kernel.actor import Actor, Role
from app.outbox.errors import EpochChanged
from app.outbox.model import Page
from app.outbox.store import feeds as store


def read(tx: Tx, actor: Actor, after: int, limit: int, epoch: int | None = None) -> Page:
    # The feed covers every legal entity, so the role for one of them is not enough.
    actor.require(Role.INTEGRATION)
    asked_feed, rows = store.ask_feed(tx), store.ask_page(tx, after, limit)
    feed = asked_feed.get()
    if epoch is not None and epoch != feed.stream_epoch:
        # Only what the previous epoch shares with this one is known. From any other, only the start is safe.
        shared = feed.epoch_resume_after if epoch == feed.stream_epoch - 1 else 0
        raise EpochChanged(resumeAfter=min(after, shared), streamEpoch=feed.stream_epoch)
    items = [{**row.payload, "streamEpoch": feed.stream_epoch, "position": row.position} for row in rows.get()]
    return Page(items, items[-1]["position"] if items else after, feed.stream_epoch)
