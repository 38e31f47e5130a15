"""What every report is made of: SQL that picks rows within the reader's reach, and their content, read in bounds."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar
from uuid import UUID

from app.db.tx import Row, Tx
from app.kernel.actor import Actor, Role
from app.kernel.model import Model
from app.queries.reports.filters import Filters, Period
from app.queries.reports.model import CycleTime

F = TypeVar("F", bound=Filters)
# Where to go on from: a position, or an id as text. It is JSON, so that a cursor can carry it.
Key = int | str

# A document may have ten thousand lines, so a number of rows alone would not bound the memory that they take.
BYTES_AT_A_TIME = 4 * 1024 * 1024

# A condition on the document `d`; its parameters are a source's `given`.
IN_REACH = """
    (d.clearance is null or d.clearance = any (cast(:clearances as text[])))
    and (cast(:entities as text[]) is null or d.legal_entity_ref = any (cast(:entities as text[])))
    and (cast(:legal_entity_ref as text) is null or d.legal_entity_ref = :legal_entity_ref)
    and (cast(:document_type as text) is null or d.document_type = :document_type)
"""
# Erasure leaves a digest in its place, which would mean nothing to a reader.
EXTERNAL_REF = "case when d.erased_at is null then d.external_ref end as external_ref"


def in_period(moment: str) -> str:
    return f"""
        (cast(:since as timestamptz) is null or {moment} >= :since)
        and (cast(:until as timestamptz) is null or {moment} < :until)
    """


def size_of(owner: str) -> str:
    return f"coalesce((select octet_length(c.body) from contents c where c.tenant_id = :tenant and c.id = {owner}), 0)"


class Reach(Model):
    """What an auditor may see."""

    # None is the whole tenant, which takes in what belongs to no document.
    entities: list[str] | None
    clearances: list[str]

    @classmethod
    def of(cls, actor: Actor) -> "Reach":
        actor.require_anywhere(Role.AUDITOR)
        named = sorted(entity for role, entity in actor.roles if role == Role.AUDITOR and entity)
        return cls(entities=None if actor.holds(Role.AUDITOR) else named, clearances=sorted(actor.clearances))

    def covers(self, other: "Reach") -> bool:
        wide = self.entities is None or (other.entities is not None and set(other.entities) <= set(self.entities))
        return wide and set(other.clearances) <= set(self.clearances)


class Found(NamedTuple):
    key: Key
    item: Model
    document_id: UUID | None
    # What it takes to see it.
    clearances: Sequence[str]


@dataclass(frozen=True, slots=True)
class Candidates:
    """Each row has a `key`, and the `size` of the content that it needs. `last` is None at the end."""

    rows: list[Row]
    last: Key | None

    @classmethod
    def up_to(cls, limit: int, rows: list[Row], stretch_end: Key | None) -> "Candidates":
        """`stretch_end` is how far the statement was to look, or None if that was to the end."""
        return cls(rows, rows[-1].key if len(rows) == limit else stretch_end)

    def portions(self) -> Iterator[list[Row]]:
        portion: list[Row] = []
        size = 0
        for row in self.rows:
            if portion and size + row.size > BYTES_AT_A_TIME:
                yield portion
                portion, size = [], 0
            portion.append(row)
            size += row.size
        if portion:
            yield portion


class Source(ABC, Generic[F]):
    """One report as of one moment. It holds no transaction, so an export can read it through many."""

    name: ClassVar[str]
    filters_model: ClassVar[type[Filters]]
    item_model: ClassVar[type[Model]]
    # Whether it reads entries by their position, which they get a moment after they commit.
    reads_ledger: ClassVar[bool] = False

    def __init__(self, tx: Tx, reach: Reach, filters: F, now: datetime) -> None:
        self.reach, self.filters, self.now = reach, filters, now
        period = filters if isinstance(filters, Period) else Period()
        self.given: dict[str, Any] = {
            **dict(reach),
            "legal_entity_ref": filters.legal_entity_ref,
            "document_type": filters.document_type,
            "since": period.from_,
            "until": period.until,
            "now": now,
        }
        self.prepare(tx)

    def prepare(self, tx: Tx) -> None:
        """Work out once what every batch needs."""

    @abstractmethod
    def candidates(self, tx: Tx, after: Key | None, limit: int) -> Candidates:
        """Up to `limit` of the next ones. There can be none although more follow."""

    @abstractmethod
    def read(self, tx: Tx, rows: Sequence[Row]) -> Iterator[Found]:
        """The items of those candidates that belong in the report."""

    def cycle_times(self, tx: Tx) -> list[CycleTime]:
        return []


def found(row: Row, item: Model) -> Found:
    return Found(row.key, item, row.document_id, (row.clearance,) if row.clearance else ())
