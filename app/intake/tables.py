from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Date,
    Index,
    Integer,
    LargeBinary,
    Numeric,
    Text,
    UniqueConstraint,
    Uuid,
    text,
)

from app.db.schema import Moment, check, digest, member, one_of, optional, refers, required, tenant_table

# Its row lock is the one lock for all of a document's runs, tasks, audit entries and events.
documents = tenant_table(
    "documents",
    required("document_type", Text),
    required("external_system", Text),
    required("external_ref", Text),
    required("legal_entity_ref", Text),
    # The clearance a reader needs, for a restricted document.
    optional("clearance", Text),
    *member("owner"),
    *member("created_by"),
    *member("on_behalf_of", nullable=True),
    *member("employee", nullable=True),
    required("current_version_no", Integer),
    optional("current_version_id", Uuid),
    optional("case_number", Text),
    required("state", Text),
    required("finally_rejected", Boolean, default="false"),
    required("on_hold", Boolean, default="false"),
    required("has_unsafe_file", Boolean, default="false"),
    required("downstream_state", Text, default="NOT_STARTED"),
    required("payment_state", Text, default="NONE"),
    required("created_at", Moment),
    required("updated_at", Moment),
    required("version", BigInteger),
    # From then on the row is a tombstone, and its external reference a keyed digest.
    optional("erased_at", Moment),
    refers("entity", "legal_entities", legal_entity_ref="ref"),
    refers("current", "document_versions", deferred=True, current_version_id="id", id="document_id"),
    one_of(
        "state",
        "DRAFT",
        "SUBMITTED",
        "IN_REVIEW",
        "PAUSED",
        "REJECTED",
        "RESUBMITTED",
        "APPROVED",
        "CANCELLED",
        "DELETED",
    ),
    check("numbered", "(current_version_no = 0) = (current_version_id is null)"),
    check("sealed_before_review", "state in ('DRAFT', 'CANCELLED', 'DELETED') or current_version_id is not null"),
    check("final_only_rejected", "not finally_rejected or state = 'REJECTED'"),
    check("downstream_needs_approval", "downstream_state = 'NOT_STARTED' or state = 'APPROVED'"),
    one_of("payment_state", "NONE", "RELEASED", "VOIDED", "PAID"),
    check("payment_needs_approval", "payment_state in ('NONE', 'VOIDED') or state = 'APPROVED'"),
    check("deleted_unsubmitted", "state <> 'DELETED' or current_version_id is null"),
    # A deleted draft stays as a tombstone for the ledger's sake, and gives its reference back.
    Index(
        "documents_external",
        "tenant_id",
        "external_system",
        "external_ref",
        unique=True,
        postgresql_where=text("state <> 'DELETED'"),
    ),
    Index("documents_by_creation", "tenant_id", "created_at"),
    Index(
        "documents_by_employee",
        "tenant_id",
        "employee_membership_id",
        "id",
        postgresql_where=text("employee_membership_id is not null"),
    ),
    Index("documents_by_entity", "tenant_id", "legal_entity_ref", "id"),
    Index("documents_by_state", "tenant_id", "state", "id"),
    Index("documents_by_type", "tenant_id", "document_type", "id"),
    Index(
        "documents_unacknowledged",
        "tenant_id",
        "id",
        postgresql_where=text("state = 'APPROVED' and downstream_state = 'NOT_STARTED'"),
    ),
    Index(
        "documents_midway",
        "tenant_id",
        "id",
        postgresql_where=text("state = 'APPROVED' and downstream_state <> 'NOT_STARTED' and payment_state <> 'PAID'"),
    ),
    Index(
        "documents_case_number",
        "tenant_id",
        "legal_entity_ref",
        "case_number",
        unique=True,
        postgresql_where=text("case_number is not null"),
    ),
)

# The one mutable version of a document. Sealing deletes the row.
document_drafts = tenant_table(
    "document_drafts",
    required("document_id", Uuid),
    required("version_id", Uuid),
    optional("key_id", Uuid),
    required("body", LargeBinary),
    required("updated_at", Moment),
    # The last submission that could not be routed. Its explanation may hold amounts, so it is part of the body.
    optional("refusal_code", Text),
    optional("refused_at", Moment),
    *member("refused_for", nullable=True),
    refers("document", "documents", document_id="id"),
    check("refusal_whole", "num_nulls(refusal_code, refused_at, refused_for_membership_id) in (0, 3)"),
    Index("document_drafts_unroutable", "tenant_id", "document_id", postgresql_where=text("refusal_code is not null")),
    key=("document_id",),
)

