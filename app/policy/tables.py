from sqlalchemy import BigInteger, Index, Integer, Text, UniqueConstraint, Uuid, text
from sqlalchemy.dialects.postgresql import JSON, JSONB

from app.db.schema import Moment, check, digest, member, of_tenant, one_of, optional, refers, required, tenant_table

# A tenant's own types, and its versions of the built-in ones.
document_types = tenant_table(
    "document_types",
    required("type_key", Text),
    required("version_no", Integer),
    # `json` keeps the order of the attributes, which a form follows.
    required("definition", JSON),
    *member("created_by"),
    required("created_at", Moment),
    key=("type_key", "version_no"),
)

workflow_templates = tenant_table(
    "workflow_templates",
    of_tenant(),
    required("template_key", Text),
    required("created_at", Moment),
    UniqueConstraint("tenant_id", "template_key", name="key"),
)

workflow_template_versions = tenant_table(
    "workflow_template_versions",
    required("template_id", Uuid),
    required("version_no", Integer),
    required("status", Text),
    # `json` keeps the author's order of fields, for export and review.
    required("source_json", JSON),
    *digest("config_sha256"),
    required("change_note", Text),
    *member("created_by"),
    required("created_at", Moment),
    *member("edited_by"),
    required("edited_at", Moment),
    *member("published_by", nullable=True),
    optional("published_at", Moment),
    optional("effective_from", Moment),
    optional("effective_until", Moment),
    required("version", BigInteger, default="0"),
    refers("template", "workflow_templates", template_id="id"),
    one_of("status", "DRAFT", "PUBLISHED", "RETIRED"),
    check(
        "published_on_record",
        "status <> 'PUBLISHED' or (published_at is not null and published_by_membership_id is not null)",
    ),
    UniqueConstraint("tenant_id", "template_id", "version_no", name="number"),
    UniqueConstraint("tenant_id", "id", "template_id", name="of_template"),
)

workflow_template_reviews = tenant_table(
    "workflow_template_reviews",
    required("template_version_id", Uuid),
    # The content that was reviewed: a later edit leaves the review behind.
    *digest("config_sha256"),
    *member("reviewer"),
    required("verdict", Text),
    optional("comment", Text),
    required("reviewed_at", Moment),
    refers("version", "workflow_template_versions", template_version_id="id"),
    one_of("verdict", "APPROVED", "CHANGES_REQUESTED"),
    Index("workflow_template_reviews_of_version", "tenant_id", "template_version_id"),
)

# Which version is live where, and when it was. A window for one legal entity wins over the one for all.
workflow_template_windows = tenant_table(
    "workflow_template_windows",
    required("template_id", Uuid),
    required("template_version_id", Uuid),
    optional("legal_entity_ref", Text),
    required("effective_from", Moment),
    optional("effective_until", Moment),
    refers("version", "workflow_template_versions", template_version_id="id", template_id="template_id"),
    refers("entity", "legal_entities", legal_entity_ref="ref"),
    Index(
        "workflow_template_windows_one_live",
        "tenant_id",
        "template_id",
        "legal_entity_ref",
        unique=True,
        postgresql_nulls_not_distinct=True,
        postgresql_where=text("effective_until is null"),
    ),
)

workflow_rule_versions = tenant_table(
    "workflow_rule_versions",
    required("template_version_id", Uuid),
    required("rule_key", Text),
    required("priority", Integer),
    required("predicate_json", JSONB),
    refers("version", "workflow_template_versions", template_version_id="id"),
    UniqueConstraint("tenant_id", "template_version_id", "rule_key", name="key"),
    UniqueConstraint("tenant_id", "id", "template_version_id", name="of_version"),
)

tenant_document_selection_policies = tenant_table(
    "tenant_document_selection_policies",
    of_tenant(),
    required("document_type", Text),
    required("no_match_action", Text),
    optional("fallback_template_id", Uuid),
    refers("fallback", "workflow_templates", fallback_template_id="id"),
    one_of("no_match_action", "BLOCK_SUBMISSION", "USE_FALLBACK_TEMPLATE"),
    check("names_fallback", "(no_match_action = 'USE_FALLBACK_TEMPLATE') = (fallback_template_id is not null)"),
    key=("document_type",),
)
