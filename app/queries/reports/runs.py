"""The reports with a row for each run: how long the live ones have waited, and how long the ended ones took."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import pairwise
from uuid import UUID

from app.db.sql import Sql
from app.db.tx import Row, Tx
from app.directory.service import current as directory
from app.queries.ageing import BANDS
from app.queries.reports import particulars, stretches
from app.queries.reports.filters import AgeingFilters, CycleTimeFilters
from app.queries.reports.model import AgeingRow, CycleTime, CycleTimeRow
from app.queries.reports.source import IN_REACH, Candidates, Found, Key, Source, found, in_period, size_of

_COLUMNS = f"""
    cast(r.id as text) as key, r.id, r.submitted_at, r.document_version_id as version_id, {particulars.COLUMNS},
    {size_of("r.document_version_id")} as size
"""
_RUNS = """
    workflow_instances r
    cross join lateral (select * from documents where tenant_id = :tenant and id = r.document_id limit 1) d
"""
_STEPS = "workflow_step_snapshots s where s.tenant_id = :tenant and s.workflow_instance_id = r.id"
_LIVE = Sql(f"""
    select {_COLUMNS}, r.state, step.step_key, step.activated_at, step.due_at,
           array(select t.assigned_membership_id from workflow_task_snapshots t
                  where t.tenant_id = :tenant and t.workflow_instance_id = r.id and t.state = 'ACTIONABLE'
                  order by t.task_no) as holders
      from {_RUNS} left join lateral (select * from {_STEPS} and s.state = 'ACTIVE' limit 1) step on true
     where r.tenant_id = :tenant and r.id > :after and r.completed_at is null and r.submitted_at <= :now and {IN_REACH}
     order by r.id limit :limit
""")

# An amendment supersedes an approved run long after it ended, and changes nothing in how long the approval took.
_OUTCOME = "case when r.approval_mode is not null then 'APPROVED' else r.state end"
_SECONDS = "cast(floor(extract(epoch from r.completed_at - r.submitted_at)) as bigint)"
_HAS_ENDED = f"""
    r.tenant_id = :tenant and r.completed_at <= :now and {in_period("r.completed_at")} and {IN_REACH}
    and (cast(:outcome as text) is null or {_OUTCOME} = :outcome)
"""
_ENDED = Sql(f"""
    select {_COLUMNS}, r.run_no, r.approval_mode, r.completed_at, {_OUTCOME} as outcome, {_SECONDS} as seconds,
           slowest.step_key, slowest.took, (select sum(s.paused_ms) from {_STEPS}) as paused_ms
      from {_RUNS}
      left join lateral (select s.step_key, s.completed_at - s.activated_at as took from {_STEPS}
                            and s.activated_at is not null order by took desc, s.position limit 1) slowest on true
     where r.id > :after and r.id <= :through and {_HAS_ENDED}
     order by r.id limit :limit
""")
_CYCLE_TIMES = Sql(f"""
    select d.document_type, {_OUTCOME} as outcome, count(*) as runs, max({_SECONDS}) as longest_seconds,
           percentile_disc(0.5) within group (order by {_SECONDS}) as median_seconds,
           percentile_disc(0.9) within group (order by {_SECONDS}) as p90_seconds
      from {_RUNS} where {_HAS_ENDED} group by 1, 2 order by 1, 2
""")


def _band(days: int) -> str:
    """With its unit, or a spreadsheet would read 1-2 as a date."""
    for first, following in pairwise(BANDS):
        if days < following:
            return f"{first}-{following - 1} days" if following - first > 1 else f"{first} days"
    return f"{BANDS[-1]}+ days"


class Ageing(Source[AgeingFilters]):
    """The runs that are under way: how old each is, and whom it waits for."""

    name = "ageing"
    filters_model = AgeingFilters
    item_model = AgeingRow

    def candidates(self, tx: Tx, after: Key | None, limit: int) -> Candidates:
        # Live runs have an index of their own, so they need no stretches.
        start = UUID(str(after)) if after else UUID(int=0)
        return Candidates.up_to(limit, tx.rows(_LIVE, after=start, limit=limit, **self.given), None)

    def read(self, tx: Tx, rows: Sequence[Row]) -> Iterator[Found]:
        members = directory.roster(tx).by_id
        for row, fields in particulars.with_particulars(tx, rows):
            days, paused = (self.now - row.submitted_at).days, row.state == "PAUSED"
            item = AgeingRow(
                **fields,
                workflow_id=row.id,
                submitted_at=row.submitted_at,
                age_days=days,
                band=_band(days),
                step_key=row.step_key,
                step_activated_at=row.activated_at,
                step_due_at=row.due_at,
                overdue=not paused and row.due_at is not None and row.due_at < self.now,
                paused=paused,
                waiting_for_refs=[members[each].ref for each in row.holders],
            )
            yield found(row, item)


class CycleTimes(Source[CycleTimeFilters]):
    """The runs that have ended: how long each took, and in which step."""

    name = "cycle-time"
    filters_model = CycleTimeFilters
    item_model = CycleTimeRow

    def prepare(self, tx: Tx) -> None:
        self.given["outcome"] = self.filters.outcome

    def candidates(self, tx: Tx, after: Key | None, limit: int) -> Candidates:
        return stretches.by_id(tx, "workflow_instances", _ENDED, after, limit, self.given)

    def read(self, tx: Tx, rows: Sequence[Row]) -> Iterator[Found]:
        for row, fields in particulars.with_particulars(tx, rows):
            item = CycleTimeRow(
                **fields,
                workflow_id=row.id,
                run_no=row.run_no,
                outcome=row.outcome,
                approval_mode=row.approval_mode,
                submitted_at=row.submitted_at,
                ended_at=row.completed_at,
                seconds=row.seconds,
                paused_seconds=int(row.paused_ms or 0) // 1000,
                slowest_step_key=row.step_key,
                slowest_step_seconds=None if row.took is None else row.took // timedelta(seconds=1),
            )
            yield found(row, item)

    def cycle_times(self, tx: Tx) -> list[CycleTime]:
        return [CycleTime(**row._asdict()) for row in tx.rows(_CYCLE_TIMES, **self.given)]
