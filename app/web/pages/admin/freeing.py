"""The commands that free a blocked or outdated run."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.compiler.errors import CannotRoute
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.errors import InvestigationNotOpen
from app.execution.model import Investigation, Run, TaskState, World
from app.execution.rules import handover, investigate
from app.execution.rules.blocked import obstacles
from app.execution.service import ending, restart, runs, sight
from app.kernel.actor import Actor
from app.kernel.model import Reasoned
from app.kernel.refusal import NotFound, Refusal
from app.web.language import _, explain
from app.web.page import Page
from app.web.pages.admin.blocked import ADMINS, RUN, blocked_workflow, overseen_run
from app.web.pages.admin.common import brief_of_run
from app.web.pages.policy.common import attempt, show
from app.web.routing import Pages

pages = Pages(roles=ADMINS)


class _Handover(Reasoned):
    to_membership_id: UUID


def _command(page: Page, workflow_id: UUID, notice: str, do: Callable[[Tx, Actor, Run], Run | None]) -> Response:
    """`do` gives the run that takes this one's place, if any."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        after_it = do(tx, actor, run) or run
        # One command may not be enough, and then the rest are on the run's page.
        more = f"/runs/{after_it.workflow.id}" if obstacles(after_it, runs.world(tx)) else ""
        return page.done(f"/admin/attention{more}", notice, document_id=run.document.id)

    return page.write_on(lambda tx, actor: sight.lock_run(tx, actor, workflow_id), act)


@pages.post(RUN + "/tasks/{task_id:uuid}/reassign", again=blocked_workflow)
def reassign_task(page: Page, workflow_id: UUID, task_id: UUID) -> Response:
    def do(tx: Tx, actor: Actor, run: Run) -> None:
        if task_id not in run.tasks:
            raise NotFound
        body, tag = page.form.parse(_Handover), page.form.tag
        to, reason = body.to_membership_id, body.reason
        runs.apply(tx, actor, run, lambda world: handover.reassign(run, actor, task_id, tag, to, reason, world))

    return _command(page, workflow_id, _("The task is reassigned."), do)


def _on_question(
    page: Page, workflow_id: UUID, notice: str, rule: Callable[[Run, Actor, Investigation, World], object]
) -> Response:
    def do(tx: Tx, actor: Actor, run: Run) -> None:
        if (case := run.investigation) is None:
            raise InvestigationNotOpen
        runs.apply(tx, actor, run, lambda world: rule(run, actor, case, world))

    return _command(page, workflow_id, notice, do)


@pages.post(f"{RUN}/question/reassign", again=blocked_workflow)
def reassign_investigation(page: Page, workflow_id: UUID) -> Response:
    body, tag = page.form.parse(_Handover), page.form.tag
    to, reason = body.to_membership_id, body.reason
    return _on_question(
        page,
        workflow_id,
        _("The question is passed on."),
        lambda run, actor, case, world: investigate.reassign(run, actor, case, tag, to, reason, world),
    )


@pages.post(f"{RUN}/question/withdraw", again=blocked_workflow)
def withdraw_investigation(page: Page, workflow_id: UUID) -> Response:
    reason, tag = page.form.parse(Reasoned).reason, page.form.tag
    return _on_question(
        page,
        workflow_id,
        _("The review goes on."),
        lambda run, actor, case, world: investigate.withdraw(run, actor, case, tag, reason, world),
    )


@pages.post(f"{RUN}/resume", again=blocked_workflow)
def resume_workflow(page: Page, workflow_id: UUID) -> Response:
    return _on_question(
        page,
        workflow_id,
        _("The review goes on."),
        lambda run, actor, case, world: investigate.resume(run, actor, case, page.form.tag, world),
    )


@pages.post(f"{RUN}/withdraw", again=blocked_workflow)
def withdraw_workflow(page: Page, workflow_id: UUID) -> Response:
    reason, notice = page.form.parse(Reasoned).reason, _("The document is a draft again.")
    return _command(
        page, workflow_id, notice, lambda tx, actor, run: ending.withdraw(tx, actor, run, page.form.tag, reason)
    )


@pages.post(f"{RUN}/cancel", again=blocked_workflow)
def cancel_workflow(page: Page, workflow_id: UUID) -> Response:
    reason, notice = page.form.parse(Reasoned).reason, _("The document is cancelled.")
    return _command(
        page, workflow_id, notice, lambda tx, actor, run: ending.cancel(tx, actor, run, page.form.tag, reason)
    )


@pages.get(f"{RUN}/migrate")
def preview_migration(page: Page, workflow_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        run = overseen_run(tx, actor, workflow_id, "MIGRATION")
        proposed = attempt(lambda: restart.preview_migration(tx, actor, run))
        refusal = proposed if isinstance(proposed, Refusal) else None
        return {
            "run": run,
            "brief": brief_of_run(tx, run),
            "proposed": None if refusal else proposed,
            "unroutable": isinstance(refusal, CannotRoute),
            "why_not": [*explain(refusal), *(error.message for error in refusal.errors[:5])] if refusal else [],
            "repeated": [task for task in run.tasks.values() if task.state == TaskState.APPROVED],
        }

    return show(page, "admin/migrate.html", query)


@pages.post(f"{RUN}/migrate", again=preview_migration)
def migrate_workflow(page: Page, workflow_id: UUID) -> Response:
    reason, notice = page.form.parse(Reasoned).reason, _("The review has started again under today's policy.")
    return _command(
        page, workflow_id, notice, lambda tx, actor, run: restart.migrate(tx, actor, run, page.form.tag, reason)
    )
