"""Operations: long commands that a member starts, follows and may cancel. Each is worked off by one leased job.

A handler works in slices. It reads `of_job`, does a bounded piece of work, and then calls `advance` or `succeed` in the
transaction that stores that piece. Both need the job's lease, so a slice that is done twice is stored once.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Literal
from uuid import UUID

from sqlalchemy import Text, cast, select

from app.db import jobs, tables
from app.db.jobs import Job
from app.db.sql import Sql, mine
from app.db.tables import operations
from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.canonical import Json
from app.kernel.ids import new_id
from app.kernel.refusal import NotFound, Refusal

State = Literal["QUEUED", "RUNNING", "SUCCEEDED", "FAILED", "CANCELLED"]


class OperationEnded(Refusal):
    code = "operation-ended"
    status = 409
    message = "This operation has already ended, so there is nothing to cancel."


class ClearanceLost(Refusal):
    code = "clearance-lost"
    status = 403
    message = "This operation covers restricted documents that you are no longer cleared for. Start a new one."


@dataclass(frozen=True, slots=True)
class Operation:
    """Nothing in it can be erased, so its JSON holds ids, counts and policy, never a document's content."""

    id: UUID
    kind: str
    requested_by_membership_id: UUID
    # To read it, the requester must still hold one of the roles, if any are named, and all of the clearances.
    roles: list[str]
    clearances: list[str]
    request: Json
    created_at: datetime
    state: State = "QUEUED"
    # Where the next slice starts.
    checkpoint: Json | None = None
    done: int = 0
    total: int | None = None
    result: Json | None = None
    finished_at: datetime | None = None


_COLUMNS = [field.name for field in fields(Operation)]
_JOB = tables.jobs
_FIND = Sql(
    select(operations, _JOB.c.state.label("job_state"), _JOB.c.finished_at.label("job_finished_at"))
    .outerjoin_from(
        operations,
        _JOB,
        mine(_JOB) & (_JOB.c.kind == operations.c.kind) & (_JOB.c.dedupe_key == cast(operations.c.id, Text)),
    )
    .where(mine(operations, "id"))
)
_LOCK = Sql(select(operations.c.id).where(mine(operations, "id")).with_for_update(key_share=True), locks=True)


def start(tx: Tx, actor: Actor, kind: str, request: Json, roles: Iterable[str]) -> Operation:
    """`kind` is also the kind of the job. Any of `roles` lets the requester go on reading it."""
    operation = Operation(new_id(), kind, actor.membership_id, list(roles), sorted(actor.clearances), request, tx.now)
    tx.insert(operations, {name: getattr(operation, name) for name in _COLUMNS})
    jobs.enqueue(tx, kind, {"operationId": str(operation.id)}, dedupe_key=str(operation.id))
    return operation


def own(tx: Tx, actor: Actor, operation_id: UUID, *, lock: bool = False) -> Operation:
    """To anyone but its requester, an operation does not exist. Pass it through `require_readable` to show it."""
    if lock:
        tx.ask(_LOCK, id=operation_id)
    operation = _find(tx, operation_id)
    if operation.requested_by_membership_id != actor.membership_id:
        raise NotFound
    return operation


def require_readable(actor: Actor, operation: Operation) -> Operation:
    if operation.roles:
        actor.require(*operation.roles)
    if not actor.clearances.issuperset(operation.clearances):
        raise ClearanceLost
    return operation


def cancel(tx: Tx, operation: Operation) -> Operation:
    """The caller holds its lock. A slice that is under way loses its lease, and stores nothing."""
    if operation.state not in ("QUEUED", "RUNNING"):
        raise OperationEnded
    jobs.cancel(tx, operation.kind, str(operation.id))
    return _save(tx, replace(operation, state="CANCELLED", finished_at=tx.now))


def of_job(tx: Tx, job: Job) -> Operation:
    return _find(tx, UUID(job.payload["operationId"]))


def advance(tx: Tx, job: Job, operation: Operation) -> None:
    """Store the progress and checkpoint, and queue the next slice behind the other jobs that are due."""
    # Before the job's row, as in `cancel`, or the two could deadlock.
    tx.ask(_LOCK, id=operation.id)
    jobs.postpone(tx, job, tx.now)
    _save(tx, replace(operation, state="RUNNING"))


def note_progress(tx: Tx, job: Job, operation: Operation) -> None:
    """For work that cannot be cut into slices. It raises LeaseLost once the operation has been cancelled."""
    tx.ask(_LOCK, id=operation.id)
    jobs.require_held(tx, job)
    _save(tx, replace(operation, state="RUNNING"))


def succeed(tx: Tx, job: Job, operation: Operation, result: Json) -> None:
    tx.ask(_LOCK, id=operation.id)
    jobs.complete(tx, job)
    ended = replace(operation, total=operation.done, checkpoint=None, result=result, finished_at=tx.now)
    _save(tx, replace(ended, state="SUCCEEDED"))


def _find(tx: Tx, operation_id: UUID) -> Operation:
    row = tx.first(_FIND, id=operation_id)
    if row is None:
        raise NotFound
    operation = Operation(**{name: getattr(row, name) for name in _COLUMNS})
    # Never stored: a job that keeps killing its worker is given up without its handler being able to say so.
    if operation.finished_at is None and row.job_state != "WAITING":
        return replace(operation, state="FAILED", finished_at=row.job_finished_at)
    return operation


def _save(tx: Tx, operation: Operation) -> Operation:
    changing = ("clearances", "state", "checkpoint", "done", "total", "result", "finished_at")
    tx.update(operations, id=operation.id, **{name: getattr(operation, name) for name in changing})
    return operation
