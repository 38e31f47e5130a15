"""Leased jobs: claim and commit, work, then complete if the lease still holds.

A handler can run more than once. An effect in the database happens exactly once if the handler calls `complete` or
`postpone` in the transaction that makes it. Call them after taking the document's lock, as a command that cancels does.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from app.db.database import Database
from app.db.sql import Sql
from app.db.tables import jobs
from app.db.tx import Tx
from app.kernel.canonical import Json
from app.kernel.ids import derived_id, new_id
from app.kernel.telemetry.watches import with_trace

LEASE = timedelta(seconds=60)
MAX_ATTEMPTS = 10
FIRST_RETRY = timedelta(seconds=5)


@dataclass(frozen=True, slots=True)
class Job:
    id: UUID
    tenant_id: UUID
    kind: str
    payload: Json
    # Counts this attempt, so it starts at 1.
    attempt_count: int
    claim_id: UUID


Handler = Callable[[Database, Job], None]


class LeaseLost(Exception):
    """The job has ended or has a new holder. Let this pass, so that the transaction is undone."""


def _while_held(changes: str) -> Sql:
    held = "tenant_id = :owner and id = :id and claim_id = :claim_id"
    return Sql(f"update jobs set {changes} where {held} returning id")


_BY_KEY = "tenant_id = :tenant and kind = :kind and dedupe_key = :dedupe_key"
_REVIVE = Sql(
    f"""
    update jobs set state = 'WAITING', payload = :payload, due_at = :due_at, attempt_count = 0,
                    last_error_code = null, finished_at = null
     where {_BY_KEY} and state in ('CANCELLED', 'FAILED')
    """
)
_CANCEL = Sql(
    f"update jobs set state = 'CANCELLED', claim_id = null, finished_at = :now where {_BY_KEY} and state = 'WAITING'",
)
_REOPEN = Sql(f"update jobs set state = 'CANCELLED' where {_BY_KEY} and state = 'DONE'")
_FAILED = "tenant_id = :tenant and id = :id and state = 'FAILED'"
_RETRY_FAILED = Sql(
    f"""
    update jobs set state = 'WAITING', due_at = :now, attempt_count = 0, last_error_code = null, finished_at = null
     where {_FAILED}
    """
)
_DISMISS = Sql(f"update jobs set state = 'CANCELLED' where {_FAILED}")
_CLAIM = Sql(
    """
    update jobs set claim_id = :claim_id, due_at = :until, attempt_count = attempt_count + 1
     where ctid = any (array(
        select due.ctid
          from unnest(cast(:kinds as text[]), cast(:counts as integer[])) wanted (kind, most),
               lateral (select ctid from jobs where kind = wanted.kind and state = 'WAITING' and due_at <= :now
                         order by due_at limit wanted.most for no key update skip locked) due
     ))
    returning id, tenant_id, kind, payload, attempt_count, claim_id
    """
)
# A locked row is being completed. Waiting for that transaction would let the other leases run out.
_EXTEND = Sql(
    """
    update jobs set due_at = :until
     where ctid = any (array(select ctid from jobs where tenant_id = :owner and id = :id and claim_id = :claim_id
                             for no key update skip locked))
    """
)
_COMPLETE = _while_held("state = 'DONE', claim_id = null, finished_at = :now")
_STILL_HELD = _while_held("claim_id = :claim_id")
_POSTPONE = _while_held(
    "claim_id = null, due_at = :due_at, payload = :payload, attempt_count = 0, last_error_code = null"
)
_RETRY = _while_held("claim_id = null, due_at = :due_at, last_error_code = :code")
_GIVE_UP = _while_held(
    "state = 'FAILED', claim_id = null, finished_at = :now, last_error_code = :code, attempt_count = :attempts"
)


def enqueue(tx: Tx, kind: str, payload: Json, *, due_at: datetime | None = None, dedupe_key: str | None = None) -> UUID:
    """Stage a job. The payload is not erasable, so it holds ids and never content.

    A `dedupe_key` names one job of its kind in the tenant. If that job waits or is done, nothing changes; if it was
    cancelled or has failed, it starts afresh. One that is done stays for good, unless pruning lists its kind.
    """
    # Derived, so the id of a job that exists already is known without a round trip.
    job_id = new_id() if dedupe_key is None else derived_id(tx.tenant_id, repr(("job", kind, dedupe_key)))
    due_at = due_at or tx.now
    job = {"kind": kind, "dedupe_key": dedupe_key, "payload": with_trace(payload, due_at - tx.now), "due_at": due_at}
    # In this order, or pruning could take a cancelled job between the two, and neither would have any effect.
    if dedupe_key is not None:
        tx.stage(_REVIVE, **job)
    tx.insert(jobs, {"id": job_id, "created_at": tx.now, **job}, on_conflict="on conflict do nothing")
    return job_id


def cancel(tx: Tx, kind: str, dedupe_key: str) -> None:
    """Stage the end of a job, if it has not ended. A handler that is running it loses its lease."""
    tx.stage(_CANCEL, kind=kind, dedupe_key=dedupe_key, now=tx.now)


def requeue(tx: Tx, kind: str, payload: Json, due_at: datetime, dedupe_key: str) -> None:
    """Like `enqueue`, but a job that is done starts afresh too. The caller knows that its work is not."""
    tx.stage(_REOPEN, kind=kind, dedupe_key=dedupe_key)
    enqueue(tx, kind, payload, due_at=due_at, dedupe_key=dedupe_key)


def retry(tx: Tx, job_id: UUID) -> None:
    """Stage a fresh start for a job that has failed."""
    tx.stage(_RETRY_FAILED, id=job_id, now=tx.now)


def dismiss(tx: Tx, job_id: UUID) -> None:
    """Stage the end of a job that has failed. It keeps the time and the cause."""
    tx.stage(_DISMISS, id=job_id)


def claim(tx: Tx, wanted: Mapping[str, int]) -> list[Job]:
    """Lease the longest-due jobs of any tenant, up to a number for each kind. Commit before working on them."""
    rows = tx.rows(
        _CLAIM, kinds=list(wanted), counts=list(wanted.values()), claim_id=new_id(), now=tx.now, until=tx.now + LEASE
    )
    claimed = [Job(*row) for row in rows]
    for job in claimed:
        # Its last holder never reported back. A job that kills its worker must not go on doing so for ever.
        if job.attempt_count > MAX_ATTEMPTS:
            fail(tx, job, "lease-expired")
    return [job for job in claimed if job.attempt_count <= MAX_ATTEMPTS]


def extend(tx: Tx, held: Iterable[Job]) -> None:
    """Renew the leases that still hold. A worker does this for the handlers it is running."""
    for job in held:
        tx.stage(_EXTEND, owner=job.tenant_id, id=job.id, claim_id=job.claim_id, until=tx.now + LEASE)


def complete(tx: Tx, job: Job) -> None:
    _change(tx, job, _COMPLETE, now=tx.now)


def require_held(tx: Tx, job: Job) -> None:
    """For a handler that stores something and goes on."""
    _change(tx, job, _STILL_HELD)


def postpone(tx: Tx, job: Job, due_at: datetime, payload: Json | None = None) -> None:
    """Queue the job again. That is progress, so its attempts are counted anew."""
    _change(tx, job, _POSTPONE, due_at=due_at, payload=job.payload if payload is None else payload)


def fail(tx: Tx, job: Job, code: str) -> bool:
    """Record a failed attempt, and tell whether there will be another."""
    if job.attempt_count >= MAX_ATTEMPTS:
        _change(tx, job, _GIVE_UP, code=code, now=tx.now, attempts=MAX_ATTEMPTS)
        return False
    _change(tx, job, _RETRY, code=code, due_at=tx.now + FIRST_RETRY * 2 ** (job.attempt_count - 1))
    return True


def _change(tx: Tx, job: Job, sql: Sql, **params: Any) -> None:
    if tx.first(sql, owner=job.tenant_id, id=job.id, claim_id=job.claim_id, **params) is None:
        raise LeaseLost
