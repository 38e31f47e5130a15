from uuid import UUID

from fastapi import Response

from app.api.call import Call, CurrentCall, reply
from app.api.paging import Page
from app.api.routing import DocumentId, Reasoned, Routes
from app.api.views import documents as views
from app.api.views.documents import DocumentView
from app.authz.errors import HumansOnly, OwnDocument
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.service import holds, sight
from app.intake import errors
from app.intake.model import Document
from app.intake.service import access, screening
from app.kernel.actor import Actor, Scope
from app.kernel.model import Model

routes = Routes("Duplicates and holds")

TAG = ("document",)
_HOLDING = (errors.HoldUnchanged, OwnDocument, HumansOnly)


class Duplicate(Model):
    document_id: UUID
    external_ref: str
    state: str
    dismissed: bool


class Duplicates(Page[Duplicate]):
    """Only those you may see."""


class Dismissed(Model):
    document_id: UUID
    dismissed_count: int
    etag: str


@routes.query("/documents/{documentId}/duplicates", Scope.READ, response=Duplicates)
def list_duplicates(call: CurrentCall, document_id: DocumentId) -> Response:
    """The submitted documents with the same legal entity, supplier, number and sign as this one's newest content."""

    def query(tx: Tx, actor: Actor) -> Duplicates:
        twins = screening.twins_of(tx, sight.read_document(tx, actor, document_id, "DUPLICATES").document)
        seen = [
            each.document
            for each in sight.of_documents(tx, actor, access.ask_documents(tx, list(twins)).get().values())
        ]
        items = [
            Duplicate(document_id=each.id, external_ref=each.external_ref, state=each.state, dismissed=twins[each.id])
            for each in seen
        ]
        for each in seen:
            access.note_read(tx, each, "DUPLICATES")
        return Duplicates(items=items, next_cursor=None)

    return call.read(query)


@routes.command(
    "POST",
    "/documents/{documentId}/duplicate-dismissals",
    Scope.ADMIN,
    status=201,
    if_match=TAG,
    response=Dismissed,
    refusals=[errors.NoDuplicate, OwnDocument, HumansOnly],
)
def dismiss_duplicate(call: CurrentCall, document_id: DocumentId, body: Reasoned) -> Response:
    """Let a possible duplicate be submitted. It is then flagged for its approvers."""

    def act(tx: Tx, actor: Actor, document: Document) -> Reply:
        others = screening.dismiss_duplicates(tx, actor, document, call.tag, body.reason)
        view = Dismissed(document_id=document_id, dismissed_count=len(others), etag=str(document.tag))
        return reply(view, 201, tag=document.tag, document_id=document_id)

    return call.write_on(lambda tx, actor: sight.lock_document(tx, actor, document_id), act)


def _set_hold(call: Call, document_id: UUID, reason: str, *, on: bool) -> Response:
    def act(tx: Tx, actor: Actor, document: Document) -> Reply:
        changed, last = holds.set_hold(tx, actor, document, call.tag, reason, on=on)
        view = views.stored_document(tx, actor, changed, access.draft_of(tx, document_id), last)
        return reply(view, tag=changed.tag, document_id=document_id)

    return call.write_on(lambda tx, actor: sight.lock_document(tx, actor, document_id), act)


@routes.command(
    "POST", "/documents/{documentId}/hold", Scope.ADMIN, if_match=TAG, response=DocumentView, refusals=_HOLDING
)
def place_hold(call: CurrentCall, document_id: DocumentId, body: Reasoned) -> Response:
    """Stop a document from being paid. Its approval carries on."""
    return _set_hold(call, document_id, body.reason, on=True)


@routes.command(
    "POST", "/documents/{documentId}/lift-hold", Scope.ADMIN, if_match=TAG, response=DocumentView, refusals=_HOLDING
)
def lift_hold(call: CurrentCall, document_id: DocumentId, body: Reasoned) -> Response:
    return _set_hold(call, document_id, body.reason, on=False)
