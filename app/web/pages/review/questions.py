"""Pausing for a question, answering it, and going on."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.errors import InvestigationNotOpen
from app.execution.model import Investigation, Run, World
from app.execution.rules import investigate
from app.execution.rules.standing import require, standing
from app.execution.service import runs, sight
from app.kernel.actor import Actor
from app.kernel.model import Reasoned
from app.web import briefs
from app.web.language import _
from app.web.page import Page
from app.web.pages.review import people
from app.web.pages.review.bodies import Answer, Handing, Question
from app.web.pages.review.deciding import RUN, TASK, back_to, by_task, of_document, onward
from app.web.pages.review.document import show_document
from app.web.routing import Pages

pages = Pages()

QUESTION = "/documents/{document_id:uuid}/questions/{investigation_id:uuid}"


@pages.get(f"{TASK}/ask")
def asking(page: Page, document_id: UUID, task_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        run, world = of_document(sight.read_by_task(tx, actor, task_id, "DOCUMENT"), document_id), runs.world(tx)
        require(standing(run, run.tasks[task_id], actor, world))
        found = people.choices(
            page, world.roster, lambda one: investigate.can_investigate(run, one.membership_id, world)
        )
        return {"about": briefs.of_run(tx, run), "run": run, "people": found}

    return page.render("review/ask.html", **page.read(query))


@pages.post(f"{TASK}/ask", again=(asking, show_document))
def open_investigation(page: Page, document_id: UUID, task_id: UUID) -> Response:
    body, tag = page.form.parse(Question), page.form.tag

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        runs.apply(
            tx,
            actor,
            run,
            lambda world: investigate.open_investigation(run, actor, tag, body.person, body.question, world),
        )
        notice = _("You asked {person}. The review is paused until you resume it.")
        return onward(page, run, task_id, notice.format(person=runs.world(tx).roster.by_id[body.person].display_name))

    return page.write_on(by_task(document_id, task_id), act)


def _steer(
    page: Page,
    document_id: UUID,
    investigation_id: UUID,
    rule: Callable[[Run, Actor, Investigation, World], object],
    notice: str,
) -> Response:
    def find(tx: Tx, actor: Actor) -> tuple[Run, Investigation]:
        run, case = sight.lock_by_aside(tx, actor, Investigation, investigation_id)
        return of_document(run, document_id), case

    def act(tx: Tx, actor: Actor, found: tuple[Run, Investigation]) -> Reply:
        run, case = found
        runs.apply(tx, actor, run, lambda world: rule(run, actor, case, world))
        return back_to(page, document_id, notice)

    return page.write_on(find, act)


@pages.post(f"{QUESTION}/answer", again=show_document)
def respond_to_investigation(page: Page, document_id: UUID, investigation_id: UUID) -> Response:
    text, tag = page.form.parse(Answer).answer, page.form.tag

    def rule(run: Run, actor: Actor, case: Investigation, world: World) -> object:
        return investigate.answer(run, actor, case, tag, text, world)

    return _steer(page, document_id, investigation_id, rule, _("Your answer was sent."))


@pages.post(f"{QUESTION}/resume", again=show_document)
def resume_workflow(page: Page, document_id: UUID, investigation_id: UUID) -> Response:
    def rule(run: Run, actor: Actor, case: Investigation, world: World) -> object:
        return investigate.resume(run, actor, case, page.form.tag, world)

    return _steer(page, document_id, investigation_id, rule, _("The review has resumed."))


@pages.post(f"{QUESTION}/withdraw", again=show_document)
def withdraw_investigation(page: Page, document_id: UUID, investigation_id: UUID) -> Response:
    reason = page.form.parse(Reasoned).reason

    def rule(run: Run, actor: Actor, case: Investigation, world: World) -> object:
        return investigate.withdraw(run, actor, case, page.form.tag, reason, world)

    return _steer(page, document_id, investigation_id, rule, _("The review has resumed."))


@pages.get(f"{RUN}/pass-question")
def passing(page: Page, document_id: UUID, workflow_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        run, world = of_document(sight.read_run(tx, actor, workflow_id, "DOCUMENT")[0], document_id), runs.world(tx)
        if (case := run.investigation) is None:
            raise InvestigationNotOpen
        require(investigate.against_reassigning(run, case, actor))
        taken = (case.opened_by_membership_id, case.investigator_membership_id)
        found = people.choices(
            page,
            world.roster,
            lambda one: one.membership_id not in taken and investigate.can_investigate(run, one.membership_id, world),
        )
        return {"about": briefs.of_run(tx, run), "run": run, "people": found}

    return page.render("review/pass_question.html", **page.read(query))


@pages.post(f"{RUN}/questions/{{investigation_id:uuid}}/pass", again=(passing, show_document))
def reassign_investigation(page: Page, document_id: UUID, workflow_id: UUID, investigation_id: UUID) -> Response:
    body = page.form.parse(Handing)

    def rule(run: Run, actor: Actor, case: Investigation, world: World) -> object:
        return investigate.reassign(run, actor, case, page.form.tag, body.person, body.reason, world)

    return _steer(page, document_id, investigation_id, rule, _("The question was passed on."))
