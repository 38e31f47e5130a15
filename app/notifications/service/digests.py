"""A digest stores no list. It reads the member's inbox when it is sent."""

from app.authz.rules.actors import as_absent
from app.db.tx import Tx
from app.directory.model.entries import Member
from app.directory.service import current as directory
from app.execution.model import Run, Task
from app.notifications import store
from app.notifications.model import Kind, Notification
from app.notifications.rules import timing
from app.notifications.service import queue
from app.queries import inbox

_PAGE, _MOST_PAGES = 200, 5


def waiting(tx: Tx, member: Member) -> tuple[list[tuple[Run, Task]], bool]:
    """The tasks that the member could decide now and that may be gathered, and whether there may be more."""
    actor, found, after = as_absent(member, tx.now), [], None
    for _ in range(_MOST_PAGES):
        items, after = inbox.inbox(tx, actor, inbox.Filter(), "actionable", after, _PAGE)
        found += [(item.run, item.task) for item in items if timing.may_be_gathered(item.run)]
        if after is None or len(found) >= _PAGE:
            break
    return found, after is not None


def follow(tx: Tx, ended: Notification) -> None:
    """Queue the next one while anything still waits. The caller has locked and finished the one that ended."""
    roster = directory.roster(tx)
    member = roster.by_id[ended.recipient_membership_id]
    choices = store.choices(tx, [member.membership_id])[member.membership_id]
    preferences = choices.preferences
    # A closed tenant's abandoned tasks wait for ever.
    is_served = roster.tenant.status != "CLOSED" and roster.is_active(member, tx.now)
    if not is_served or ended.channel not in timing.channels(Kind.DIGEST, member, choices):
        return
    tasks, more = waiting(tx, member)
    if more or any(timing.is_gathered(run, preferences) for run, _ in tasks):
        tx.flush()
        due_at = timing.next_digest(preferences, timing.zone_of(preferences, roster), tx.now)
        queue.add(tx, [queue.for_member(tx, Kind.DIGEST, member.membership_id, ended.channel, due_at)])
