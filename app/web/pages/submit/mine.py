"""My documents: where each stands, and with whom."""

from dataclasses import dataclass
from uuid import UUID

from starlette.responses import Response

from app.db.tx import Tx
from app.execution.service import runs
from app.intake.model import Document, DocumentState
from app.intake.rules import rights
from app.intake.rules.search import Summary
from app.intake.service import access
from app.kernel.actor import Actor
from app.kernel.model import parse
from app.policy.service import current as policies
from app.queries.search import Search, search
from app.web.language import N_
from app.web.page import Page
from app.web.pages.submit import choices
from app.web.routing import Pages

pages = Pages(roles=rights.SUBMITTERS)
pages.nav(N_("My documents"), "/my-documents", order=22)

_PAGE_SIZE = 20


@dataclass(frozen=True, slots=True)
class Item:
    document: Document
    summary: Summary
    kind_name: str
    editable: bool
    unroutable: bool
    waits_for: list[str]


@pages.get("/my-documents")
def mine(page: Page) -> Response:
    wanted = parse(Search, {"ownerRef": page.actor.ref, "state": page.query.get("state") or None})
    after = page.unseal("my documents", page.query.get("after"))

    def query(tx: Tx, actor: Actor) -> tuple[list[Item], UUID | None]:
        hits, last = search(tx, actor, wanted, UUID(after) if after else None, _PAGE_SIZE)
        drafts, kinds = access.drafts_of(tx, [hit.document.id for hit in hits]), policies.policy(tx).types
        refused = {document_id for document_id, draft in drafts.items() if draft.refusal}
        return [
            Item(
                hit.document,
                hit.summary,
                choices.name_of(kinds[hit.document.document_type]),
                editable=not rights.against_editing(actor, hit.document),
                unroutable=hit.document.id in refused,
                waits_for=_waits_for(tx, hit.document),
            )
            for hit in hits
        ], last

    items, last = page.read(query)
    return page.render("submit/mine.html", items=items, cursor=last and page.seal("my documents", last))


def _waits_for(tx: Tx, document: Document) -> list[str]:
    run = runs.latest(tx, document) if document.state in (DocumentState.IN_REVIEW, DocumentState.PAUSED) else None
    if run is None:
        return []
    if run.investigation and run.investigation.state == "OPEN":
        people = [run.investigation.investigator_membership_id]
    elif run.investigation:
        people = [run.investigation.opened_by_membership_id]
    else:
        people = [
            each.assigned_membership_id for each in run.tasks.values() if each.state == "ACTIONABLE" and each.required
        ]
    return [runs.world(tx).roster.by_id[person].display_name for person in people]
