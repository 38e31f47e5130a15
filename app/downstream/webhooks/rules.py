"""Which events a webhook wants, how they are signed, and what an answer means."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import standardwebhooks

from app.downstream.webhooks.model import Webhook
from app.outbox.model import Outgoing

# The wait after each failure. One more failure parks the stream, some 23 hours after the first.
RETRIES = tuple(timedelta(seconds=seconds) for seconds in (5, 30, 120, 600, 1800, 3600, 10_800, 21_600, 43_200))
# The receiver has read the event and said no. It is asked again only in case that was a slip.
REFUSALS, ATTEMPTS_IF_REFUSED = (400, 413, 415, 422), 3
GONE = 410

_OUT_OF_SERVICE = (None, 408, 429, 502, 503, 504)


def matches(pattern: str, event_type: str) -> bool:
    return event_type.startswith(pattern[:-1]) if pattern.endswith("*") else event_type == pattern


def wants(webhook: Webhook, event_type: str, document_type: str) -> bool:
    of_type = webhook.event_types is None or any(matches(pattern, event_type) for pattern in webhook.event_types)
    return of_type and (webhook.document_types is None or document_type in webhook.document_types)


def signed_headers(event: Outgoing, secrets: Sequence[str], now: datetime) -> dict[str, str]:
    signatures = (standardwebhooks.Webhook(secret).sign(str(event.id), now, event.body) for secret in secrets)
    return {
        "webhook-id": str(event.id),
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }


def is_outage(status: int | None) -> bool:
    """Whether the answer, or the lack of one, speaks of the receiver as a whole and not of one event."""
    return status in _OUT_OF_SERVICE


def next_try(status: int | None, failures: int) -> timedelta | None:
    """None parks the stream."""
    if failures > len(RETRIES) or (status in REFUSALS and failures >= ATTEMPTS_IF_REFUSED):
        return None
    return RETRIES[failures - 1]
