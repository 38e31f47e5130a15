"""Replaying failed streams, on the record. The outbox cannot reach the ledger by itself."""

from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.refusal import FieldError, Invalid
from app.outbox.model import KAFKA, NOTIFICATIONS
from app.outbox.service import repairs, subscriptions


def replay(tx: Tx, actor: Actor, destination: str | None, document_id: UUID | None) -> int:
    """Without a destination, at all of them. The caller holds the configuration's lock."""
    actor.require(*repairs.KEEPERS)
    known = [KAFKA, NOTIFICATIONS, *subscriptions.of_tenant(tx)]
    if destination is not None and destination not in known:
        advice = f"Name one of this tenant's destinations: {', '.join(known)}."
        raise Invalid(errors=[FieldError("/destination", "unknown-destination", advice)])
    streams = sum(repairs.replay(tx, each, document_id) for each in ([destination] if destination else known))
    facts = {"destination": destination, "documentId": document_id and str(document_id), "streams": streams}
    audit.record(tx, audit.of_configuration(tx), actor, [Fact("DELIVERIES_REPLAYED", "TENANT", tx.tenant_id, facts)])
    return streams
