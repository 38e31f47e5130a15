"""An event's Kafka headers: CloudEvents in binary mode, and the trace it belongs to."""

import re

from app.kernel.clock import rfc3339
from app.kernel.telemetry import traces
from app.outbox.model import Claim, Outgoing

_TRACEPARENT = re.compile(r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")


def stream_headers(claim: Claim) -> list[tuple[str, bytes]]:
    """Those that all of a document's events share."""
    return [
        ("ce_specversion", b"1.0"),
        ("ce_source", f"/attestary/tenants/{claim.tenant_id}".encode()),
        ("ce_subject", str(claim.document_id).encode()),
        ("content-type", b"application/json"),
    ]


def event_headers(event: Outgoing) -> list[tuple[str, bytes]]:
    return [
        ("ce_id", str(event.id).encode()),
        ("ce_type", event.type.encode()),
        ("ce_time", rfc3339(event.occurred_at).encode()),
        ("traceparent", (traces.traceparent() or _traceparent(event)).encode()),
    ]


def _traceparent(event: Outgoing) -> str:
    if event.traceparent and _TRACEPARENT.fullmatch(event.traceparent):
        return event.traceparent
    # Made from the event's id, so that a repeat is the same record.
    return f"00-{event.id.hex}-{event.id.hex[16:]}-00"
