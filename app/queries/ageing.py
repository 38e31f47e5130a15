"""How long the live runs have been waiting since they were submitted."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ARRAY, and_, func, select

from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Tx
from app.execution.tables import workflow_instances as workflows
from app.execution.tables import workflow_step_snapshots as steps
from app.intake.tables import document_versions as versions
from app.kernel.actor import Actor
from app.kernel.money import Total
from app.queries.process import OVERSEEN, Slice, overseer

# The age in whole days at which each band starts.
BANDS = (0, 1, 3, 7, 14, 30)

_active = and_(mine(steps), steps.c.workflow_instance_id == workflows.c.id, steps.c.state == "ACTIVE")
_paused = workflows.c.state == "PAUSED"
_AGES = Sql(
    select(
        # How many of the cut-offs, oldest first, lie at or before the submission.
        func.width_bucket(workflows.c.submitted_at, param("cutoffs", ARRAY(Moment))).label("passed"),
        versions.c.currency,
        func.count().label("runs"),
        func.count().filter(_paused).label("paused"),
        func.count().filter(~_paused, steps.c.due_at < param("now", Moment)).label("overdue"),
        func.sum(func.abs(versions.c.gross_amount)).label("amount"),
    )
    .select_from(workflows.outerjoin(steps, _active))
    .where(OVERSEEN, workflows.c.completed_at.is_(None))
    .where(mine(versions), versions.c.id == workflows.c.document_version_id)
    .group_by("passed", versions.c.currency)
    .order_by(versions.c.currency)
)


@dataclass(frozen=True, slots=True)
class Band:
    from_days: int
    # Exclusive. The last band has no end.
    until_days: int | None
    runs: int
    # Of those runs: waiting for an answer to a question, and otherwise past their active step's deadline.
    paused: int
    overdue: int
    # Gross amounts without their signs, by currency. A restricted document has no amount in the clear, and adds none.
    amounts: tuple[Total, ...]


def ageing(tx: Tx, actor: Actor, wanted: Slice) -> list[Band]:
    """Every band, youngest first, also those that are empty."""
    # A run that is exactly three days old belongs to the band that starts there.
    cutoffs = [tx.now - timedelta(days=days, microseconds=-1) for days in reversed(BANDS[1:])]
    rows = tx.rows(_AGES, cutoffs=cutoffs, now=tx.now, **overseer(actor, wanted))
    bands = []
    for index, (start, end) in enumerate(zip(BANDS, (*BANDS[1:], None), strict=True)):
        own = [row for row in rows if row.passed == len(cutoffs) - index]
        counts = {name: sum(getattr(row, name) for row in own) for name in ("runs", "paused", "overdue")}
        amounts = tuple(Total(value=row.amount, currency=row.currency) for row in own if row.currency)
        bands.append(Band(start, end, amounts=amounts, **counts))
    return bands
