"""What an erasure certifies. It names no document's content, so it is kept for good."""

from typing import Literal
from uuid import UUID

from app.kernel.model import Instant, Model


class AppliedPolicy(Model):
    policy_id: UUID
    document_type: str
    legal_entity_ref: str | None
    outcome: str | None
    keep_for: str
    counted_from: str
    basis: str
    documents_erased: int


class Requester(Model):
    membership_id: UUID
    ref: str
    display_name: str


class Certificate(Model):
    schema_version: Literal["erasure-certificate/1"]
    tenant_id: UUID
    erasure_id: UUID
    requested_by: Requester
    requested_at: Instant
    reason: str
    certified_at: Instant
    complete: bool
    """False if it was cancelled or failed before every document had had its turn."""
    documents_erased: int
    documents_sha256: str
    """Of the erased documents' ids in ascending order, each followed by a line feed."""
    files_removed: int
    exports_removed: int
    documents_kept: dict[str, int]
    """By cause."""
    policies: list[AppliedPolicy]


class SaltedCertificate(Certificate):
    salt: str
    """Keeps the digest in the ledger from confirming a guess at the counts."""
