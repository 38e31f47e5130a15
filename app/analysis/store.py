"""The differences that back-tests have found."""

from collections.abc import Iterable
from uuid import UUID

from sqlalchemy import Integer, Uuid, select

from app.analysis.backtest_model import Comparison, Route
from app.analysis.tables import backtest_changes as changes
from app.db.sql import Sql, mine, param
from app.db.tx import Tx

_PAGE = Sql(
    select(changes)
    .where(mine(changes, "operation_id"), changes.c.document_id > param("after", Uuid))
    .order_by(changes.c.document_id)
    .limit(param("limit", Integer))
)


def add_changes(tx: Tx, operation_id: UUID, found: Iterable[Comparison]) -> None:
    tx.insert(
        changes,
        *(
            {
                "operation_id": operation_id,
                "document_id": each.document_id,
                "document_version_id": each.version_id,
                "live_route": each.live.to_json(),
                "draft_route": each.draft.to_json(),
            }
            for each in found
        ),
    )


def changes_of(tx: Tx, operation_id: UUID, after: UUID, limit: int) -> list[Comparison]:
    return [
        Comparison(
            row.document_id,
            row.document_version_id,
            Route.model_validate(row.live_route),
            Route.model_validate(row.draft_route),
        )
        for row in tx.rows(_PAGE, operation_id=operation_id, after=after, limit=limit)
    ]
