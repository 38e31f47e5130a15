"""Workflows with their steps, tasks, decisions and comments."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from operator import attrgetter
from typing import Any, TypeVar
from uuid import UUID

from sqlalchemy import ARRAY, Table, Uuid, any_, select

from app.authz.model import Basis
from app.db import contents
from app.db.sql import Sql, mine, param
from app.db.tx import Later, Row, Tx, Values
from app.execution.model import Decision, Run, Step, StepState, Stored, Task, Workflow, WorkflowState
from app.execution.store import asides
from app.execution.tables import workflow_comments as comments
from app.execution.tables import workflow_decisions as decisions
from app.execution.tables import workflow_instances as workflows
from app.execution.tables import workflow_step_snapshots as steps
from app.execution.tables import workflow_task_snapshots as tasks
from app.intake.model import Document

T = TypeVar("T")

_IDS = any_(param("ids", ARRAY(Uuid)))
_COLUMNS: dict[type, list[str]] = {
    kind: [each.name for each in fields(kind) if each.name != "bases"] for kind in (Workflow, Step, Task, Decision)
}
_GETTERS = {kind: attrgetter(*names) for kind, names in _COLUMNS.items()}
_WORKFLOWS = Sql(select(workflows).where(mine(workflows), workflows.c.id == _IDS))
_LOCATE = Sql(select(workflows.c.id, workflows.c.document_id).where(mine(workflows, "id")))
_LOCATE_TASK = Sql(
    select(workflows.c.id, workflows.c.document_id).where(
        mine(tasks, "id"), mine(workflows), workflows.c.id == tasks.c.workflow_instance_id
    )
)
_LATEST = Sql(
    select(*workflows.c["id", "document_id"])
    .where(mine(workflows, "document_id"))
    .order_by(workflows.c.run_no.desc())
    .limit(1)
)


def _of_workflows(table: Table, order: str) -> Sql:
    return Sql(select(table).where(mine(table), table.c.workflow_instance_id == _IDS).order_by(table.c[order]))


_STEPS, _TASKS = _of_workflows(steps, "position"), _of_workflows(tasks, "task_no")
_DECISIONS = _of_workflows(decisions, "decided_at")


def _read(kind: type[T], row: Row, **more: Any) -> T:
    return kind(**dict(zip(_COLUMNS[kind], _GETTERS[kind](row), strict=True)), **more)


def _values(item: Workflow | Step | Task | Decision) -> dict[str, Any]:
    values = dict(zip(_COLUMNS[type(item)], _GETTERS[type(item)](item), strict=True))
    return values | {"sort_at": item.sort_at} if isinstance(item, Task) else values


def locate(tx: Tx, workflow_id: UUID) -> Row | None:
    """The `id` and `document_id` of a workflow. Neither ever changes, so they can be read before the lock."""
    return tx.first(_LOCATE, id=workflow_id)


def ask_place_of_task(tx: Tx, task_id: UUID) -> Later[Row | None]:
    return tx.ask_first(_LOCATE_TASK, id=task_id)


def ask_latest(tx: Tx, document_id: UUID) -> Later[Row | None]:
    """The `id` and `document_id` of its newest workflow."""
    return tx.ask_first(_LATEST, document_id=document_id)


def ask_runs(tx: Tx, ids: list[UUID], documents: Later[dict[UUID, Document]]) -> Later[dict[UUID, Run]]:
    workflow_rows, snapshots = tx.ask(_WORKFLOWS, ids=ids), contents.ask_bodies(tx, ids)
    step_rows, task_rows, decision_rows = (tx.ask(statement, ids=ids) for statement in (_STEPS, _TASKS, _DECISIONS))

    def assemble() -> dict[UUID, Run]:
        its_steps, its_tasks, its_decisions = (
            _by_workflow(rows.get()) for rows in (step_rows, task_rows, decision_rows)
        )
        runs = {}
        for row in workflow_rows.get():
            stored = Stored(
                documents.get()[row.document_id],
                workflow := _read(Workflow, row),
                {step.id: _read(Step, step) for step in its_steps[row.id]},
                {task.id: _task(task) for task in its_tasks[row.id]},
            )
            decided = [_read(Decision, decision) for decision in its_decisions[row.id]]
            sealed = snapshots.get().get(row.id)
            runs[row.id] = Run(
                stored, stored.document, workflow, sealed, dict(stored.steps), dict(stored.tasks), decided
            )
        if paused := [run.workflow.id for run in runs.values() if run.workflow.state == WorkflowState.PAUSED]:
            for workflow_id, investigation in asides.under_way(tx, paused).items():
                runs[workflow_id].investigation = investigation
        return runs

    return Later(assemble)


def _by_workflow(rows: list[Row]) -> dict[UUID, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.workflow_instance_id].append(row)
    return grouped


def _task(row: Row) -> Task:
    return _read(Task, row, bases=tuple(map(Basis.model_validate, row.assignment_basis["bases"])))


def save(tx: Tx, run: Run) -> dict[str, bytes]:
    """Stage what differs from the stored rows. Gives the digest of each new decision's grounds and comment, by id."""
    workflow, stored = run.workflow, run.stored
    own = {"workflow_instance_id": workflow.id}
    if stored.workflow is None:
        assert run.sealed is not None
        contents.put(tx, workflow.id, contents.Kind.SNAPSHOT, workflow.document_id, run.sealed)
        tx.insert(workflows, _values(workflow))
    else:
        _update(tx, workflows, [(stored.workflow, workflow)])
    # The step that ends goes first: only one may be active at any moment.
    known_steps = sorted(
        (step for step in run.steps.values() if step.id in stored.steps),
        key=lambda step: step.state == StepState.ACTIVE,
    )
    _update(tx, steps, ((stored.steps[step.id], step) for step in known_steps))
    tx.insert(steps, *(own | _values(step) for step in run.steps.values() if step.id not in stored.steps))
    _update(tx, tasks, ((stored.tasks[task.id], task) for task in run.tasks.values() if task.id in stored.tasks))
    tx.insert(tasks, *(own | _new_task(task) for task in run.tasks.values() if task.id not in stored.tasks))
    digests = _save_record(tx, run, own)
    asides.save(tx, workflow.id, run.changed_asides.values())
    return digests


