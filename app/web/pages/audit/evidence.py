"""A document's evidence pack, and the key to check it with."""

from uuid import UUID

from starlette.responses import Response, StreamingResponse

from app.commands import evidence
from app.db.tx import Tx
from app.execution.service import sight
from app.intake.model import Document
from app.kernel.actor import Actor, Role
from app.web.page import Page
from app.web.routing import Pages

pages = Pages(roles=[Role.AUDITOR], keeps_records=True)


@pages.get("/audit/documents/{document_id:uuid}")
def show_evidence(page: Page, document_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> Document:
        document = sight.read_document(tx, actor, document_id, "EVIDENCE_PAGE").document
        actor.require(Role.AUDITOR, entity=document.legal_entity_ref)
        return document

    document = page.read(query)
    keys = evidence.ledger_keys(page.services.gateway, page.caller)
    return page.render("audit/evidence.html", document=document, keys=keys)


@pages.get("/audit/documents/{document_id:uuid}/evidence")
def download_evidence(page: Page, document_id: UUID) -> Response:
    pack = evidence.make_pack(page.services.gateway, page.services.storage.blobs, page.caller, document_id)
    return StreamingResponse(pack.chunks(), media_type="application/zip", headers=pack.headers)
