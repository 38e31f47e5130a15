from uuid import UUID

from app.audit.model import Entry
from app.kernel.canonical import canonical, sha256
from app.kernel.clock import rfc3339


def entry_hash(tenant_id: UUID, entry: Entry) -> bytes:
    """Stored ledgers depend on this form. A change needs a new `schemaVersion` beside it."""
    return sha256(
        canonical(
            {
                "schemaVersion": "audit-entry/1",
                "tenantId": str(tenant_id),
                "id": str(entry.id),
                "subjectType": entry.subject_type,
                "subjectId": str(entry.subject_id),
                "chainNo": entry.chain_no,
                "actorMembershipId": _text(entry.actor_membership_id),
                "action": entry.action,
                "targetType": entry.target_type,
                "targetId": _text(entry.target_id),
                "documentId": _text(entry.document_id),
                "workflowId": _text(entry.workflow_instance_id),
                "requestId": entry.request_id,
                "channel": entry.channel,
                "occurredAt": rfc3339(entry.occurred_at),
                "factsSha256": entry.facts_sha256.hex(),
                "previousHash": entry.previous_hash.hex() if entry.previous_hash else None,
            }
        )
    )


def _text(value: UUID | None) -> str | None:
    return str(value) if value else None
