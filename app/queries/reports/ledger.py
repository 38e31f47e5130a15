"""What the reports that read the ledger by position share."""

from datetime import datetime

from app.db.sql import Sql
from app.db.tx import Tx
from app.queries.reports.filters import Period
from app.queries.reports.source import IN_REACH, in_period

# A subquery that cannot be flattened: it is then one index lookup for each entry, however stale the statistics.
ITS_DOCUMENT = """
    left join lateral (select * from documents where tenant_id = :tenant and id = e.document_id limit 1) d on true
"""
ENTRY_IN_REACH = f"""
    e.occurred_at <= :now and {in_period("e.occurred_at")}
    and (d.id is not null or e.document_id is null) and {IN_REACH}
"""

_LAST = Sql("select max(sequence_no) as last from audit_events where tenant_id = :tenant")
# `+ 0`, or the planner would look for each end by walking the whole ledger in order of position.
POSITIONS_IN_PERIOD = Sql(
    """
    select min(sequence_no + 0) as first, max(sequence_no + 0) as last from audit_events
     where tenant_id = :tenant and sequence_no is not null
       and occurred_at >= coalesce(cast(:since as timestamptz), '-infinity')
       and occurred_at < coalesce(cast(:until as timestamptz), 'infinity')
    """
)
_OLDEST_UNPLACED = Sql(
    """
    select occurred_at from audit_events where tenant_id = :tenant and sequence_no is null and occurred_at <= :moment
     order by arrival_no limit 1
    """
)


def positions(tx: Tx, period: Period) -> tuple[int, int]:
    """The first and the last position in a period. Positions follow commits, so not all between them are in it."""
    if period.from_ is None and period.until is None:
        return 1, tx.rows(_LAST)[0].last or 0
    (row,) = tx.rows(POSITIONS_IN_PERIOD, since=period.from_, until=period.until)
    return row.first or 1, row.last or 0


def is_behind(tx: Tx, moment: datetime) -> bool:
    """Whether an entry from that moment or earlier still waits for its position, and so is in no report."""
    return tx.first(_OLDEST_UNPLACED, moment=moment) is not None
