"""Lists of investigations, overrides and payslip acknowledgements, oldest first, on the runs that a member sees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar
from uuid import UUID

from sqlalchemy import Integer, Table, Uuid, or_, select, true

from app.authz.model import Sight
from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx, from_row
from app.execution import tables
from app.execution.model import Acknowledgement, Aside, Investigation, Override, Run
from app.execution.service import runs, sight
from app.execution.tables import workflow_instances as workflows
from app.intake.tables import documents
from app.kernel.actor import Actor
from app.queries.scan import scan
from app.queries.visible import VISIBLE, reader

A = TypeVar("A", bound=Aside)


# Each kind's table, and the columns that make one a member's own.
_KINDS: dict[type, tuple[Table, tuple[str, ...]]] = {
    Investigation: (tables.workflow_investigations, ("investigator_membership_id",)),
    Override: (tables.workflow_overrides, ("requested_by_membership_id", "confirmed_by_membership_id")),
    Acknowledgement: (tables.payslip_acknowledgements, ("employee_membership_id",)),
}


@cache
def _page(table: Table, own_columns: tuple[str, ...], states: frozenset[str], *, own_only: bool) -> Sql:
    """The states are in its text, so that a prepared statement can use the index of the open ones."""
    own = or_(*(table.c[column] == param("reader", Uuid) for column in own_columns))
    return Sql(
        select(table, workflows.c.document_id)
        .where(mine(table), table.c.id > param("after", Uuid), table.c.state.in_(sorted(states)))
        .where(own if own_only else true())
        .where(mine(workflows), workflows.c.id == table.c.workflow_instance_id)
        .where(mine(documents), documents.c.id == workflows.c.document_id, VISIBLE)
        .order_by(table.c.id)
        .limit(param("limit", Integer))
    )


@dataclass(frozen=True, slots=True)
class Found(Generic[A]):
    aside: A
    run: Run
    sight: Sight


def page(
    tx: Tx,
    actor: Actor,
    kind: type[A],
    states: Sequence[str],
    after: UUID | None,
    limit: int,
    *,
    own_only: bool = False,
) -> tuple[list[Found[A]], UUID | None]:
    statement, given = _page(*_KINDS[kind], frozenset(states), own_only=own_only), reader(tx, actor)

    def judge(rows: Sequence[Row]) -> Iterator[Found[A] | None]:
        loaded = runs.load(tx, {row.workflow_instance_id: row.document_id for row in rows})
        for row in rows:
            run = loaded[row.workflow_instance_id]
            seen = sight.of_run(tx, actor, run)
            # An employee sees their own acknowledgement, and nothing else that happened around their payslip.
            yield (
                Found(from_row(kind, row), run, seen)
                if seen is Sight.FULL or (seen and kind is Acknowledgement)
                else None
            )

    return scan(
        lambda start, size: tx.rows(statement, after=start or UUID(int=0), limit=size, **given),
        judge,
        lambda row: row.id,
        after,
        limit,
    )
