from sqlalchemy import Index, Integer, Numeric, Text, Uuid, text

from app.db.schema import Moment, check, digest, member, one_of, optional, refers, required, tenant_table

# The amount, account and reference are erasable content under the same id, and belong to the document that is paid.
payment_releases = tenant_table(
    "payment_releases",
    # What was asked about: a document, or a line of a proposal.
    required("document_id", Uuid),
    required("document_version_id", Uuid),
    optional("line_no", Integer),
    # The same document, unless the line refers to another.
    required("paid_document_id", Uuid),
    required("paid_version_id", Uuid),
    *digest("payment_ref_sha256"),
    # For the trigger that refuses too much. All null if either document is restricted, and after erasure.
    optional("amount", Numeric(20, 4)),
    optional("currency", Text),
    optional("approved_amount", Numeric(20, 4)),
    optional("line_amount", Numeric(20, 4)),
    required("released_at", Moment),
    *member("released_by"),
    optional("voided_at", Moment),
    *member("voided_by", nullable=True),
    refers("version", "document_versions", document_version_id="id", document_id="document_id"),
    refers("paid", "document_versions", paid_version_id="id", paid_document_id="document_id"),
    check("positive", "amount > 0 and amount <> 'NaN' and (amount is null) = (currency is null)"),
    check("capped", "(amount is null) = (approved_amount is null and line_amount is null)"),
    check("through_a_line", "line_no > 0 and (paid_document_id = document_id or line_no is not null)"),
    check("voided_by_someone", "(voided_at is null) = (voided_by_membership_id is null)"),
    Index(
        "payment_releases_ref",
        "tenant_id",
        "document_id",
        "line_no",
        "payment_ref_sha256",
        unique=True,
        postgresql_nulls_not_distinct=True,
    ),
    Index("payment_releases_by_document", "tenant_id", "document_id", "id"),
    Index("payment_releases_by_paid", "tenant_id", "paid_document_id", "id"),
)

# The downstream reference and the error are erasable content under the same id.
downstream_acknowledgements = tenant_table(
    "downstream_acknowledgements",
    required("document_id", Uuid),
    required("document_version_id", Uuid),
    required("workflow_instance_id", Uuid),
    required("event_id", Uuid),
    required("state", Text),
    required("outcome", Text),
    required("received_at", Moment),
    *member("sent_by"),
    refers("version", "document_versions", document_version_id="id", document_id="document_id"),
    refers("workflow", "workflow_instances", workflow_instance_id="id", document_id="document_id"),
    refers("event", "outbox_events", event_id="id"),
    one_of("outcome", "APPLIED", "REPEATED", "BACKWARD", "LATE", "NOT_APPROVED", "SETTLED"),
    Index("downstream_acknowledgements_by_document", "tenant_id", "document_id", "id"),
)

_UNRESOLVED = "state in ('OPEN', 'RETRYING')"

# An amendment writes nothing here: a failure's case counts as AMENDED once its workflow is superseded.
remediation_cases = tenant_table(
    "remediation_cases",
    required("document_id", Uuid),
    required("workflow_instance_id", Uuid),
    required("cause", Text),
    # The latest one that reported the trouble.
    required("acknowledgement_id", Uuid),
    required("state", Text),
    required("retry_count", Integer),
    required("opened_at", Moment),
    required("updated_at", Moment),
    refers("workflow", "workflow_instances", workflow_instance_id="id", document_id="document_id"),
    refers("acknowledgement", "downstream_acknowledgements", acknowledgement_id="id"),
    one_of("cause", "FAILED", "PAID_WITHOUT_APPROVAL"),
    one_of("state", "OPEN", "RETRYING", "RECOVERED", "CLOSED"),
    Index(
        "remediation_cases_one_unresolved",
        "tenant_id",
        "workflow_instance_id",
        "cause",
        unique=True,
        postgresql_where=text(_UNRESOLVED),
    ),
    Index("remediation_cases_by_state", "tenant_id", "state", "id"),
    Index("remediation_cases_by_document", "tenant_id", "document_id", "id"),
)
