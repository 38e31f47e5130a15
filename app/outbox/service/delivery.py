"""Leases on streams: claim and commit, send outside any transaction, then settle."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from app.db.tx import Tx, Values
from app.kernel.ids import new_id
from app.outbox.model import Claim, Delivery
from app.outbox.service import watching
from app.outbox.store import streams as store

LEASE = timedelta(seconds=30)
FIRST_RETRY = timedelta(milliseconds=250)
LONGEST_RETRY = timedelta(seconds=15)

_TENANTS_PER_CLAIM = 50
_STREAMS_PER_CLAIM = 250
_EVENTS_PER_STREAM = 20


def register(tx: Tx, destination: str) -> None:
    """From now on, an event counts as published only once this destination has it."""
    store.register(tx, destination)


def claim(tx: Tx, destination: str, streams: int = _STREAMS_PER_CLAIM) -> list[Claim]:
    """Lease due streams across tenants, an equal share for each. The transaction is a worker's, under PLATFORM."""
    tenants = store.due_tenants(tx, destination, min(streams, _TENANTS_PER_CLAIM))
    if not tenants:
        return []
    share, until = streams // len(tenants), tx.now + LEASE
    return store.claim(tx, new_id(), destination, tenants, share=share, depth=_EVENTS_PER_STREAM, until=until)


def claim_next(tx: Tx, destination: str, lease: timedelta) -> Claim | None:
    """Lease the stream that has been due longest, at a destination of the transaction's tenant."""
    until = tx.now + lease
    claims = store.claim(tx, new_id(), destination, [tx.tenant_id], share=1, depth=_EVENTS_PER_STREAM, until=until)
    return claims[0] if claims else None


def settle(tx: Tx, deliveries: Sequence[Delivery]) -> list[Delivery]:
    """End the leases, and give the deliveries that were recorded. One whose stream has a new holder changes nothing."""
    recorded = store.settle(tx, [_outcome(delivery, tx.now) for delivery in deliveries])
    settled = [delivery for delivery in deliveries if delivery.claim.document_id in recorded]
    tx.after_commit.append(lambda: watching.count(settled, tx.now))
    return settled


def _outcome(delivery: Delivery, now: datetime) -> Values:
    held, failures, wait = delivery.claim, delivery.failures, timedelta()
    if delivery.error_code:
        wait = delivery.retry_after or min(FIRST_RETRY * 2 ** min(failures - 1, 16), LONGEST_RETRY)
    return {
        "tenant_id": held.tenant_id,
        "destination": held.destination,
        "document_id": held.document_id,
        "claim_id": held.id,
        "sent_sequence": held.sent_sequence + delivery.acknowledged,
        "sent_at": now if delivery.acknowledged else None,
        "due_at": None if delivery.refused else now + wait,
        "attempt_count": failures,
        "last_error_code": delivery.error_code,
        "parked_at": now if delivery.refused else None,
    }
