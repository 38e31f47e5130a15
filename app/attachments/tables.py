from sqlalchemy import BigInteger, Index, Integer, LargeBinary, Text, UniqueConstraint, Uuid, text

from app.db.schema import Moment, check, member, one_of, optional, refers, required, tenant_table

# The file's name is erasable content under the same id.
attachments = tenant_table(
    "attachments",
    required("document_id", Uuid),
    # A file belongs to an unbroken range of versions, so each next version starts with the files of the last.
    optional("first_version_no", Integer),
    optional("removed_in_version_no", Integer),
    # A supplementary file belongs to a comment, and to no version.
    optional("workflow_instance_id", Uuid),
    optional("comment_id", Uuid),
    required("object_key", Text),
    optional("key_id", Uuid),
    optional("declared_media_type", Text),
    required("detected_media_type", Text),
    required("size_bytes", BigInteger),
    # Only while the file is in clear. It has no salt, so it would confirm a guess at a payslip.
    optional("sha256", LargeBinary),
    # The file's own key and its SHA-256, sealed under `key_id`.
    optional("file_key", LargeBinary),
    required("scan_state", Text),
    optional("scan_finding", Text),
    optional("scan_delay", Text),
    optional("scan_engine_version", Text),
    optional("scanned_at", Moment),
    *member("uploaded_by"),
    required("created_at", Moment),
    refers("document", "documents", document_id="id"),
    refers("comment", "workflow_comments", workflow_instance_id="workflow_instance_id", comment_id="id"),
    one_of("scan_state", "PENDING", "CLEAN", "NOT_SCANNED", "INFECTED", "ERROR", "QUARANTINED"),
    check("sha256_length", "octet_length(sha256) = 32"),
    check("clear_or_sealed", "num_nulls(sha256, file_key) = 1 and (key_id is null) = (file_key is null)"),
    check("not_empty", "size_bytes > 0"),
    check("clean_by_a_scanner", "scan_state <> 'CLEAN' or num_nulls(scan_engine_version, scanned_at) = 0"),
    check("of_versions_or_comment", "num_nulls(first_version_no, comment_id) = 1"),
    check("comment_whole", "(comment_id is null) = (workflow_instance_id is null)"),
    check("removed_later", "removed_in_version_no is null or (removed_in_version_no > first_version_no) is true"),
    UniqueConstraint("tenant_id", "object_key", name="object"),
    Index("attachments_of_document", "tenant_id", "document_id"),
    Index("attachments_of_comment", "tenant_id", "comment_id", postgresql_where=text("comment_id is not null")),
)
