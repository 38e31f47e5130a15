"""Erasing once more what a restore has brought back."""

from uuid import UUID

from app.audit import service as audit
from app.audit.model import ERASED, Fact
from app.db.tx import Tx
from app.intake.service import payables
from app.kernel.canonical import Json
from app.records.exports import removal
from app.records.retention.store import inventory


def erase_again(tx: Tx, facts: dict[UUID, Json]) -> list[str]:
    """Nothing is judged, because the first erasure was. Gives the objects that are left without a key."""
    if not facts:
        return []
    documents = payables.lock(tx, facts)
    exports = removal.erase_holding(tx, list(facts))
    objects = inventory.erase(tx, list(documents.values()))
    for document_id, told in facts.items():
        fact = Fact(ERASED, "DOCUMENT", document_id, told | {"files": len(objects.get(document_id, []))})
        audit.record(tx, audit.of_document(document_id), None, [fact])
    return [*exports, *(key for keys in objects.values() for key in keys)]
