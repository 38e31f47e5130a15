from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypeVar
from uuid import UUID

from app.attachments.objects import Bucket
from app.db.database import Database
from app.db.sql import Sql
from app.db.tx import Row, Tx
from app.queries import faults

T = TypeVar("T")

PAGE = 200


@dataclass(frozen=True, slots=True)
class Finding:
    """Ids, codes, counts and times. It goes to terminals and tickets, so it never holds a name or an amount."""

    id: UUID
    # The repair, or what a person has to do.
    remedy: str
    details: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Subject:
    """The tenant under inspection. Each page has a short transaction of its own, so none holds up vacuuming."""

    db: Database
    tenant_id: UUID
    slug: str
    storage: Path | Bucket
    # Called between pages. It may raise, to end the check.
    pulse: Callable[[], None] = lambda: None

    def read(self, query: Callable[[Tx], T]) -> T:
        self.pulse()
        return self.db.run(self.tenant_id, query, snapshot=True)

    def judged(
        self, query: Sql, before: datetime, judge: Callable[[Tx, list[Row]], T], **params: object
    ) -> Iterator[T]:
        """What `judge` makes of each page, in the snapshot that the page was read in."""
        after = faults.START

        def next_page(tx: Tx) -> tuple[list[Row], list[T]]:
            rows = faults.page(tx, query, after, PAGE, before, **params)
            return rows, [judge(tx, rows)] if rows else []

        while True:
            rows, verdict = self.read(next_page)
            yield from verdict
            if len(rows) < PAGE:
                return
            after = rows[-1].id

    def rows(self, query: Sql, before: datetime, **params: object) -> Iterator[Row]:
        for rows in self.judged(query, before, lambda _, rows: rows, **params):
            yield from rows


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    # What a finding's id is the id of.
    about: str
    # Given the moment after which things are too recent to count.
    find: Callable[[Subject, datetime], Iterator[Finding]]
    grace: timedelta = timedelta()
    # It reads the tenant's whole history or storage, so the workers run it less often.
    thorough: bool = False

    def findings(self, subject: Subject, *, grace: bool = True) -> Iterator[Finding]:
        return self.find(subject, subject.db.clock() - (self.grace if grace else timedelta()))
