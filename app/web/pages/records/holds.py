from uuid import UUID

from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.model import Model
from app.records.retention.model import NewHold, Reason
from app.records.retention.service import holds
from app.web.language import _, ngettext
from app.web.page import Page
from app.web.pages.records.shared import PAGE_SIZE, pages, words
from app.web.paging import after, cursor


class Reasoned(Model):
    reason: Reason


@pages.get("/records")
def hold_list(page: Page) -> Response:
    released_too = page.query.get("show") == "all"
    (found, last), names = page.read(
        lambda tx, actor: (holds.listed(tx, actor, after(page), PAGE_SIZE, released_too=released_too), words(page, tx))
    )
    return page.render(
        "records/holds.html", holds=found, cursor=cursor(page, last), released_too=released_too, words=names
    )


@pages.post("/records/holds", again=hold_list)
def place(page: Page) -> Response:
    new = page.form.parse(NewHold)

    def act(tx: Tx, actor: Actor) -> Reply:
        shown = holds.place(tx, actor, new)
        count = holds.count_covered(tx, actor, shown) or 0
        notice = ngettext(
            "The hold is in place. It covers {n} document so far.",
            "The hold is in place. It covers {n} documents so far.",
            count,
        )
        return page.done("/records", notice.format(n=count), document_id=new.document_id)

    return page.write(act, configures=True)


@pages.post("/records/holds/{hold_id:uuid}/release", again=hold_list)
def release(page: Page, hold_id: UUID) -> Response:
    reason = page.form.parse(Reasoned).reason

    def act(tx: Tx, actor: Actor, shown: holds.Shown) -> Reply:
        holds.release(tx, actor, shown, reason)
        return page.done("/records", _("The hold is released."))

    return page.write_on(lambda tx, actor: holds.find(tx, actor, hold_id), act, configures=True)
