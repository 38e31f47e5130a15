"""A member's open tasks, most urgent first. SQL picks the candidates; eligibility runs on the page alone."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal
from uuid import UUID

from sqlalchemy import Integer, Uuid, select, tuple_

from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Tx
from app.execution.model import Run, Task, WorkflowState
from app.execution.rules import actions
from app.execution.service import runs
from app.execution.tables import workflow_instances as workflows
from app.execution.tables import workflow_task_snapshots as tasks
from app.intake.service import access
from app.kernel.actor import Actor

State = Literal["actionable", "blocked", "paused", "all"]
Position = tuple[datetime, UUID]

_START: Position = (datetime.min.replace(year=2, tzinfo=UTC), UUID(int=0))
# A page whose candidates are mostly filtered out ends short, with a cursor, rather than reading on without bound.
_ROUNDS = 5

_CANDIDATES = Sql(
    select(tasks.c.id, tasks.c.sort_at, tasks.c.workflow_instance_id, workflows.c.document_id)
    .where(mine(workflows), workflows.c.id == tasks.c.workflow_instance_id)
    .where(mine(tasks, "assigned_membership_id"), tasks.c.state == "ACTIONABLE")
    .where(tuple_(tasks.c.sort_at, tasks.c.id) > tuple_(param("after_at", Moment), param("after_id", Uuid)))
    .order_by(tasks.c.sort_at, tasks.c.id)
    .limit(param("limit", Integer))
)


@dataclass(frozen=True, slots=True)
class Item:
    run: Run
    task: Task
    actions: actions.Actions

    @property
    def state(self) -> State:
        if self.run.workflow.state == WorkflowState.PAUSED:
            return "paused"
        return "blocked" if self.actions["REJECT"] else "actionable"


def inbox(tx: Tx, actor: Actor, state: State, after: Position | None, limit: int) -> tuple[list[Item], Position | None]:
    """A page, and the position that the next one starts after."""
    items: list[Item] = []
    position, world = after or _START, runs.world(tx)
    for _ in range(_ROUNDS):
        rows = tx.rows(
            _CANDIDATES,
            assigned_membership_id=actor.membership_id,
            after_at=position[0],
            after_id=position[1],
            limit=limit + 1,
        )
        loaded = runs.load(tx, {row.workflow_instance_id: row.document_id for row in rows}) if rows else {}
        for row in rows:
            run = loaded[row.workflow_instance_id]
            item = Item(run, run.tasks[row.id], actions.on_task(run, run.tasks[row.id], actor, world))
            if access.sight(actor, run.document) and state in ("all", item.state):
                if len(items) == limit:
                    return items, position
                access.note_read(tx, run.document, "INBOX")
                items.append(item)
            position = (row.sort_at, row.id)
        if len(rows) <= limit:
            return items, None
    return items, position
