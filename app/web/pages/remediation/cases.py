from collections.abc import Callable
from datetime import timedelta
from typing import Annotated
from uuid import UUID

from pydantic import StringConstraints
from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.downstream.payments.model import UNRESOLVED, CaseState
from app.downstream.payments.service import reading, remediation
from app.downstream.payments.service.remediation import Matter
from app.kernel.actor import Actor, Role
from app.kernel.model import Model
from app.web.language import N_, _
from app.web.page import Page
from app.web.paging import after, cursor_past
from app.web.routing import Pages

# No role guards the door: a document's owner may have to amend it. Each list holds only what its reader sees.
pages = Pages()
pages.nav(N_("Remediation"), "/remediation", roles=[Role.WORKFLOW_ADMIN, Role.AUDITOR], group="manage", order=45)

PAGE_SIZE = 50
_RESOLVED = [state for state in CaseState if state not in UNRESOLVED]
# In hours.
_WAITS = {"0": 0, "1": 1, "24": 24, "168": 168}


class Reasoned(Model):
    reason: Annotated[str, StringConstraints(min_length=3, max_length=10_000)]


@pages.get("/remediation")
def cases(page: Page) -> Response:
    resolved = page.query.get("show") == "resolved"
    states = _RESOLVED if resolved else UNRESOLVED
    found = page.read(lambda tx, actor: reading.case_page(tx, actor, states, after(page), PAGE_SIZE + 1))
    cursor = cursor_past(page, found, PAGE_SIZE, lambda each: each.case.id)
    return page.render("remediation/cases.html", cases=found[:PAGE_SIZE], cursor=cursor, resolved=resolved)


@pages.get("/remediation/unacknowledged")
def unacknowledged(page: Page) -> Response:
    hours, stalled = _WAITS.get(page.query.get("hours"), 0), page.query.get("show") == "stalled"
    listing = reading.stalled if stalled else reading.unacknowledged

    def query(tx: Tx, actor: Actor) -> list[reading.Waiting]:
        return listing(tx, actor, None, tx.now - timedelta(hours=hours), after(page), PAGE_SIZE + 1)

    found = page.read(query)
    cursor = cursor_past(page, found, PAGE_SIZE, lambda each: each.document.id)
    return page.render(
        "remediation/unacknowledged.html", waiting=found[:PAGE_SIZE], cursor=cursor, hours=hours, stalled=stalled
    )


@pages.get("/remediation/{case_id:uuid}")
def case(page: Page, case_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> tuple[reading.ShownCase, reading.Overview | None]:
        shown = reading.case(tx, actor, case_id)
        return shown, reading.overview(tx, actor, shown.document)

    shown, downstream = page.read(query)
    return page.render("remediation/case.html", shown=shown, downstream=downstream, unresolved=UNRESOLVED)


@pages.post("/remediation/{case_id:uuid}/retry", again=case)
def retry(page: Page, case_id: UUID) -> Response:
    return _handle(page, case_id, remediation.retry, _("The other system has been asked to try again."))


@pages.post("/remediation/{case_id:uuid}/close", again=case)
def close(page: Page, case_id: UUID) -> Response:
    return _handle(page, case_id, remediation.close, _("The case is closed."))


@pages.post("/remediation/{case_id:uuid}/amend", again=case)
def amend(page: Page, case_id: UUID) -> Response:
    notice = _("The approval no longer stands. Correct the document and submit it again.")
    return _handle(page, case_id, remediation.amend, notice)


def _handle(page: Page, case_id: UUID, command: Callable[[Tx, Actor, Matter, str], Matter], notice: str) -> Response:
    reason = page.form.parse(Reasoned).reason

    def act(tx: Tx, actor: Actor, matter: Matter) -> Reply:
        command(tx, actor, matter, reason)
        return page.done(f"/remediation/{case_id}", notice, document_id=matter.document.id)

    return page.write_on(lambda tx, actor: remediation.lock(tx, actor, case_id), act)
