"""Each document's latest submission as of some moment, in order of document id. Erased ones are left out."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import ConfigDict

from app.compiler.model import FrozenConversion, FrozenParties, SnapshotDocument
from app.db import contents
from app.db.sql import Sql
from app.db.tx import Tx
from app.kernel.model import Instant, Model
from app.policy.model.content import Content

# A document may have ten thousand lines, so a number of them alone would not bound a slice's memory or time.
_BYTES_AT_A_TIME = 8 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Period:
    """Which submissions. Restricted documents are among them only for the clearances named."""

    as_of: datetime
    clearances: list[str]
    document_type: str | None = None
    since: datetime | None = None
    until: datetime | None = None


class Circumstances(Model):
    """The part of a snapshot that says what was submitted, by whom and when."""

    model_config = ConfigDict(extra="ignore")

    workflow_instance_id: UUID
    document: SnapshotDocument
    parties: FrozenParties
    policy_clock: Instant
    conversions: tuple[FrozenConversion, ...]


class _Sealed(Model):
    model_config = ConfigDict(extra="ignore")

    content: Content


@dataclass(frozen=True, slots=True)
class PastRun:
    document_type: str
    content: Content
    circumstances: Circumstances


def _size_of(owner: str) -> str:
    return f"(select octet_length(c.body) from contents c where c.tenant_id = :tenant and c.id = {owner})"


# Subqueries and not joins: each is then an index lookup however stale the statistics, and the scan stops at the limit.
_RUNS = f"""
    select d.id as document_id, d.document_type, d.clearance, run.id, run.document_version_id, run.size
      from documents d,
           lateral (select r.id, r.document_version_id, r.submitted_at,
                           {_size_of("r.id")} + {_size_of("r.document_version_id")} as size
                      from workflow_instances r
                     where r.tenant_id = :tenant and r.document_id = d.id and r.submitted_at <= :as_of
                     order by r.run_no desc limit 1) run
     where d.tenant_id = :tenant and d.id > :after and run.size is not null
       and (d.clearance is null or d.clearance = any (cast(:clearances as text[])))
       and d.document_type = coalesce(cast(:document_type as text), d.document_type)
       and run.submitted_at >= coalesce(cast(:since as timestamptz), '-infinity')
       and run.submitted_at < coalesce(cast(:until as timestamptz), 'infinity')
"""
_PAGE = Sql(f"{_RUNS} order by d.id limit :limit")
_COUNT = Sql(f"select clearance, count(*) as documents from ({_RUNS}) runs group by clearance")


def count(tx: Tx, period: Period) -> dict[str | None, int]:
    """How many there are, by the clearance they need."""
    return {row.clearance: row.documents for row in tx.rows(_COUNT, after=UUID(int=0), **asdict(period))}


def following(tx: Tx, period: Period, after: UUID, limit: int) -> Iterator[PastRun]:
    """The next ones, perhaps fewer than `limit`; none only at the end. `tx` must see one moment of the database."""
    chosen: list[Any] = []
    size = 0
    for row in tx.rows(_PAGE, after=after, limit=limit, **asdict(period)):
        size += row.size
        if chosen and size > _BYTES_AT_A_TIME:
            break
        chosen.append(row)
    bodies = contents.ask_bodies(tx, (each for row in chosen for each in (row.id, row.document_version_id))).get()
    # Read one at a time: a whole slice of live objects keeps setting off Python's full garbage collection.
    for row in chosen:
        content = content_of(bodies[row.document_version_id])
        yield PastRun(row.document_type, content, Circumstances.model_validate_json(bodies[row.id]))


def content_of(sealed: bytes) -> Content:
    return _Sealed.model_validate_json(sealed).content
