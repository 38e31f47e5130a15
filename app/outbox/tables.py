from sqlalchemy import BigInteger, Boolean, Identity, Index, Integer, Table, Text, UniqueConstraint, Uuid, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.schema import PrimaryKeyConstraint

from app.db.schema import Moment, check, metadata, of_tenant, optional, refers, required, tenant_table

# Commands only append here. The view `outbox_messages` shows each event with its delivery state.
outbox_events = tenant_table(
    "outbox_events",
    # Taken under the document's lock, so it keeps each document's order. It commits out of order across documents.
    required("arrival_no", BigInteger, Identity(always=True)),
    required("document_id", Uuid),
    required("document_event_sequence", BigInteger),
    required("aggregate_type", Text),
    required("aggregate_id", Uuid),
    required("aggregate_version", BigInteger),
    required("aggregate_event_sequence", BigInteger),
    required("event_type", Text),
    required("event_version", Integer),
    required("payload", JSONB),
    optional("traceparent", Text),
    required("occurred_at", Moment),
    # Given once, after commit, by the sequencer.
    optional("position", BigInteger),
    optional("sequenced_at", Moment),
    refers("document", "documents", document_id="id"),
    check("counts_from_one", "document_event_sequence > 0 and aggregate_event_sequence > 0 and position > 0"),
    check("sequenced", "(position is null) = (sequenced_at is null)"),
    UniqueConstraint("tenant_id", "document_id", "document_event_sequence", name="document_order"),
    UniqueConstraint("tenant_id", "aggregate_id", "aggregate_event_sequence", name="aggregate_order"),
    Index("outbox_events_feed", "tenant_id", "position", unique=True, postgresql_where=text("position is not null")),
    Index("outbox_events_unsequenced", "tenant_id", "arrival_no", postgresql_where=text("position is null")),
)

# One row per tenant. Whoever holds its lock is the tenant's sequencer.
outbox_feeds = tenant_table(
    "outbox_feeds",
    of_tenant(),
    required("last_position", BigInteger, default="0"),
    required("stream_epoch", Integer, default="1"),
    # The last position that the current epoch has in common with the one before it.
    required("epoch_resume_after", BigInteger, default="0"),
    required("held", Boolean, default="false"),
    key=(),
)

# How far one destination has got with one document's events. The lease is on this small row, never on the events.
outbox_streams = tenant_table(
    "outbox_streams",
    required("destination", Text),
    required("document_id", Uuid),
    required("last_sequence", BigInteger),
    required("sent_sequence", BigInteger, default="0"),
    optional("sent_at", Moment),
    # When the stream may next be claimed: null with nothing to send or while parked, the lease's end while claimed.
    optional("due_at", Moment),
    optional("claim_id", Uuid),
    required("attempt_count", Integer, default="0"),
    optional("last_error_code", Text),
    optional("parked_at", Moment),
    # Not to the document: checking that key would make the tenant's sequencer wait for a command's lock.
    refers("feed", "outbox_feeds"),
    check("sent_within_known", "sent_sequence between 0 and last_sequence"),
    check("never_forgotten", "sent_sequence = last_sequence or due_at is not null or parked_at is not null"),
    Index("outbox_streams_due", "destination", "tenant_id", "due_at", postgresql_where=text("due_at is not null")),
    Index(
        "outbox_streams_failing", "tenant_id", "destination", "document_id", postgresql_where=text("attempt_count > 0")
    ),
    key=("destination", "document_id"),
)

# The destinations that a tenant has added. The sequencer advances their streams beside those of the deployment's own.
outbox_subscriptions = tenant_table(
    "outbox_subscriptions",
    required("destination", Text),
    required("paused", Boolean, default="false"),
    required("outage_count", Integer, default="0"),
    optional("resting_until", Moment),
    refers("feed", "outbox_feeds"),
    key=("destination",),
)

# The deployment's destinations that a relay has ever served. Until Kafka is among them, the feed is the publication.
outbox_destinations = Table(
    "outbox_destinations",
    metadata,
    required("destination", Text),
    required("first_served_at", Moment),
    PrimaryKeyConstraint("destination"),
)
