from sqlalchemy import ARRAY, BigInteger, Index, Integer, LargeBinary, Text, Uuid
from sqlalchemy.dialects.postgresql import JSONB

from app.db.schema import Moment, check, member, one_of, optional, refers, required, tenant_table

exports = tenant_table(
    "exports",
    *member("requested_by"),
    required("report", Text),
    required("format", Text),
    required("purpose", Text),
    required("filters", JSONB),
    optional("entities", ARRAY(Text)),
    required("clearances", ARRAY(Text)),
    required("created_at", Moment),
    required("expires_at", Moment),
    required("erasures", Integer),
    optional("object_key", Text),
    optional("file_key", LargeBinary),
    optional("totals", LargeBinary),
    optional("size_bytes", BigInteger),
    optional("sha256", LargeBinary),
    optional("removal", Text),
    refers("operation", "operations", id="id"),
    one_of("format", "CSV", "XLSX", "JSONL"),
    one_of("removal", "EXPIRED", "DELETED", "ERASED"),
    check("written_whole", "num_nulls(object_key, size_bytes, sha256) in (0, 3)"),
    check(
        "readable_until_removed",
        "num_nulls(file_key, totals) = case when object_key is not null and removal is null then 0 else 2 end",
    ),
    Index("exports_of_member", "tenant_id", "requested_by_membership_id", "id"),
)

# What erasure finds an export by. A foreign key to the document would make an export wait for commands on it.
export_documents = tenant_table(
    "export_documents",
    required("export_id", Uuid),
    required("document_id", Uuid),
    Index("export_documents_by_document", "tenant_id", "document_id"),
    key=("export_id", "document_id"),
)
