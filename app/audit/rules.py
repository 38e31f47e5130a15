from uuid import UUID

from pydantic_core import to_json

from app.audit.model import Entry
from app.kernel.canonical import Json, sha256
from app.kernel.clock import rfc3339

SCHEMA_VERSION = "audit-entry/1"


def origin_of(tenant_id: UUID | str) -> str:
    """Names a tenant's ledger in its checkpoints and keys."""
    return f"attestary/{tenant_id}"


def entry_hash(tenant_id: UUID, entry: Entry) -> bytes:
    return hash_of(covered(str(tenant_id), entry))


def hash_of(covered: Json) -> bytes:
    # With sorted ASCII names and only strings, small integers and null, this is RFC 8785 at a twentieth of the cost.
    return sha256(to_json(covered))


def covered(tenant_id: str, entry: Entry) -> Json:
    """Stored ledgers depend on this form and its order. A change needs a new `schemaVersion` beside it."""
    return {
        "action": entry.action,
        "actorMembershipId": _text(entry.actor_membership_id),
        "chainNo": entry.chain_no,
        "channel": entry.channel,
        "documentId": _text(entry.document_id),
        "factsSha256": entry.facts_sha256.hex(),
        "id": str(entry.id),
        "occurredAt": rfc3339(entry.occurred_at),
        "previousHash": entry.previous_hash.hex() if entry.previous_hash else None,
        "requestId": entry.request_id,
        "schemaVersion": SCHEMA_VERSION,
        "subjectId": str(entry.subject_id),
        "subjectType": entry.subject_type,
        "targetId": _text(entry.target_id),
        "targetType": entry.target_type,
        "tenantId": tenant_id,
        "workflowId": _text(entry.workflow_instance_id),
    }


def _text(value: UUID | None) -> str | None:
    return str(value) if value else None
