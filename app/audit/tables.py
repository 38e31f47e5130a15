from sqlalchemy import BigInteger, Identity, Index, LargeBinary, Text, UniqueConstraint, Uuid, text

from app.db.schema import Moment, check, digest, member, optional, required, tenant_table

audit_events = tenant_table(
    "audit_events",
    # The order of insertion. It commits out of order, so it only orders entries that wait for their position.
    required("arrival_no", BigInteger, Identity(always=True)),
    # The gapless position within the tenant, given after commit.
    optional("sequence_no", BigInteger),
    required("subject_type", Text),
    required("subject_id", Uuid),
    required("chain_no", BigInteger),
    *member("actor", nullable=True),
    required("action", Text),
    required("target_type", Text),
    optional("target_id", Uuid),
    # No foreign keys: the ledger outlives what it tells of.
    optional("document_id", Uuid),
    optional("workflow_instance_id", Uuid),
    required("request_id", Text),
    required("channel", Text),
    required("occurred_at", Moment),
    *digest("facts_sha256"),
    optional("previous_hash", LargeBinary),
    *digest("event_hash"),
    check("chained", "chain_no > 0 and (chain_no = 1) = (previous_hash is null)"),
    UniqueConstraint("tenant_id", "subject_id", "subject_type", "chain_no", name="no_fork"),
    Index(
        "audit_events_in_order",
        "tenant_id",
        "sequence_no",
        unique=True,
        postgresql_where=text("sequence_no is not null"),
    ),
    Index("audit_events_unsequenced", "tenant_id", "arrival_no", postgresql_where=text("sequence_no is null")),
    Index(
        "audit_events_of_access",
        "tenant_id",
        "document_id",
        postgresql_where=text("subject_type = 'ACCESS' and document_id is not null"),
    ),
)
