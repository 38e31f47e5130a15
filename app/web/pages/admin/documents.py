"""Documents that cannot be routed, possible duplicates, and payment holds."""

from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.authz.model import Sight
from app.authz.rules.actors import against_administering
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.service import sight, submit
from app.intake.model import Document
from app.intake.rules.search import Summary, summary
from app.intake.service import access, screening
from app.kernel.actor import Actor, Role
from app.kernel.model import Reasoned
from app.kernel.refusal import NotFound, Refusal
from app.queries.holds import on_hold
from app.queries.search import Search, search
from app.queries.unroutable import unroutable
from app.web.briefs import of_summary
from app.web.language import _, explain
from app.web.page import Page
from app.web.pages.admin.common import OVERSEERS, PAGE
from app.web.pages.policy.common import show
from app.web.paging import after, cursor, cursor_past
from app.web.routing import Pages

pages = Pages(roles=OVERSEERS)

_DOCUMENT = "/admin/attention/documents/{document_id:uuid}"
_ADMINS = (Role.WORKFLOW_ADMIN,)


@pages.get("/admin/attention/unroutable")
def list_unroutable_documents(page: Page) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        found = unroutable(tx, actor, after(page), PAGE + 1)
        return {
            "rows": [
                (document, of_summary(tx, document, summary(draft.content)), draft.refusal)
                for document, draft in found[:PAGE]
            ],
            "cursor": cursor_past(page, found, PAGE, lambda row: row[0].id),
        }

    return show(page, "admin/unroutable.html", query)


@pages.get("/admin/attention/holds")
def list_holds(page: Page) -> Response:
    words = page.query.get("q")[:200]

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        start = after(page)
        hits, last = search(tx, actor, Search(q=words), start, PAGE) if words else on_hold(tx, actor, start, PAGE)
        rows = [(hit.document, of_summary(tx, hit.document, hit.summary)) for hit in hits]
        return {"rows": rows, "cursor": cursor(page, last), "q": words}

    return show(page, "admin/holds.html", query)


@pages.get(_DOCUMENT)
def document_controls(page: Page, document_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        seen = sight.read_document(tx, actor, document_id, "DUPLICATES")
        if seen.sight is not Sight.FULL:
            raise NotFound
        document, draft = seen.document, access.draft_of(tx, document_id)
        twins = screening.twins_of(tx, document)
        others = [
            each.document
            for each in sight.of_documents(tx, actor, access.ask_documents(tx, list(twins)).get().values())
        ]
        for other in others:
            access.note_read(tx, other, "DUPLICATES")
        summaries = access.ask_summaries(tx, [document_id, *(other.id for other in others)]).get()
        entity = document.legal_entity_ref
        administers = actor.holds(*_ADMINS, entity=entity)
        barred = against_administering(actor, entity, document.relations(actor.membership_id))
        return {
            "document": document,
            "brief": of_summary(tx, document, summaries.get(document_id, Summary())),
            "summary": summaries.get(document_id, Summary()),
            "refused": draft.refusal if draft and document.state != "CANCELLED" else None,
            "twins": [
                (other, of_summary(tx, other, said := summaries.get(other.id, Summary())), said, twins[other.id])
                for other in others
            ],
            "undismissed": not all(twins.values()),
            "administers": administers,
            "barred": explain(barred) if barred and administers else [],
            "steps_in": barred is None,
        }

    return show(page, "admin/document.html", query)


@pages.post(f"{_DOCUMENT}/retry", again=document_controls, roles=_ADMINS)
def retry_submission(page: Page, document_id: UUID) -> Response:
    def act(tx: Tx, actor: Actor, document: Document) -> Reply | Refusal:
        outcome = submit.retry(tx, actor, document, page.form.tag)
        if isinstance(outcome, Refusal):
            return outcome
        return page.done("/admin/attention/unroutable", _("The document is submitted."), document_id=document_id)

    return page.write_on(lambda tx, actor: sight.lock_document(tx, actor, document_id), act)


@pages.post(f"{_DOCUMENT}/dismiss", again=document_controls, roles=_ADMINS)
def dismiss_duplicate(page: Page, document_id: UUID) -> Response:
    def act(tx: Tx, actor: Actor, document: Document) -> Reply:
        screening.dismiss_duplicates(tx, actor, document, page.form.tag, page.form.parse(Reasoned).reason)
        notice = _("It can now be submitted, and stays flagged for its approvers.")
        return page.done(f"/admin/attention/documents/{document_id}", notice, document_id=document_id)

    return page.write_on(lambda tx, actor: sight.lock_document(tx, actor, document_id), act)
