"""Appending events, in the transaction of the command that caused them."""

from collections.abc import Iterable
from uuid import UUID

from app.db.tx import Later, Tx
from app.kernel.clock import rfc3339
from app.kernel.ids import new_id
from app.kernel.telemetry import metrics, traces
from app.outbox.model import Aggregate, DocumentRef, Event
from app.outbox.store import events as store


def open_feed(tx: Tx) -> None:
    """Give a new tenant its feed."""
    store.open_feed(tx)


def prepare(tx: Tx, document_id: UUID, *, new: bool = False) -> None:
    """Ask for the document's last event number along with the command's other reads. The caller holds its lock."""
    if (Event, document_id) not in tx.memo:
        tx.memo[Event, document_id] = Later(int) if new else store.ask_last_sequence(tx, document_id)


def publish(tx: Tx, document: DocumentRef, aggregate: Aggregate, after: int, events: Iterable[Event]) -> int:
    """Stage events that follow the aggregate's event number `after`, and give the number of its last one."""
    prepare(tx, document.id)
    in_document: int = tx.memo[Event, document.id].get()
    in_aggregate = after
    for event in events:
        in_document += 1
        in_aggregate += 1
        event_id = new_id()
        tx.after_commit.append(metrics.EVENTS.labels(event.type.rpartition(".")[2]).inc)
        envelope = {
            "eventId": str(event_id),
            "eventType": event.type,
            "eventVersion": event.version,
            "occurredAt": rfc3339(tx.now),
            "tenantId": str(tx.tenant_id),
            "aggregate": {
                "type": aggregate.type,
                "id": str(aggregate.id),
                "version": aggregate.version,
                "eventSequence": in_aggregate,
            },
            "document": {
                "id": str(document.id),
                "versionId": str(document.version_id),
                "type": document.type,
                "externalSystem": document.external_system,
                "externalRef": document.external_ref,
                "eventSequence": in_document,
            },
            **event.members,
            "correlationId": tx.origin.request_id,
        }
        store.append(
            tx,
            {
                "id": event_id,
                "document_id": document.id,
                "document_event_sequence": in_document,
                "aggregate_type": aggregate.type,
                "aggregate_id": aggregate.id,
                "aggregate_version": aggregate.version,
                "aggregate_event_sequence": in_aggregate,
                "event_type": event.type,
                "event_version": event.version,
                "payload": envelope,
                "traceparent": traces.traceparent() or tx.origin.traceparent,
                "occurred_at": tx.now,
            },
        )
    tx.memo[Event, document.id] = Later(lambda: in_document)
    return in_aggregate
