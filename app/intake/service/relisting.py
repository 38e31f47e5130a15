"""Writing a document's summary and search terms again, under the tenant's newest key."""

from uuid import UUID

from app.db.tx import Tx
from app.intake.model import DocumentState
from app.intake.service import access
from app.intake.store import documents as store


def relist(tx: Tx, document_id: UUID) -> None:
    document = access.ask_locked(tx, document_id).get()
    if document and document.state != DocumentState.DELETED:
        newest = access.draft_of(tx, document_id) or access.current_version(tx, document)
        if newest and newest.content:
            store.save_listing(tx, document, newest.content)
