from uuid import UUID

from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.model import parse
from app.records.retention.model import NewErasure, Selection
from app.records.retention.service import erasures
from app.web.language import _
from app.web.page import Page
from app.web.pages.records.shared import PAGE_SIZE, pages, words
from app.web.paging import after, cursor, cursor_past

_FILTERS = ("documentType", "legalEntityRef", "outcome")


@pages.get("/records/preview")
def preview(page: Page) -> Response:
    sent = page.form if page.request.method == "POST" else page.query
    typed = {name: value for name in _FILTERS if (value := sent.get(name))}
    selection = parse(Selection, typed)
    found, names = page.read(
        lambda tx, actor: (erasures.preview(tx, actor, selection, after(page), PAGE_SIZE), words(page, tx))
    )
    return page.render(
        "records/preview.html",
        preview=found,
        documents=found.documents[:PAGE_SIZE],
        cursor=cursor_past(page, found.documents, PAGE_SIZE, lambda each: each.document.id),
        typed=typed,
        words=names,
    )


@pages.post("/records/erasures", again=preview)
def start(page: Page) -> Response:
    new = page.form.parse(NewErasure)

    def act(tx: Tx, actor: Actor) -> Reply:
        erasures.request(tx, actor, new)
        return page.done("/records/erasures", _("The erasure has started. A hold still saves what it has not reached."))

    return page.write(act, configures=True)


@pages.get("/records/erasures")
def erasure_list(page: Page) -> Response:
    (found, last), names = page.read(
        lambda tx, actor: (erasures.listed(tx, actor, after(page), PAGE_SIZE), words(page, tx))
    )
    return page.render("records/erasures.html", erasures=found, cursor=cursor(page, last), words=names)


@pages.get("/records/erasures/{erasure_id:uuid}/certificate")
def certificate(page: Page, erasure_id: UUID) -> Response:
    content = page.read(lambda tx, actor: erasures.certificate_of(tx, erasures.find(tx, actor, erasure_id)))
    return page.download(content, f"erasure-{erasure_id}.json", "application/json")
