from sqlalchemy import ARRAY, Boolean, Index, Integer, Text, Uuid, text

from app.db.schema import Moment, check, member, one_of, optional, refers, required, tenant_table

# A change makes a new row, so a certificate always names the words that applied.
retention_policies = tenant_table(
    "retention_policies",
    required("document_type", Text),
    optional("legal_entity_ref", Text),
    optional("outcome", Text),
    required("keep_for", Text),
    required("counted_from", Text),
    required("basis", Text),
    required("automatic", Boolean),
    *member("created_by"),
    required("created_at", Moment),
    optional("retired_at", Moment),
    refers("entity", "legal_entities", legal_entity_ref="ref"),
    one_of("outcome", "APPROVED", "REJECTED", "CANCELLED", "WITHDRAWN", "DRAFT", "DELETED"),
    one_of("counted_from", "LAST_CHANGE", "END_OF_YEAR"),
    check("period", "keep_for ~ '^P[0-9]+[YMD]$'"),
    Index(
        "retention_policies_one_live",
        "tenant_id",
        "document_type",
        "legal_entity_ref",
        "outcome",
        unique=True,
        postgresql_nulls_not_distinct=True,
        postgresql_where=text("retired_at is null"),
    ),
)

# Its name and reasons are erasable content.
legal_holds = tenant_table(
    "legal_holds",
    optional("document_id", Uuid),
    optional("document_type", Text),
    optional("legal_entity_ref", Text),
    optional("supplier_ref", Text),
    *member("concerning", nullable=True),
    *member("placed_by"),
    required("placed_at", Moment),
    *member("released_by", nullable=True),
    optional("released_at", Moment),
    refers("document", "documents", document_id="id"),
    refers("entity", "legal_entities", legal_entity_ref="ref"),
    check("released_by_someone", "(released_at is null) = (released_by_membership_id is null)"),
    Index("legal_holds_standing", "tenant_id", "document_id", postgresql_where=text("released_at is null")),
)

# Its reason and its certificate are content.
erasures = tenant_table(
    "erasures",
    *member("requested_by"),
    required("requested_at", Moment),
    required("clearances", ARRAY(Text)),
    optional("legal_entity_ref", Text),
    required("exports_removed", Integer),
    optional("certified_at", Moment),
    refers("operation", "operations", id="id"),
)

# The documents that were previewed. Each is judged again when its turn comes, and none is ever added.
erasure_items = tenant_table(
    "erasure_items",
    required("erasure_id", Uuid),
    required("document_id", Uuid),
    required("policy_id", Uuid),
    required("outcome", Text),
    optional("erased_at", Moment),
    optional("kept_because", Text),
    required("files", Integer, default="0"),
    # What is still to be removed from storage.
    optional("object_keys", ARRAY(Text)),
    refers("erasure", "erasures", deferred=True, erasure_id="id"),
    refers("document", "documents", document_id="id"),
    refers("policy", "retention_policies", policy_id="id"),
    check("erased_or_kept", "num_nonnulls(erased_at, kept_because) <= 1"),
    Index("erasure_items_unremoved", "tenant_id", "erasure_id", postgresql_where=text("object_keys is not null")),
    key=("erasure_id", "document_id"),
)
