"""The directory's history."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import func, select

from app.db.sql import Sql, mine
from app.db.tx import Tx
from app.directory.model.changes import Change
from app.directory.tables import directory_revisions as revisions

_LAST_NO = Sql(select(func.coalesce(func.max(revisions.c.revision_no), 0).label("last")).where(mine(revisions)))


def add(tx: Tx, changes: Sequence[Change], author_id: UUID | None) -> None:
    last = tx.rows(_LAST_NO)[0].last
    tx.insert(
        revisions,
        *(
            {
                "revision_no": number,
                "section": change.section,
                "ref": change.ref,
                "entry": change.after.to_json(),
                "recorded_at": tx.now,
                "recorded_by_membership_id": author_id,
            }
            for number, change in enumerate(changes, start=last + 1)
        ),
    )
