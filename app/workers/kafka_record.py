"""An event's Kafka headers: CloudEvents in binary mode, and the trace it belongs to."""

import re

from app.kernel.clock import rfc3339
from app.kernel.telemetry import traces
from app.outbox.model import Claim, Outgoing

_TRACEPARENT = re.compile(r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")


def headers(claim: Claim, event: Outgoing) -> list[tuple[str, bytes]]:
    values = {
        "ce_specversion": "1.0",
        "ce_id": str(event.id),
        "ce_type": event.type,
        "ce_source": f"/attestary/tenants/{claim.tenant_id}",
        "ce_subject": str(claim.document_id),
        "ce_time": rfc3339(event.occurred_at),
        "content-type": "application/json",
        "traceparent": traces.traceparent() or _traceparent(event),
    }
    return [(name, value.encode()) for name, value in values.items()]


def _traceparent(event: Outgoing) -> str:
    if event.traceparent and _TRACEPARENT.fullmatch(event.traceparent):
        return event.traceparent
    # Made from the event's id, so that a repeat is the same record.
    return f"00-{event.id.hex}-{event.id.hex[16:]}-00"
