"""What erasure does to every table that refers to a document or a run. A test holds this against the catalogue."""

from collections import defaultdict
from uuid import UUID

from app.db import secrets
from app.db.sql import Sql
from app.db.tx import Tx
from app.intake.model import Document
from app.intake.rules import blinding

_IDS = "any (cast(:ids as uuid[]))"
_OWN = f"tenant_id = :tenant and document_id = {_IDS}"
_OF_RUNS = f"tenant_id = :tenant and workflow_instance_id in (select id from workflow_instances where {_OWN})"

_REMOVED = (
    "approved_accounts",
    "document_drafts",
    "document_purchases",
    "document_search_terms",
    "document_summaries",
    "idempotency_keys",
    "notifications",
    "webhook_attempts",
)
_CHANGED = {
    "contents": f"set body = null, key_id = null, erased_at = :now where {_OWN} and erased_at is null",
    "document_versions": f"set gross_amount = null, currency = null where {_OWN}",
    "payment_releases": f"""
        set amount = null, currency = null, approved_amount = null, line_amount = null
        where tenant_id = :tenant and (paid_document_id = {_IDS} or document_id = {_IDS})
    """,
    "workflow_overrides": f"set incident_ref = '' where {_OF_RUNS}",
    # Nobody can acknowledge a payslip that is gone.
    "payslip_acknowledgements": f"set state = 'CANCELLED', version = version + 1 where {_OF_RUNS} and state = 'OPEN'",
    "outbox_events": f"""
        set payload = jsonb_set(payload, '{{document,externalRef}}', (
            select to_jsonb(d.external_ref) from documents d where d.tenant_id = :tenant and d.id = document_id))
        where {_OWN}
    """,
}
CLEARED = frozenset({"documents", "attachments", *_REMOVED, *_CHANGED})

# These hold ids, codes, times and salted digests. Proofs need most of them.
KEPT = frozenset(
    {
        "audit_events",
        "backtest_changes",
        "document_participants",
        "downstream_acknowledgements",
        "duplicate_dismissals",
        "erasure_items",
        "export_documents",
        "legal_holds",
        "outbox_streams",
        "payment_claims",
        "remediation_cases",
        "step_up_proofs",
        "workflow_comments",
        "workflow_decisions",
        "workflow_instances",
        "workflow_investigations",
        "workflow_step_snapshots",
        "workflow_task_snapshots",
    }
)

_TOMBSTONE = Sql(
    """
    update documents set erased_at = :now, external_ref = :external_ref, version = version + 1
     where tenant_id = :tenant and id = :id
    """
)
_STATEMENTS = (
    *(Sql(f"delete from {table} where {_OWN}") for table in _REMOVED),
    *(Sql(f"update {table} {change}") for table, change in _CHANGED.items()),
)
_FILES = Sql(f"delete from attachments where {_OWN} returning document_id, object_key")
_EXPIRED_RESPONSES = Sql("delete from idempotency_keys where tenant_id = :tenant and expires_at <= :now")


def erase(tx: Tx, documents: list[Document]) -> dict[UUID, list[str]]:
    """The caller holds their locks. Gives each one's objects, whose keys are gone once this commits."""
    key, ids = secrets.current_key(tx), [document.id for document in documents]
    # First, because the triggers on the other tables give way only for a document that is marked.
    for each in documents:
        reference = blinding.erased_ref(key, each.external_system, each.external_ref)
        tx.ask(_TOMBSTONE, id=each.id, external_ref=reference, now=tx.now)
    for statement in _STATEMENTS:
        tx.ask(statement, ids=ids, now=tx.now)
    objects = defaultdict(list)
    for row in tx.rows(_FILES, ids=ids):
        objects[row.document_id].append(row.object_key)
    return objects


def drop_expired_responses(tx: Tx) -> None:
    """Some, such as a bulk command's, tell of several documents and are filed under none."""
    tx.stage(_EXPIRED_RESPONSES, now=tx.now)