def _new_task(task: Task) -> dict[str, Any]:
    return _values(task) | {"assignment_basis": {"bases": [basis.to_json() for basis in task.bases]}}


def _update(tx: Tx, table: Table, pairs: Iterable[tuple[Any, Any]]) -> None:
    for before, after in pairs:
        if before is not after:
            old = _values(before)
            if changed := {name: value for name, value in _values(after).items() if value != old[name]}:
                tx.update(table, id=after.id, **changed)


def _save_record(tx: Tx, run: Run, own: dict[str, UUID]) -> dict[str, bytes]:
    digests: dict[str, bytes] = {}

    def keep(owner_id: UUID, kind: contents.Kind, body: Values) -> bytes:
        digests[str(owner_id)] = contents.put(tx, owner_id, kind, run.document.id, contents.salted(dict(body)))
        return digests[str(owner_id)]

    tx.insert(
        comments,
        *(
            {
                **own,
                "id": comment.id,
                "task_snapshot_id": comment.task_snapshot_id,
                "author_membership_id": comment.author_membership_id,
                "visibility": comment.visibility,
                "comment_type": comment.comment_type,
                "body_sha256": keep(comment.id, contents.Kind.COMMENT, {"body": comment.body}),
                "created_at": tx.now,
            }
            for comment in run.new_comments
        ),
    )
    tx.insert(
        decisions,
        *(
            {
                **own,
                **_values(decision),
                "grounds_sha256": keep(decision.id, contents.Kind.GROUNDS, {**grounds, "channel": tx.origin.channel}),
                "request_id": tx.origin.request_id,
            }
            for decision, grounds in run.new_decisions
        ),
    )
    return digests
