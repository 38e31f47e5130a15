"""A member's open tasks, own and delegated, most urgent first. SQL picks candidates; eligibility judges the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Literal
from uuid import UUID

from sqlalchemy import ARRAY, FromClause, Integer, ScalarSelect, Text, Uuid, func, select, true, tuple_

from app.authz.model import Delegation
from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx
from app.execution.model import Run, Task, WorkflowState
from app.execution.rules import actions
from app.execution.rules.standing import delegation_for
from app.execution.service import runs
from app.execution.tables import workflow_instances as workflows
from app.execution.tables import workflow_step_snapshots as steps
from app.execution.tables import workflow_task_snapshots as tasks
from app.intake.service import access
from app.intake.tables import documents
from app.kernel.actor import Actor
from app.kernel.model import Code, Instant, Model, Name, Ref
from app.queries.recent_runs import RecentRuns, chain_end
from app.queries.scan import scan

State = Literal["actionable", "blocked", "paused"]
Position = tuple[datetime, UUID]

COUNTED = 200

_START: Position = (datetime.min.replace(year=2, tzinfo=UTC), UUID(int=0))
_END = datetime.max.replace(year=9998, tzinfo=UTC)

_FILTERS = ("document_type", "legal_entity_ref", "purpose")

_recent = RecentRuns()


class Filter(Model):
    source: Literal["all", "own", "delegated"] = "all"
    document_type: Code | None = None
    legal_entity_ref: Ref | None = None
    purpose: Name | None = None
    due_before: Instant | None = None


@dataclass(frozen=True, slots=True)
class Item:
    run: Run
    task: Task
    delegation: Delegation | None
    actions: actions.Actions

    @property
    def state(self) -> State:
        if self.run.workflow.state == WorkflowState.PAUSED:
            return "paused"
        return "blocked" if self.actions["REJECT"] else "actionable"


@cache
def _candidates(filters: tuple[str, ...]) -> Sql:
    """The top of each assignee's own index range, merged. One condition over all would sort every task they have.

    The other tables are read in subqueries, since a join would let the planner start from them.
    """
    assignees = func.unnest(param("assignees", ARRAY(Uuid))).table_valued("id").render_derived()
    top = (
        select(tasks.c.id, tasks.c.sort_at, tasks.c.workflow_instance_id)
        .where(mine(tasks), tasks.c.assigned_membership_id == assignees.c.id, tasks.c.state == "ACTIONABLE")
        .where(tuple_(tasks.c.sort_at, tasks.c.id) > tuple_(param("after_at", Moment), param("after_id", Uuid)))
        .where(tasks.c.sort_at < param("due_before", Moment))
        .where(*(_of_task(name) == param(name, Text) for name in filters))
        .order_by(tasks.c.sort_at, tasks.c.id)
        .limit(param("limit", Integer))
        .correlate(assignees)
        .lateral()
    )
    merged = select(top).select_from(assignees.join(top, true())).order_by(top.c.sort_at, top.c.id)
    page = merged.limit(param("limit", Integer)).subquery()
    placed = select(page, _document_of(page).label("document_id")).offset(0).subquery()
    return Sql(select(placed, chain_end(placed.c.document_id)).order_by(placed.c.sort_at, placed.c.id))


def _document_of(task: FromClause) -> ScalarSelect[UUID]:
    found = select(workflows.c.document_id).where(mine(workflows), workflows.c.id == task.c.workflow_instance_id)
    return found.correlate(task).scalar_subquery()


def _of_task(name: str) -> ScalarSelect[str]:
    table, key = (steps, tasks.c.step_snapshot_id) if name in steps.c else (documents, _document_of(tasks))
    return select(table.c[name]).where(mine(table), table.c.id == key).correlate(tasks).scalar_subquery()


def inbox(
    tx: Tx, actor: Actor, wanted: Filter, state: State | None, after: Position | None, limit: int
) -> tuple[list[Item], Position | None]:
    """A page, and the position that the next one starts after."""
    world = runs.world(tx)
    delegators = {each.delegator_membership_id for each in world.delegations.held_by(actor.membership_id, world.now)}
    assignees = [actor.membership_id] * (wanted.source != "delegated") + list(delegators) * (wanted.source != "own")
    filters = {name: value for name in _FILTERS if (value := getattr(wanted, name)) is not None}
    statement = _candidates(tuple(filters))
    given = filters | {"assignees": assignees, "due_before": wanted.due_before or _END}
    tx.reuse_plans()

    def fetch(position: Position | None, size: int) -> list[Row]:
        after_at, after_id = position or _START
        return tx.rows(statement, after_at=after_at, after_id=after_id, limit=size, **given)

    def judge(rows: Sequence[Row]) -> Iterator[Item | None]:
        for row, run in zip(rows, _recent.load(tx, rows), strict=True):
            task = run.tasks[row.id]
            own = task.assigned_membership_id == actor.membership_id
            delegation = None if own else delegation_for(run, task, actor.membership_id, world)
            if (own or delegation) and access.sight(actor, run.document, lent=not own):
                item = Item(run, task, delegation, actions.on_task(run, task, actor, world))
                yield item if state in (None, item.state) else None
            else:
                yield None

    return scan(fetch, judge, lambda row: (row.sort_at, row.id), after, limit)
