from sqlalchemy import (
    BigInteger,
    Identity,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Text,
    UniqueConstraint,
    Uuid,
    text,
)

from app.db.schema import Moment, check, digest, member, of_tenant, optional, required, tenant_table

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
    # Finds the publication, the delegation or the document type that a run relied on.
    Index(
        "audit_events_of_configuration",
        "tenant_id",
        "action",
        "target_id",
        postgresql_where=text("subject_type = 'CONFIGURATION'"),
    ),
    # For the audit search. An entry enters these only when it is given its position, so no command pays for them.
    *(
        Index(
            f"audit_events_by_{name}",
            "tenant_id",
            column,
            "sequence_no",
            postgresql_where=text("sequence_no is not null"),
        )
        for name, column in (
            ("time", "occurred_at"),
            ("actor", "actor_membership_id"),
            ("action", "action"),
            ("request", "request_id"),
        )
    ),
)

# The Merkle tree over the entries. See `tiles`.
ledger_tiles = tenant_table(
    "ledger_tiles",
    of_tenant(),
    required("level", SmallInteger),
    required("tile_no", BigInteger),
    required("hashes", LargeBinary),
    check("whole_hashes", "octet_length(hashes) between 32 and 1024 and mod(octet_length(hashes), 32) = 0"),
    key=("level", "tile_no"),
)

# Only the newest. Earlier ones prove something only where the database's owner cannot reach them, so they are exported.
ledger_checkpoints = tenant_table(
    "ledger_checkpoints",
    of_tenant(),
    required("tree_size", BigInteger),
    *digest("root_hash"),
    required("note", Text),
    required("signed_at", Moment),
    optional("exported_note", Text),
    key=(),
)

ledger_keys = tenant_table(
    "ledger_keys",
    of_tenant(),
    required("key_no", Integer),
    required("verifier_key", Text),
    optional("sealed_seed", LargeBinary),
    optional("succession", Text),
    required("created_at", Moment),
    check("linked", "key_no > 0 and (key_no = 1) = (succession is null)"),
    Index("ledger_keys_one_in_use", "tenant_id", unique=True, postgresql_where=text("sealed_seed is not null")),
    key=("key_no",),
)
