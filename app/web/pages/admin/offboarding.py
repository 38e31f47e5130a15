"""Offboarding a member, after a preview of what it moves and what it blocks."""

from typing import Any

from starlette.responses import Response

from app.commands import offboard_run
from app.commands.offboard import Offboarding
from app.commands.offboard_run import OffboardingResult
from app.db.tx import Tx
from app.execution.service import sight
from app.intake.rules.search import Summary
from app.intake.service import access
from app.kernel.actor import Actor, Role
from app.web.briefs import of_summary
from app.web.page import Page
from app.web.pages.policy.common import show
from app.web.routing import Pages

pages = Pages(roles=(Role.WORKFLOW_ADMIN,))

_PATH = "/admin/people/offboarding"
_MOST = 200


@pages.get(_PATH)
def offboarding_form(page: Page) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        # It lists everyone, which an administrator of one legal entity may not.
        actor.require(Role.WORKFLOW_ADMIN)
        return {"leaver": page.form.get("memberRef") or page.query.get("member")}

    return show(page, "admin/offboarding.html", query)


@pages.post(f"{_PATH}/change")
def change_offboarding(page: Page) -> Response:
    return offboarding_form(page)


@pages.post(f"{_PATH}/preview", again=offboarding_form)
def preview_offboarding(page: Page) -> Response:
    body = page.form.parse(Offboarding)
    return show(
        page,
        "admin/offboarded.html",
        lambda tx, actor: _account(tx, actor, body, offboard_run.preview(tx, actor, body)),
    )


@pages.post(_PATH, again=offboarding_form)
def offboard_member(page: Page) -> Response:
    """The account is stored only with the command, so it is the answer. Loading it again replays it."""
    body = page.form.parse(Offboarding)
    reply = offboard_run.carry_out(page.services.gateway, page.caller, page.attempt, body)
    result = OffboardingResult.model_validate_json(reply.body)
    return show(page, "admin/offboarded.html", lambda tx, actor: _account(tx, actor, body, result))


def _account(tx: Tx, actor: Actor, body: Offboarding, result: OffboardingResult) -> dict[str, Any]:
    shown = sorted(result.documents, key=lambda each: not each.blocked)[:_MOST]
    ids = [each.document_id for each in shown if each.document_id]
    documents, summaries = access.ask_documents(tx, ids), access.ask_summaries(tx, ids)
    briefs = {}
    for seen in sight.of_documents(tx, actor, documents.get().values()):
        access.note_read(tx, seen.document, "OFFBOARDING")
        briefs[seen.document.id] = of_summary(tx, seen.document, summaries.get().get(seen.document.id, Summary()))
    rows = [(each, briefs.get(each.document_id) if each.document_id else None) for each in shown]
    return {"body": body, "result": result, "rows": rows}
