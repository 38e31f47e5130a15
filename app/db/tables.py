from sqlalchemy import ARRAY, Index, Integer, LargeBinary, Text, UniqueConstraint, Uuid, text
from sqlalchemy.dialects.postgresql import JSONB

from app.db.schema import Moment, check, digest, member, of_tenant, one_of, optional, required, tenant_table

# The one with the highest generation seals. None is ever removed, because backups and other rows may need it.
data_keys = tenant_table(
    "data_keys",
    required("generation", Integer),
    required("master_key_id", Text),
    required("wrapped", LargeBinary),
    required("created_at", Moment),
)

# Whatever retention must erase or a key must protect. A row has the id of the append-only row that holds its digest.
contents = tenant_table(
    "contents",
    required("kind", Text),
    optional("document_id", Uuid),
    optional("key_id", Uuid),
    optional("body", LargeBinary),
    optional("erased_at", Moment),
    check("erased_or_present", "(body is null) = (erased_at is not null)"),
    Index("contents_by_document", "tenant_id", "document_id", postgresql_where=text("document_id is not null")),
)

idempotency_keys = tenant_table(
    "idempotency_keys",
    # Covers principal, method, route and key.
    *digest("key_sha256"),
    required("http_method", Text),
    required("route_key", Text),
    # Only in a row that is in clear. It would confirm a guess at a salary, so it is sealed ahead of the body.
    optional("request_sha256", LargeBinary),
    check("request_sha256_length", "octet_length(request_sha256) = 32"),
    required("response_status", Integer),
    required("response_headers", JSONB),
    optional("key_id", Uuid),
    required("response_body", LargeBinary),
    optional("document_id", Uuid),
    required("created_at", Moment),
    required("expires_at", Moment),
    check("expires_later", "expires_at > created_at"),
    key=("key_sha256",),
)

jobs = tenant_table(
    "jobs",
    of_tenant(),
    required("kind", Text),
    optional("dedupe_key", Text),
    required("payload", JSONB),
    required("state", Text, default="WAITING"),
    required("due_at", Moment),
    optional("claim_id", Uuid),
    required("attempt_count", Integer, default="0"),
    optional("last_error_code", Text),
    required("created_at", Moment),
    optional("finished_at", Moment),
    one_of("state", "WAITING", "DONE", "FAILED", "CANCELLED"),
    check("finished_when_ended", "(state = 'WAITING') = (finished_at is null)"),
    UniqueConstraint("tenant_id", "kind", "dedupe_key", name="once"),
    # A claim moves `due_at` to the end of its lease, so one index finds new work and abandoned work.
    Index("jobs_due", "kind", "due_at", postgresql_where=text("state = 'WAITING'")),
)

# Its job has the same kind, and the operation's id as its `dedupe_key`.
operations = tenant_table(
    "operations",
    required("kind", Text),
    *member("requested_by"),
    required("roles", ARRAY(Text)),
    required("clearances", ARRAY(Text)),
    required("request", JSONB),
    required("created_at", Moment),
    required("state", Text),
    optional("checkpoint", JSONB),
    required("done", Integer),
    optional("total", Integer),
    optional("result", JSONB),
    optional("finished_at", Moment),
    one_of("state", "QUEUED", "RUNNING", "SUCCEEDED", "CANCELLED"),
    check("finished_when_ended", "(state in ('QUEUED', 'RUNNING')) = (finished_at is null)"),
    check("result_on_success", "(state = 'SUCCEEDED') = (result is not null)"),
)
