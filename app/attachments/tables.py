from sqlalchemy import BigInteger, Index, Text, UniqueConstraint, Uuid

from app.db.schema import Moment, check, digest, one_of, optional, refers, required, tenant_table

# The file's name is erasable content.
attachments = tenant_table(
    "attachments",
    required("document_id", Uuid),
    required("object_key", Text),
    optional("key_id", Uuid),
    optional("declared_media_type", Text),
    optional("detected_media_type", Text),
    required("size_bytes", BigInteger),
    *digest("sha256"),
    required("scan_state", Text),
    optional("scan_engine_version", Text),
    optional("scanned_at", Moment),
    required("created_at", Moment),
    refers("document", "documents", document_id="id"),
    one_of("scan_state", "PENDING", "CLEAN", "NOT_SCANNED", "INFECTED", "ERROR", "QUARANTINED"),
    check("not_empty", "size_bytes > 0"),
    UniqueConstraint("tenant_id", "object_key", name="object"),
    Index("attachments_of_document", "tenant_id", "document_id"),
)
