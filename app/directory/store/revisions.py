"""The directory's history."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from sqlalchemy import func, select

from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx
from app.directory.model.changes import Change, Revision
from app.directory.tables import directory_revisions as revisions
from app.directory.tables import memberships, principals

_LAST_NO = Sql(select(func.coalesce(func.max(revisions.c.revision_no), 0).label("last")).where(mine(revisions)))
# Everything before the first later revision. Replicas' clocks differ, and picking by time alone could give an
# entry without one that it refers to.
_AS_OF = Sql("""
    select distinct on (section, ref) section, ref, entry
      from directory_revisions
     where tenant_id = :tenant
       and revision_no < (select coalesce(min(revision_no), 9223372036854775807) from directory_revisions
                           where tenant_id = :tenant and recorded_at > :moment)
     order by section, ref, revision_no desc
""")
_DISABLED = Sql(
    select(memberships.c.id)
    .join(principals, principals.c.id == memberships.c.principal_id)
    .where(mine(memberships), principals.c.disabled_at <= param("moment"))
)
_PAGE = """
    select r.*, (select p.entry from directory_revisions p
                  where (p.tenant_id, p.section, p.ref) = (r.tenant_id, r.section, r.ref)
                    and p.revision_no < r.revision_no
                  order by p.revision_no desc limit 1) as previous
      from directory_revisions r
     where r.tenant_id = :tenant and r.revision_no < cast(:before as bigint) and {}
     order by r.revision_no desc limit :limit
"""
_OF_ENTRY = Sql(_PAGE.format("r.section = :section and r.ref = :ref"))
_OF_SECTION = Sql(_PAGE.format("r.section = coalesce(cast(:section as text), r.section)"))
_BEYOND_THE_LAST = 2**63 - 1


def as_of(tx: Tx, moment: datetime) -> tuple[list[Row], frozenset[UUID]]:
    """Each entry's last revision at that moment, and the members whose principal had been disabled by then."""
    entries, disabled = tx.ask(_AS_OF, moment=moment), tx.ask(_DISABLED, moment=moment)
    return entries.get(), frozenset(row.id for row in disabled.get())


def newest_first(tx: Tx, section: str | None, ref: str | None, before: int | None, limit: int | None) -> list[Revision]:
    statement = _OF_ENTRY if ref else _OF_SECTION
    return [
        Revision(r.revision_no, r.section, r.ref, r.previous, r.entry, r.recorded_at, r.recorded_by_membership_id)
        for r in tx.rows(statement, section=section, ref=ref, before=before or _BEYOND_THE_LAST, limit=limit)
    ]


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
