from sqlalchemy import Uuid
from sqlalchemy.dialects.postgresql import JSONB

from app.db.schema import refers, required, tenant_table

# One row for each document that a back-test found would route differently.
backtest_changes = tenant_table(
    "backtest_changes",
    required("operation_id", Uuid),
    required("document_id", Uuid),
    required("document_version_id", Uuid),
    # Each holds keys, codes and membership ids, and so nothing that erasure would have to reach.
    required("live_route", JSONB),
    required("draft_route", JSONB),
    refers("operation", "operations", operation_id="id"),
    refers("version", "document_versions", document_version_id="id", document_id="document_id"),
    key=("operation_id", "document_id"),
)
