"""Runs that cannot finish, or that follow an old policy, and the commands that free them."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.compiler.errors import CannotRoute
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.errors import InvestigationNotOpen
from app.execution.model import Investigation, Run, Task, TaskState, World
from app.execution.rules import actions, handover, investigate
from app.execution.rules.blocked import Obstacle, obstacles
from app.execution.rules.standing import against_stepping_in, delegation_for
from app.execution.service import ending, restart, runs, sight
from app.kernel.actor import Actor, Role
from app.kernel.model import Reasoned
from app.kernel.refusal import NotFound, Refusal
from app.queries.obstacles import ways_out
from app.queries.workflows import live_runs
from app.web.language import N_, _, explain
from app.web.page import Page
from app.web.pages.admin.common import OVERSEERS, PAGE, brief_of_run
from app.web.pages.policy.common import attempt, show
from app.web.pages.policy.terms import BARS
from app.web.paging import after, cursor
from app.web.routing import Pages

pages = Pages(roles=OVERSEERS)
pages.nav(N_("Needs attention"), "/admin/attention", group="manage", order=40)

RUN = "/admin/attention/runs/{workflow_id:uuid}"
_ADMINS = (Role.WORKFLOW_ADMIN,)
_OBSTACLES = {str(bar): sentence for bar, sentence in BARS.items()} | {
    "TOO_FEW_DISTINCT_PEOPLE": N_("The steps need more different people than are left."),
    "UNSAFE_FILE": N_("A file has failed a malware scan since it was submitted."),
    "INVESTIGATOR_INACTIVE": N_("{name} can no longer answer the question."),
    "OPENER_INACTIVE": N_("{name} asked a question and can no longer resume the review."),
}


class _Handover(Reasoned):
    to_membership_id: UUID


def told(page: Page, obstacle: Obstacle, run: Run | None) -> str:
    """Without the run, for a reader who may know its reason and no more."""
    who = None
    if run and obstacle.task_id:
        who = run.tasks[obstacle.task_id].assigned_membership_id
    elif run and (case := run.investigation):
        who = case.opened_by_membership_id if case.state == "ANSWERED" else case.investigator_membership_id
    member = page.roster.by_id.get(who) if who else None
    return _(_OBSTACLES[obstacle.code]).format(name=member.display_name if member else _("Someone"))


def _listing(page: Page, *, blocked: bool) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        found, last = live_runs(tx, actor, after(page), PAGE, blocked=blocked or None, outdated=not blocked or None)
        rows = [
            {
                "id": each.run.workflow.id,
                "run": each.run if each.seen else None,
                "brief": brief_of_run(tx, each.run) if each.seen else None,
                "reasons": list(dict.fromkeys(told(page, one, each.run) for one in each.obstacles))
                if each.seen
                else [told(page, each.obstacles[0], None)],
            }
            for each in found
        ]
        return {"rows": rows, "cursor": cursor(page, last), "blocked": blocked}

    return show(page, "admin/blocked.html", query)


@pages.get("/admin/attention")
def list_blocked_workflows(page: Page) -> Response:
    return _listing(page, blocked=True)


@pages.get("/admin/attention/outdated")
def list_outdated_workflows(page: Page) -> Response:
    return _listing(page, blocked=False)


@pages.get(RUN)
def blocked_workflow(page: Page, workflow_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        run, world = _read(tx, actor, workflow_id, "WORKFLOW"), runs.world(tx)
        found, barred = obstacles(run, world), against_stepping_in(run, actor)
        allowed = {name for name, refusal in actions.on_run(run, actor, world).items() if not (refusal or barred)}
        ways = [(action, target) for action, target in ways_out(run, found) if action in allowed]
        return {
            "run": run,
            "brief": brief_of_run(tx, run),
            "reasons": list(dict.fromkeys(told(page, each, run) for each in found)),
            "barred": explain(barred) if barred and actor.holds_anywhere(*_ADMINS) else [],
            "allowed": allowed,
            "ways": {action for action, _target in ways},
            "handovers": [
                (run.tasks[target], _successors(run, run.tasks[target], actor, world))
                for action, target in dict.fromkeys(ways)
                if action == "REASSIGN"
            ],
            "investigators": _investigators(run, world),
        }

    return show(page, "admin/run.html", query)


def _read(tx: Tx, actor: Actor, workflow_id: UUID, what: str) -> Run:
    run, _seen = sight.read_run(tx, actor, workflow_id, what)
    # Having a part in a document opens its own page, not this one.
    actor.require(*OVERSEERS, entity=run.entity)
    if run.document.clearance not in (None, *actor.clearances):
        raise NotFound
    return run


def _successors(run: Run, task: Task, actor: Actor, world: World) -> list[tuple[UUID, str]]:
    found = []
    for member in world.roster.holders(Role.REVIEWER, run.entity, world.now):
        new = handover.successor_of(run, task, member, world)
        if (
            isinstance(new, Task)
            and member.ref != actor.ref
            and not delegation_for(run, new, actor.membership_id, world)
        ):
            found.append((member.membership_id, f"{member.display_name} ({member.ref})"))
    return sorted(found, key=lambda pair: pair[1].casefold())


def _investigators(run: Run, world: World) -> list[tuple[UUID, str]]:
    if (case := run.investigation) is None:
        return []
    others = world.roster.by_id.keys() - {case.opened_by_membership_id, case.investigator_membership_id}
    members = (world.roster.by_id[each] for each in others if investigate.can_investigate(run, each, world))
    return sorted(((m.membership_id, f"{m.display_name} ({m.ref})") for m in members), key=lambda p: p[1].casefold())


def _command(page: Page, workflow_id: UUID, notice: str, do: Callable[[Tx, Actor, Run], Run | None]) -> Response:
    """`do` gives the run that takes this one's place, if any."""

    def act(tx: Tx, actor: Actor, run: Run) -> Reply:
        after_it = do(tx, actor, run) or run
        # One command may not be enough, and then the rest are on the run's page.
        more = f"/runs/{after_it.workflow.id}" if obstacles(after_it, runs.world(tx)) else ""
        return page.done(f"/admin/attention{more}", notice, document_id=run.document.id)

    return page.write_on(lambda tx, actor: sight.lock_run(tx, actor, workflow_id), act)


