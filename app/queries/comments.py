"""A run's comments, oldest first."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import ARRAY, Integer, Text, Uuid, any_, select, tuple_

from app.db import contents
from app.db.schema import Moment
from app.db.sql import Sql, mine, param
from app.db.tx import Tx, from_row
from app.execution.model import Comment, Run, Visibility
from app.execution.tables import workflow_comments as comments

_PAGE = Sql(
    select(comments)
    .where(mine(comments, "workflow_instance_id"), comments.c.visibility == any_(param("readable", ARRAY(Text))))
    .where(tuple_(comments.c.created_at, comments.c.id) > tuple_(param("after_at", Moment), param("after_id", Uuid)))
    .order_by(comments.c.created_at, comments.c.id)
    .limit(param("limit", Integer))
)
_ONE = Sql(select(comments).where(mine(comments, "id")))


@dataclass(frozen=True, slots=True)
class Heading:
    """Enough of a comment to tell who may read it and add files to it."""

    id: UUID
    workflow_instance_id: UUID
    author_membership_id: UUID
    visibility: Visibility


@dataclass(frozen=True, slots=True)
class Dated:
    comment: Comment
    created_at: datetime


def of_run(
    tx: Tx, run: Run, readable: Sequence[Visibility], after: tuple[datetime, UUID] | None, limit: int
) -> list[Dated]:
    after_at, after_id = after or (datetime.fromisoformat("0002-01-01T00:00Z"), UUID(int=0))
    rows = tx.rows(
        _PAGE,
        workflow_instance_id=run.workflow.id,
        readable=list(readable),
        after_at=after_at,
        after_id=after_id,
        limit=limit,
    )
    texts = bodies(tx, (row.id for row in rows))
    return [
        Dated(
            Comment(
                row.id,
                row.task_snapshot_id,
                row.author_membership_id,
                row.comment_type,
                texts.get(row.id, ""),
                row.visibility,
            ),
            row.created_at,
        )
        for row in rows
    ]


def heading(tx: Tx, comment_id: UUID) -> Heading | None:
    row = tx.first(_ONE, id=comment_id)
    return from_row(Heading, row) if row else None


def bodies(tx: Tx, comment_ids: Iterable[UUID | None]) -> dict[UUID | None, str]:
    """The caller has checked that the reader may read them."""
    ids = list(filter(None, comment_ids))
    return {owner: body["body"] for owner, body in contents.ask(tx, ids).get().items()} if ids else {}
