from typing import Annotated
from uuid import UUID

from fastapi import Path, Query, Response

from app.api.call import CurrentCall, reply
from app.api.paging import Page, Paging
from app.api.routing import Routes
from app.api.views import retention as views
from app.api.views.operations import OperationView, operation_view
from app.api.views.retention import ErasureItem, ErasurePreview, ErasureView
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor, Scope
from app.records.retention.certificate import SaltedCertificate
from app.records.retention.errors import NoCertificateYet, NothingDue, PreviewOutdated
from app.records.retention.model import NewErasure, Selection
from app.records.retention.service import erasures

routes = Routes("Retention")

ErasureId = Annotated[UUID, Path(alias="erasureId")]


class PreviewParameters(Selection, Paging):
    pass


@routes.query("/erasure-preview", Scope.AUDIT, response=ErasurePreview)
def preview_erasure(call: CurrentCall, parameters: Annotated[PreviewParameters, Query()]) -> Response:
    """What an erasure would remove now and what it would keep, within your legal entities and clearances."""

    def query(tx: Tx, actor: Actor) -> ErasurePreview:
        pager = call.pager(tx, actor, parameters)
        preview = erasures.preview(tx, actor, parameters, pager.after_id, pager.limit)
        page, cursor = pager.cut(preview.documents, lambda each: each.document.id)
        return views.preview_view(directory.roster(tx), preview, page, cursor)

    return call.read(query)


@routes.command(
    "POST", "/erasures", Scope.AUDIT, status=202, response=OperationView, refusals=[NothingDue, PreviewOutdated]
)
def start_erasure(call: CurrentCall, body: NewErasure) -> Response:
    """Erase what was previewed, for good. The operation's id is also the erasure's."""

    def act(tx: Tx, actor: Actor) -> Reply:
        operation = erasures.request(tx, actor, body)
        return reply(operation_view(operation), 202, location=call.link(f"/operations/{operation.id}"))

    return call.write(act, configures=True)


@routes.query("/erasures", Scope.AUDIT, response=Page[ErasureView])
def list_erasures(call: CurrentCall, paging: Annotated[Paging, Query()]) -> Response:
    """Newest first. One that covers restricted documents is shown only to those who are cleared for them."""

    def query(tx: Tx, actor: Actor) -> Page[ErasureView]:
        pager = call.pager(tx, actor, paging)
        found, last = erasures.listed(tx, actor, pager.after_id, pager.limit)
        items = [views.erasure_view(directory.roster(tx), each) for each in found]
        return Page[ErasureView](items=items, next_cursor=pager.cursor(last))

    return call.read(query)


@routes.query("/erasures/{erasureId}", Scope.AUDIT, response=ErasureView)
def get_erasure(call: CurrentCall, erasure_id: ErasureId) -> Response:
    def query(tx: Tx, actor: Actor) -> ErasureView:
        return views.erasure_view(directory.roster(tx), erasures.progress_of(tx, erasures.find(tx, actor, erasure_id)))

    return call.read(query)


@routes.query("/erasures/{erasureId}/documents", Scope.AUDIT, response=Page[ErasureItem])
def list_erasure_documents(call: CurrentCall, erasure_id: ErasureId, paging: Annotated[Paging, Query()]) -> Response:
    """What became of each document, in order of id."""

    def query(tx: Tx, actor: Actor) -> Page[ErasureItem]:
        erasure, pager = erasures.find(tx, actor, erasure_id), call.pager(tx, actor, paging)
        found = erasures.items_of(tx, erasure, pager.after_id, pager.limit + 1)
        page, cursor = pager.cut(found, lambda each: each.document_id)
        return Page[ErasureItem](items=[views.item_view(each) for each in page], next_cursor=cursor)

    return call.read(query)


@routes.query("/erasures/{erasureId}/certificate", Scope.AUDIT, response=SaltedCertificate, refusals=[NoCertificateYet])
def get_erasure_certificate(call: CurrentCall, erasure_id: ErasureId) -> Response:
    """The SHA-256 of these very bytes is in the ledger's entry ERASURE_CERTIFIED."""
    return call.read(lambda tx, actor: Reply(200, erasures.certificate_of(tx, erasures.find(tx, actor, erasure_id))))