@pages.post(RUN + "/tasks/{task_id:uuid}/reassign", again=blocked_workflow, roles=_ADMINS)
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


@pages.post(f"{RUN}/question/reassign", again=blocked_workflow, roles=_ADMINS)
def reassign_investigation(page: Page, workflow_id: UUID) -> Response:
    body, tag = page.form.parse(_Handover), page.form.tag
    to, reason = body.to_membership_id, body.reason
    return _on_question(
        page,
        workflow_id,
        _("The question is passed on."),
        lambda run, actor, case, world: investigate.reassign(run, actor, case, tag, to, reason, world),
    )


@pages.post(f"{RUN}/question/withdraw", again=blocked_workflow, roles=_ADMINS)
def withdraw_investigation(page: Page, workflow_id: UUID) -> Response:
    reason, tag = page.form.parse(Reasoned).reason, page.form.tag
    return _on_question(
        page,
        workflow_id,
        _("The review goes on."),
        lambda run, actor, case, world: investigate.withdraw(run, actor, case, tag, reason, world),
    )


@pages.post(f"{RUN}/resume", again=blocked_workflow, roles=_ADMINS)
def resume_workflow(page: Page, workflow_id: UUID) -> Response:
    return _on_question(
        page,
        workflow_id,
        _("The review goes on."),
        lambda run, actor, case, world: investigate.resume(run, actor, case, page.form.tag, world),
    )


@pages.post(f"{RUN}/withdraw", again=blocked_workflow, roles=_ADMINS)
def withdraw_workflow(page: Page, workflow_id: UUID) -> Response:
    reason, notice = page.form.parse(Reasoned).reason, _("The document is a draft again.")
    return _command(
        page, workflow_id, notice, lambda tx, actor, run: ending.withdraw(tx, actor, run, page.form.tag, reason)
    )


@pages.post(f"{RUN}/cancel", again=blocked_workflow, roles=_ADMINS)
def cancel_workflow(page: Page, workflow_id: UUID) -> Response:
    reason, notice = page.form.parse(Reasoned).reason, _("The document is cancelled.")
    return _command(
        page, workflow_id, notice, lambda tx, actor, run: ending.cancel(tx, actor, run, page.form.tag, reason)
    )


@pages.get(f"{RUN}/migrate", roles=_ADMINS)
def preview_migration(page: Page, workflow_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        run = _read(tx, actor, workflow_id, "MIGRATION")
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


@pages.post(f"{RUN}/migrate", again=preview_migration, roles=_ADMINS)
def migrate_workflow(page: Page, workflow_id: UUID) -> Response:
    reason, notice = page.form.parse(Reasoned).reason, _("The review has started again under today's policy.")
    return _command(
        page, workflow_id, notice, lambda tx, actor, run: restart.migrate(tx, actor, run, page.form.tag, reason)
    )
