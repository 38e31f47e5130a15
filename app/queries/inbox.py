"""A member's open tasks, own and delegated, most urgent first. SQL picks candidates; eligibility judges the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal
from uuid import UUID

from sqlalchemy import ARRAY, Integer, Text, Uuid, func, or_, select, true, tuple_

from app.authz.model import Delegation
from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx
from app.execution.model import Run, Task, WorkflowState
from app.execution.rules import actions
from app.execution.rules.standing import delegation_for
from app.execution.service import runs, sight
from app.execution.tables import workflow_instances as workflows
from app.execution.tables import workflow_step_snapshots as steps
from app.execution.tables import workflow_task_snapshots as tasks
from app.intake.tables import documents
from app.kernel.actor import Actor
from app.kernel.model import Code, Instant, Model, Name, Ref
from app.queries.scan import scan

State = Literal["actionable", "blocked", "paused"]
Position = tuple[datetime, UUID]

COUNTED = 200

_START: Position = (datetime.min.replace(year=2, tzinfo=UTC), UUID(int=0))
_END = datetime.max.replace(year=9998, tzinfo=UTC)

# The top of each assignee's own index range, merged. One condition over all of them would sort every task they have.
_assignees = func.unnest(param("assignees", ARRAY(Uuid))).table_valued("id").render_derived()
_filters = {"document_type": documents, "legal_entity_ref": documents, "purpose": steps}
_top = (
    select(tasks.c.id, tasks.c.sort_at, tasks.c.workflow_instance_id, workflows.c.document_id)
    .where(mine(tasks), tasks.c.assigned_membership_id == _assignees.c.id, tasks.c.state == "ACTIONABLE")
    .where(tuple_(tasks.c.sort_at, tasks.c.id) > tuple_(param("after_at", Moment), param("after_id", Uuid)))
    .where(tasks.c.sort_at < param("due_before", Moment))
    .where(mine(workflows), workflows.c.id == tasks.c.workflow_instance_id)
    .where(mine(documents), documents.c.id == workflows.c.document_id)
    .where(mine(steps), steps.c.id == tasks.c.step_snapshot_id)
    .where(*(or_(param(name, Text).is_(None), table.c[name] == param(name, Text)) for name, table in _filters.items()))
    .order_by(tasks.c.sort_at, tasks.c.id)
    .limit(param("limit", Integer))
    .correlate(_assignees)
    .lateral()
)
_CANDIDATES = Sql(
    select(_top)
    .select_from(_assignees.join(_top, true()))
    .order_by(_top.c.sort_at, _top.c.id)
    .limit(param("limit", Integer))
)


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


def inbox(
    tx: Tx, actor: Actor, wanted: Filter, state: State | None, after: Position | None, limit: int
) -> tuple[list[Item], Position | None]:
    """A page, and the position that the next one starts after."""
    world = runs.world(tx)
    delegators = {each.delegator_membership_id for each in world.delegations.held_by(actor.membership_id, world.now)}
    assignees = [actor.membership_id] * (wanted.source != "delegated") + list(delegators) * (wanted.source != "own")
    given = {name: getattr(wanted, name) for name in _filters} | {
        "assignees": assignees,
        "due_before": wanted.due_before or _END,
    }

    def fetch(position: Position | None, size: int) -> list[Row]:
        after_at, after_id = position or _START
        return tx.rows(_CANDIDATES, after_at=after_at, after_id=after_id, limit=size, **given)

    def judge(rows: Sequence[Row]) -> Iterator[Item | None]:
        loaded = runs.load(tx, {row.workflow_instance_id: row.document_id for row in rows})
        for row in rows:
            run = loaded[row.workflow_instance_id]
            task = run.tasks[row.id]
            delegation = delegation_for(run, task, actor.membership_id, world)
            if (delegation or task.assigned_membership_id == actor.membership_id) and sight.of_run(tx, actor, run):
                item = Item(run, task, delegation, actions.on_task(run, task, actor, world))
                yield item if state in (None, item.state) else None
            else:
                yield None

    return scan(fetch, judge, lambda row: (row.sort_at, row.id), after, limit)
