"""Spans and metrics of events on their way out."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime

from opentelemetry.trace import Span, SpanKind

from app.kernel.telemetry import metrics, traces
from app.outbox.model import Claim, Delivery, Outgoing


def sending(claim: Claim, event: Outgoing) -> AbstractContextManager[Span]:
    """One attempt, as a part of the trace that wrote the event."""
    if not (event.traceparent and traces.is_on()):
        return traces.NO_SPAN
    about: traces.Attributes = {
        "messaging.message.id": str(event.id),
        "attestary.event_type": event.type,
        "attestary.tenant_id": str(claim.tenant_id),
        "attestary.document_id": str(claim.document_id),
    }
    return traces.resume(
        event.traceparent, f"send {metrics.destination_label(claim.destination)}", SpanKind.PRODUCER, about
    )


def count(deliveries: Sequence[Delivery], now: datetime) -> None:
    for delivery in deliveries:
        kind = metrics.destination_label(delivery.claim.destination)
        if delivery.error_code or delivery.acknowledged:
            outcome = "parked" if delivery.refused else "failed" if delivery.error_code else "sent"
            metrics.DELIVERIES.labels(kind, outcome).inc()
        delays = metrics.PUBLISH_SECONDS.labels(kind)
        for event in delivery.claim.events[: delivery.acknowledged]:
            delays.observe(max(0, (now - event.occurred_at).total_seconds()))
