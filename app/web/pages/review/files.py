"""Files. An original comes from the files' own origin; only a picture that we have drawn is shown from this one."""

import base64
from uuid import UUID

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from app.attachments import previews, rules
from app.attachments.model import Attachment
from app.commands import attachments, file_links
from app.execution.rules.standing import require
from app.kernel.refusal import Refusal
from app.web.language import explain
from app.web.page import Page
from app.web.routing import Pages

pages = Pages()

FILE = "/documents/{document_id:uuid}/files/{attachment_id:uuid}"


def _usable(page: Page, document_id: UUID, attachment_id: UUID, what: str) -> Attachment:
    file = page.read(lambda tx, actor: attachments.read(tx, actor, document_id, attachment_id, what))
    require(rules.against_using([file]))
    return file


def _link(page: Page, document_id: UUID, attachment_id: UUID) -> str:
    """Made when it is followed, since a link lasts minutes and a page can stay open for hours."""
    _usable(page, document_id, attachment_id, "ATTACHMENT_LINK")
    ticket = file_links.Ticket(
        page.slug, page.actor.identity, document_id, attachment_id, page.now + file_links.LIFETIME
    )
    return file_links.address(page.services.secret_key, page.services.files_origin, ticket)


@pages.get(FILE)
def original(page: Page, document_id: UUID, attachment_id: UUID) -> Response:
    return Response(None, 303, {"Location": _link(page, document_id, attachment_id)})


@pages.get(f"{FILE}/preview")
def first_page(page: Page, document_id: UUID, attachment_id: UUID) -> Response:
    return Response(None, 303, {"Location": f"{_link(page, document_id, attachment_id)}/pages/1"})


@pages.get(f"{FILE}/pages/{{number:int}}")
async def file_page(page: Page, document_id: UUID, attachment_id: UUID, number: int) -> Response:
    """Async, so that waiting for a turn to draw holds no thread that an approval needs."""
    file = await run_in_threadpool(_usable, page, document_id, attachment_id, "PREVIEW")
    picture, count, fault = None, 0, None
    try:
        if file.detected_media_type not in previews.MEDIA_TYPES:
            raise previews.NoPreview
        drawn = await page.services.draw(page.services.storage.blobs, file, number)
        picture, count = base64.b64encode(drawn.png).decode(), drawn.pages
    except Refusal as refusal:
        fault = explain(refusal)[0]
    template = "review/sheet.html" if page.is_htmx else "review/viewer.html"
    return await run_in_threadpool(
        page.render, template, None, file=file, number=number, count=count, picture=picture, fault=fault
    )