# The content, with its lines, is erasable content under the same id.
document_versions = tenant_table(
    "document_versions",
    required("document_id", Uuid),
    required("version_no", Integer),
    required("schema_version", Text),
    required("legal_entity_ref", Text),
    # Null for a restricted document, and after erasure.
    optional("currency", Text),
    optional("gross_amount", Numeric(20, 4)),
    *digest("content_sha256"),
    required("sealed_at", Moment),
    *member("sealed_by"),
    optional("supersedes_version_id", Uuid),
    refers("document", "documents", document_id="id"),
    refers("supersedes", "document_versions", supersedes_version_id="id", document_id="document_id"),
    check("linked", "version_no > 0 and (version_no = 1) = (supersedes_version_id is null)"),
    check("amount", "gross_amount <> 'NaN' and (gross_amount is null) = (currency is null)"),
    UniqueConstraint("tenant_id", "document_id", "version_no", name="number"),
    UniqueConstraint("tenant_id", "id", "document_id", name="of_document"),
)

# Everyone who has had a part in a document, in any version. Visibility and separation of duties both read it.
document_participants = tenant_table(
    "document_participants",
    required("document_id", Uuid),
    required("membership_id", Uuid),
    required("relation", Text),
    refers("document", "documents", document_id="id"),
    refers("member", "memberships", membership_id="id"),
    one_of(
        "relation", "OWNER", "CREATOR", "SUBMITTER", "ON_BEHALF_OF", "EMPLOYEE", "CODER", "ASSIGNEE", "INVESTIGATOR"
    ),
    Index("document_participants_by_member", "tenant_id", "membership_id", "document_id"),
    key=("document_id", "membership_id", "relation"),
)

# What a submitted document from a supplier is compared with others by, as its current version has it.
document_purchases = tenant_table(
    "document_purchases",
    required("document_id", Uuid),
    required("legal_entity_ref", Text),
    required("supplier_key", Text),
    optional("number_key", Text),
    optional("number_parts", Text),
    required("is_credit", Boolean),
    optional("issue_date", Date),
    optional("amount", Numeric(20, 4)),
    optional("currency", Text),
    required("accounts", ARRAY(Text)),
    refers("document", "documents", document_id="id"),
    Index("document_purchases_by_number", "tenant_id", "supplier_key", "number_key"),
    Index("document_purchases_by_parts", "tenant_id", "supplier_key", "number_parts"),
    Index("document_purchases_by_date", "tenant_id", "supplier_key", "issue_date"),
    key=("document_id",),
)

# Every account that a supplier's documents have been approved with.
approved_accounts = tenant_table(
    "approved_accounts",
    required("supplier_key", Text),
    required("account", Text),
    required("document_id", Uuid),
    refers("document", "documents", document_id="id"),
    key=("supplier_key", "account", "document_id"),
)

# The reason is in the audit entry.
duplicate_dismissals = tenant_table(
    "duplicate_dismissals",
    required("document_id", Uuid),
    required("other_document_id", Uuid),
    *member("dismissed_by"),
    required("dismissed_at", Moment),
    refers("document", "documents", document_id="id"),
    refers("other", "documents", other_document_id="id"),
    key=("document_id", "other_document_id"),
)

# What counts against a document when a proposal names it. The amount is erasable content under the same id.
payment_claims = tenant_table(
    "payment_claims",
    required("document_id", Uuid),
    required("document_version_id", Uuid),
    required("released", Boolean),
    optional("proposal_id", Uuid),
    optional("proposal_version_id", Uuid),
    optional("line_no", Integer),
    refers("version", "document_versions", document_version_id="id", document_id="document_id"),
    refers("proposal", "document_versions", proposal_version_id="id", proposal_id="document_id"),
    check("line_whole", "num_nulls(proposal_id, proposal_version_id, line_no) in (0, 3)"),
    check("line_or_release", "released or proposal_id is not null"),
    Index("payment_claims_by_document", "tenant_id", "document_id"),
    Index("payment_claims_by_line", "tenant_id", "proposal_id", "line_no"),
)

case_number_counters = tenant_table(
    "case_number_counters",
    required("legal_entity_ref", Text),
    required("year", Integer),
    required("last_number", BigInteger),
    refers("entity", "legal_entities", legal_entity_ref="ref"),
    key=("legal_entity_ref", "year"),
)

# What lists show of a document's newest content, so that none has to read ten thousand lines.
document_summaries = tenant_table(
    "document_summaries",
    required("document_id", Uuid),
    optional("key_id", Uuid),
    required("body", LargeBinary),
    refers("document", "documents", document_id="id"),
    key=("document_id",),
)

# Under row security LIKE and full-text search lose their indexes. Equality and ranges on these terms keep theirs.
document_search_terms = tenant_table(
    "document_search_terms",
    required("document_id", Uuid),
    required("term", Text(collation="C")),
    refers("document", "documents", document_id="id"),
    Index("document_search_terms_by_term", "tenant_id", "term", "document_id"),
    key=("document_id", "term"),
)
