"""Writing a restricted document's summary, search terms and number again, under the tenant's newest key."""

from uuid import UUID

from app.db.tx import Tx
from app.intake.model import DocumentState
from app.intake.rules.screening import purchase_of
from app.intake.service import access
from app.intake.store import documents as store
from app.intake.store import purchases


def relist(tx: Tx, document_id: UUID) -> None:
    document = access.ask_locked(tx, document_id).get()
    if document and document.state != DocumentState.DELETED:
        version = access.current_version(tx, document)
        newest = access.draft_of(tx, document_id) or version
        if newest and newest.content:
            store.save_listing(tx, document, newest.content)
        if version and version.content:
            purchases.save(tx, document_id, purchase_of(document, version.content), first=True, restricted=True)
