"""Where runs wait, by step and by approver: what is waiting now, and how long it took in a period."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Float, Interval, and_, func, literal, or_, select

from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx
from app.execution.tables import workflow_instances as workflows
from app.execution.tables import workflow_step_snapshots as steps
from app.execution.tables import workflow_task_snapshots as tasks
from app.kernel.actor import Actor
from app.policy.tables import workflow_template_versions as versions
from app.policy.tables import workflow_templates as templates
from app.queries.process import OVERSEEN, Slice, overseer


def _pace(
    waiting: ColumnElement[bool], start: Any, due: Any, ended: Any, decided: ColumnElement[bool], taken: Any
) -> tuple[ColumnElement[bool], list[Any]]:
    """The rows that count, and the columns of a `Pace`."""
    done = and_(decided, ended >= param("since", Moment), ended < param("until", Moment))
    late = and_(waiting, workflows.c.state != "PAUSED", due < param("now", Moment))

    def percentile(share: float) -> Any:
        return func.percentile_cont(literal(share, Float)).within_group(taken).filter(done)

    return or_(waiting, done), [
        func.count().filter(waiting).label("waiting"),
        func.count().filter(late).label("overdue"),
        func.min(start).filter(waiting).label("waiting_since"),
        func.count().filter(done).label("decided"),
        func.count().filter(done, ended > due).label("decided_late"),
        percentile(0.5).label("median"),
        percentile(0.9).label("p90"),
    ]


_pause = func.make_interval(0, 0, 0, 0, 0, 0, steps.c.paused_ms / literal(1000.0, Float), type_=Interval)
_step_counts, _step_pace = _pace(
    steps.c.state == "ACTIVE",
    steps.c.activated_at,
    steps.c.due_at,
    steps.c.completed_at,
    steps.c.state.in_(["COMPLETED", "REJECTED"]),
    steps.c.completed_at - steps.c.activated_at - _pause,
)
_BY_STEP = Sql(
    select(templates.c.template_key, steps.c.step_key, *_step_pace)
    .where(OVERSEEN, mine(steps), steps.c.workflow_instance_id == workflows.c.id, _step_counts)
    .where(mine(versions), versions.c.id == workflows.c.template_version_id)
    .where(mine(templates), templates.c.id == versions.c.template_id)
    .group_by(templates.c.template_key, steps.c.step_key)
    .order_by(templates.c.template_key, steps.c.step_key)
)
_task_counts, _task_pace = _pace(
    tasks.c.state == "ACTIONABLE",
    tasks.c.actionable_from,
    tasks.c.due_at,
    tasks.c.decided_at,
    tasks.c.state.in_(["APPROVED", "REJECTED"]),
    tasks.c.decided_at - tasks.c.actionable_from,
)
_BY_APPROVER = Sql(
    select(tasks.c.assigned_membership_id, *_task_pace)
    .where(OVERSEEN, mine(tasks), tasks.c.workflow_instance_id == workflows.c.id, tasks.c.required, _task_counts)
    .group_by(tasks.c.assigned_membership_id)
    .order_by(tasks.c.assigned_membership_id)
)


@dataclass(frozen=True, slots=True)
class Pace:
    # Now. A paused run waits, and is not overdue.
    waiting: int
    overdue: int
    longest_wait: timedelta | None
    # Approved or rejected in the period.
    decided: int
    decided_late: int
    median: timedelta | None
    p90: timedelta | None


@dataclass(frozen=True, slots=True)
class StepPace:
    template_key: str
    step_key: str
    pace: Pace


@dataclass(frozen=True, slots=True)
class ApproverPace:
    membership_id: UUID
    pace: Pace


def by_step(tx: Tx, actor: Actor, wanted: Slice, since: datetime, until: datetime) -> list[StepPace]:
    """The steps of all versions of a template, the most pressing first. Their times leave pauses out."""
    rows = tx.rows(_BY_STEP, since=since, until=until, now=tx.now, **overseer(actor, wanted))
    found = (StepPace(row.template_key, row.step_key, _read(row, tx.now)) for row in rows)
    return sorted(found, key=lambda each: _pressure(each.pace), reverse=True)


def by_approver(tx: Tx, actor: Actor, wanted: Slice, since: datetime, until: datetime) -> list[ApproverPace]:
    """Required tasks by their holder, the most pressing first. A time runs from being asked, pauses included."""
    rows = tx.rows(_BY_APPROVER, since=since, until=until, now=tx.now, **overseer(actor, wanted))
    found = (ApproverPace(row.assigned_membership_id, _read(row, tx.now)) for row in rows)
    return sorted(found, key=lambda each: _pressure(each.pace), reverse=True)


def _read(row: Row, now: datetime) -> Pace:
    longest = max(now - row.waiting_since, timedelta()) if row.waiting_since else None
    return Pace(row.waiting, row.overdue, longest, row.decided, row.decided_late, row.median, row.p90)


def _pressure(pace: Pace) -> tuple[int, int, timedelta]:
    return pace.overdue, pace.waiting, pace.median or timedelta()
