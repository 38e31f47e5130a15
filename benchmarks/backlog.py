"""What Attestary's workers have yet to do."""

import psycopg

from benchmarks.contest import wait_until
from benchmarks.production import Production

# When each piece of waiting work arose: sequencing, sealing, each destination's deliveries, and jobs.
_WAITING = """
    select occurred_at as since from outbox_events where position is null
    union all select occurred_at from audit_events where sequence_no is null
    union all select (select occurred_at from outbox_events event
                       where (event.tenant_id, event.document_id, event.document_event_sequence)
                           = (stream.tenant_id, stream.document_id, stream.sent_sequence + 1))
                from outbox_streams stream where due_at is not null
    union all select due_at from jobs where state = 'WAITING' and due_at <= now()
"""


def catch_up(stage: Production) -> float:
    """Waits until nothing is left. Gives the age in seconds of the oldest work that was waiting at the call."""
    with psycopg.connect(stage.postgres.url, autocommit=True) as connection:
        (lag,) = connection.execute(f"select now() - min(since) from ({_WAITING}) waiting").fetchone()
        wait_until(lambda: not connection.execute(f"{_WAITING} limit 1").fetchone(), "the workers have caught up")
    return lag.total_seconds() if lag else 0
