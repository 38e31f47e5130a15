"""Seeing and replaying the streams that fail, whatever their destination."""

from uuid import UUID

from app.db.tx import Tx
from app.kernel.actor import Actor, Role
from app.outbox.model import Stuck, Trouble
from app.outbox.store import feeds, subscriptions
from app.outbox.store import repairs as store

# Held across the tenant, since streams cover every legal entity. They tell ids only, so they need no clearance.
KEEPERS = (Role.INTEGRATION, Role.WORKFLOW_ADMIN)


def stuck(
    tx: Tx, actor: Actor, destination: str | None, state: Trouble | None, after: tuple[str, UUID] | None, limit: int
) -> list[Stuck]:
    actor.require(*KEEPERS)
    return store.stuck(tx, destination, state, after, limit)


def replay(tx: Tx, destination: str, document_id: UUID | None = None) -> int:
    """Try failing streams again now, each from the event that failed, and give their number."""
    # The sequencer locks streams in an order of its own, and the two would deadlock.
    feeds.lock(tx)
    subscriptions.note_service(tx, destination)
    return store.replay(tx, destination, document_id)
