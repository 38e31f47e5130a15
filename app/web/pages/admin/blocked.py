"""Runs that cannot finish, or that follow an old policy."""

from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.db.tx import Tx
from app.execution.model import Run, Task, World
from app.execution.rules import actions, handover, investigate
from app.execution.rules.blocked import Obstacle, obstacles
from app.execution.rules.standing import against_stepping_in, delegation_for
from app.execution.service import runs, sight
from app.kernel.actor import Actor, Role
from app.kernel.refusal import NotFound
from app.queries.obstacles import ways_out
from app.queries.workflows import live_runs
from app.web.language import N_, _, explain
from app.web.page import Page
from app.web.pages.admin.common import OVERSEERS, PAGE, brief_of_run
from app.web.pages.policy.common import show
from app.web.pages.policy.terms import BARS
from app.web.paging import after, cursor
from app.web.routing import Pages

pages = Pages(roles=OVERSEERS)
pages.nav(N_("Needs attention"), "/admin/attention", group="manage", order=40)

RUN = "/admin/attention/runs/{workflow_id:uuid}"
ADMINS = (Role.WORKFLOW_ADMIN,)
_OBSTACLES = {str(bar): sentence for bar, sentence in BARS.items()} | {
    "TOO_FEW_DISTINCT_PEOPLE": N_("The steps need more different people than are left."),
    "UNSAFE_FILE": N_("A file has failed a malware scan since it was submitted."),
    "INVESTIGATOR_INACTIVE": N_("{name} can no longer answer the question."),
    "OPENER_INACTIVE": N_("{name} asked a question and can no longer resume the review."),
}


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
        run, world = overseen_run(tx, actor, workflow_id, "WORKFLOW"), runs.world(tx)
        found, barred = obstacles(run, world), against_stepping_in(run, actor)
        allowed = {name for name, refusal in actions.on_run(run, actor, world).items() if not (refusal or barred)}
        ways = [(action, target) for action, target in ways_out(run, found) if action in allowed]
        return {
            "run": run,
            "brief": brief_of_run(tx, run),
            "reasons": list(dict.fromkeys(told(page, each, run) for each in found)),
            "barred": explain(barred) if barred and actor.holds_anywhere(*ADMINS) else [],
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


def overseen_run(tx: Tx, actor: Actor, workflow_id: UUID, what: str) -> Run:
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
