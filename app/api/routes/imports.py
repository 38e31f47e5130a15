from typing import Annotated

from fastapi import Query, Response
from pydantic import AfterValidator

from app.api.call import CurrentCall, reply
from app.api.paging import Parameters
from app.api.routing import Routes
from app.api.views.documents import ImportedDocument, Notice, stored_document
from app.attachments import errors as attachment_errors
from app.attachments.rules import shown_name
from app.authz.errors import ClearanceRequired
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.formats import errors
from app.intake.errors import ExternalRefTaken
from app.intake.rules.rights import against_creating
from app.intake.service import files
from app.kernel.actor import Actor, Scope
from app.kernel.model import Name, Ref
from app.kernel.refusal import Refusal

routes = Routes("Documents")

_REFUSALS: tuple[type[Refusal], ...] = (
    *(errors.EmptyFile, errors.UnreadableFile, errors.UnsupportedFormat, errors.NoInvoiceData),
    *(errors.InvalidInvoice, errors.InvalidPaymentFile),
    *(ExternalRefTaken, ClearanceRequired, attachment_errors.StorageUnavailable),
)


class ImportParameters(Parameters):
    legal_entity_ref: Ref
    cost_center_ref: Ref | None = None
    supplier_ref: Ref | None = None
    """By default the seller's VAT id, legal id, endpoint id or normalised name."""
    filename: Annotated[Name, AfterValidator(shown_name)] | None = None
    """The name that the original is kept under."""


@routes.command(
    "POST",
    "/documents/import",
    Scope.SUBMIT,
    status=201,
    takes_file=True,
    streams=True,
    response=ImportedDocument,
    refusals=_REFUSALS,
)
def import_document(call: CurrentCall, query: Annotated[ImportParameters, Query()]) -> Response:
    """Create a draft from an e-invoice or a payment file. The file is the body, and is kept with all it carries.

    A file that was sent before is answered with 200 and its document.
    """
    gateway, given = call.services.gateway, query.model_dump(exclude={"filename"}, exclude_none=True)
    tenant_id, refusal = gateway.read(call.caller, lambda tx, actor: (tx.tenant_id, against_creating(actor)))
    if refusal:
        return call.refuse(refusal)
    imported = files.read_file(call.upload, given, query.filename)
    if refusal := gateway.read(call.caller, lambda tx, actor: files.against_receiving(tx, actor, imported)):
        return call.refuse(refusal)

    with call.store(tenant_id, imported.files) as stored:

        def act(tx: Tx, actor: Actor) -> Reply:
            received = files.receive(tx, actor, imported, stored)
            document, warnings = (
                received.document,
                [Notice(code=each.code, message=each.message) for each in imported.warnings],
            )
            view = ImportedDocument(**dict(stored_document(tx, actor, document, received.draft)), warnings=warnings)
            location = call.link(f"/documents/{document.id}")
            return reply(
                view, 201 if received.created else 200, tag=document.tag, location=location, document_id=document.id
            )

        return call.write(act)
