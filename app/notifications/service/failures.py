"""The notifications that did not get through, for those who can do something about it."""

from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.kernel.actor import Actor, Role
from app.notifications import store
from app.notifications.model import Notification
from app.notifications.service import queue

KEEPERS = (Role.TENANT_ADMIN, Role.WORKFLOW_ADMIN)
MOST_RETRIED = 1000


def failing(tx: Tx, actor: Actor, after: UUID | None, limit: int) -> list[Notification]:
    """Failed or being tried again. One about a restricted document is there only for a reader with its clearance."""
    actor.require(*KEEPERS)
    return store.failing(tx, sorted(actor.clearances), after or UUID(int=0), limit)


def retry(tx: Tx, actor: Actor, only: UUID | None) -> int:
    """Queue failed ones again. Each is judged afresh, so none goes out that has lost its point."""
    actor.require(*KEEPERS)
    failed = store.lock_failed(tx, sorted(actor.clearances), only, MOST_RETRIED)
    for each in failed:
        if each.document_id:
            queue.move(tx, each, tx.now)
        else:
            # The next digest is queued already, and a test is its owner's to repeat.
            store.finish(tx, each.id, "DROPPED", each.attempt_count, "superseded")
    # No count, which would tell an auditor without clearance of restricted ones.
    audit.record(tx, audit.of_configuration(tx), actor, [Fact("NOTIFICATIONS_RETRIED", "TENANT", tx.tenant_id)])
    return sum(each.document_id is not None for each in failed)
