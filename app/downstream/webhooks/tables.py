from sqlalchemy import ARRAY, BigInteger, Index, Integer, LargeBinary, Text, Uuid

from app.db.schema import Moment, check, member, optional, refers, required, tenant_table

# Its streams are the outbox's, under the destination `webhook:<id>`.
webhooks = tenant_table(
    "webhooks",
    # Many receivers have a token in their address.
    required("sealed_url", LargeBinary),
    optional("description", Text),
    optional("event_types", ARRAY(Text)),
    optional("document_types", ARRAY(Text)),
    required("sealed_secret", LargeBinary),
    optional("sealed_previous_secret", LargeBinary),
    optional("previous_secret_expires_at", Moment),
    *member("created_by"),
    required("created_at", Moment),
    required("version", BigInteger),
    check("previous_secret_expires", "(sealed_previous_secret is null) = (previous_secret_expires_at is null)"),
)

webhook_attempts = tenant_table(
    "webhook_attempts",
    required("webhook_id", Uuid),
    required("document_id", Uuid),
    required("event_id", Uuid),
    required("event_type", Text),
    required("event_sequence", BigInteger),
    required("attempt_no", Integer),
    required("attempted_at", Moment),
    required("duration_ms", Integer),
    optional("response_status", Integer),
    optional("error_code", Text),
    refers("webhook", "webhooks", webhook_id="id"),
    check("has_outcome", "response_status is not null or error_code is not null"),
    Index("webhook_attempts_by_time", "tenant_id", "webhook_id", "attempted_at", "id"),
    Index("webhook_attempts_by_document", "tenant_id", "document_id"),
)
