"""Indexes that let a search start from a rare type, legal entity or employee."""

from app.db.online import build_index

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    build_index("documents_by_type", "documents (tenant_id, document_type, id)")
    build_index("documents_by_entity", "documents (tenant_id, legal_entity_ref, id)")
    build_index(
        "documents_by_employee",
        "documents (tenant_id, employee_membership_id, id) where employee_membership_id is not null",
    )
