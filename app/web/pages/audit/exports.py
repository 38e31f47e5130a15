"""Following, downloading and deleting one's exports."""

from uuid import UUID

from starlette.responses import Response, StreamingResponse

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.kernel.actor import Actor, Role
from app.records.exports import service
from app.records.exports.model import Export
from app.web.language import N_, _
from app.web.page import Page
from app.web.pages.audit import words
from app.web.pages.audit.asking import PAGE_SIZE, type_names
from app.web.paging import after, cursor_past
from app.web.routing import Pages

pages = Pages(roles=[Role.AUDITOR], keeps_records=True)
pages.nav(N_("Exports"), "/audit/exports", group="records", order=62)


@pages.get("/audit/exports")
def list_exports(page: Page) -> Response:
    found = page.read(lambda tx, actor: service.newest(tx, actor, after(page), PAGE_SIZE + 1))
    cursor = cursor_past(page, found, PAGE_SIZE, lambda each: each.export.id)
    return page.render("audit/exports.html", exports=found[:PAGE_SIZE], cursor=cursor, words=words)


@pages.get("/audit/exports/{export_id:uuid}")
def show_export(page: Page, export_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> tuple[service.Followed, dict[str, str]]:
        followed = service.follow(tx, actor, service.own(tx, actor, export_id), with_totals=True)
        return followed, type_names(tx)

    followed, names = page.read(query)
    return page.render("audit/export.html", followed=followed, type_names=names, words=words)


@pages.get("/audit/exports/{export_id:uuid}/file")
def download_export(page: Page, export_id: UUID) -> Response:
    file = page.read(lambda tx, actor: service.download(tx, actor, export_id))
    return StreamingResponse(file.chunks(page.services.storage.blobs), headers=file.headers)


@pages.post("/audit/exports/{export_id:uuid}/delete", again=show_export)
def delete_export(page: Page, export_id: UUID) -> Response:
    def act(tx: Tx, actor: Actor, export: Export) -> Reply:
        service.delete(tx, actor, export)
        return page.done("/audit/exports", _("The export is deleted."))

    return page.write_on(lambda tx, actor: service.own(tx, actor, export_id, lock=True), act)
