"""Handing a task over, and adding an approver."""

from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.model.entries import Member
from app.execution.model import Run, StepState, Task
from app.execution.rules import handover
from app.execution.rules.standing import require, tasks_for
from app.execution.service import runs, sight
from app.kernel.actor import Actor
from app.web import briefs, words
from app.web.language import _
from app.web.page import Page
from app.web.pages.review import people
from app.web.pages.review.bodies import Handing
from app.web.pages.review.deciding import RUN, TASK, back_to, by_run, by_task, of_document, onward
from app.web.pages.review.document import show_document
from app.web.routing import Pages

pages = Pages()


@pages.get(f"{TASK}/hand-over")
def handing_over(page: Page, document_id: UUID, task_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        run, world = of_document(sight.read_by_task(tx, actor, task_id, "DOCUMENT"), document_id), runs.world(tx)
        task = run.tasks[task_id]
        require(handover.against_reassigning(run, task, actor, world))
        found = people.choices(
            page, world.roster, lambda one: isinstance(handover.successor_of(run, task, one, world), Task)
        )
        step = words.step_name(run.plan_of(run.step_of(task)))
        return {"about": briefs.of_run(tx, run), "task": task, "step": step, "people": found}

    return page.render("review/hand_over.html", **page.read(query))


@pages.post(f"{TASK}/hand-over", again=(handing_over, show_document))
def reassign_task(page: Page, document_id: UUID, task_id: UUID) -> Response:
    body, tag = page.form.parse(Handing), page.form.tag

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        was_mine = run.tasks[task_id] in tasks_for(run, actor.membership_id, runs.world(tx))
        runs.apply(
            tx, actor, run, lambda world: handover.reassign(run, actor, task_id, tag, body.person, body.reason, world)
        )
        notice = _("The task is now with {person}.").format(
            person=runs.world(tx).roster.by_id[body.person].display_name
        )
        return onward(page, run, task_id, notice) if was_mine else back_to(page, document_id, notice)

    return page.write_on(by_task(document_id, task_id), act)


@pages.get(f"{RUN}/add-approver")
def adding(page: Page, document_id: UUID, workflow_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        run, world = of_document(sight.read_run(tx, actor, workflow_id, "DOCUMENT")[0], document_id), runs.world(tx)
        require(handover.against_adding(run, actor, world))
        steps = [step for step in run.steps.values() if step.state in (StepState.ACTIVE, StepState.PENDING)]

        def fits(member: Member) -> bool:
            return any(isinstance(handover.additional_task(run, step, member, world), Task) for step in steps)

        return {
            "about": briefs.of_run(tx, run),
            "run": run,
            "steps": [(step.step_key, words.step_name(run.plan_of(step))) for step in steps],
            "people": people.choices(page, world.roster, fits),
        }

    return page.render("review/add_approver.html", **page.read(query))


@pages.post(f"{RUN}/add-approver", again=(adding, show_document))
def add_approver(page: Page, document_id: UUID, workflow_id: UUID) -> Response:
    body, tag = page.form.parse(Handing), page.form.tag

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        runs.apply(
            tx,
            actor,
            run,
            lambda world: handover.add_approver(run, actor, tag, body.person, body.step_key, body.reason, world),
        )
        name = runs.world(tx).roster.by_id[body.person].display_name
        return back_to(page, document_id, _("{person} now has to approve too.").format(person=name))

    return page.write_on(by_run(document_id, workflow_id), act)
