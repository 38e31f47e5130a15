from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class _Stored(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, serialize_by_alias=True)


class Dumped(_Stored):
    columns: list[str]
    rows: int


class Manifest(_Stored):
    """Ends a backup, and says what is in it."""

    id: UUID
    # The moment of the snapshot.
    taken_at: datetime
    revision: str
    # False if it was taken of one tenant.
    whole: bool
    tenants: dict[str, UUID]
    master_key_ids: list[str]
    tables: dict[str, Dumped]
    files: int
    # The objects that a row named and storage did not have.
    missing_files: list[str]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())


@dataclass(frozen=True, slots=True)
class Feed:
    stream_epoch: int
    last_position: int
    epoch_resume_after: int


class Lost(_Stored):
    """The exported checkpoints that the restored ledger contradicts."""

    names: list[str] = []
    largest_size: int = 0


class Restore(_Stored):
    """One tenant's return to an earlier moment, as its ledger tells it."""

    id: UUID
    at: datetime
    reason: str
    system_user: str
    # Neither after a recovery that the database server made.
    backup_id: UUID | None = None
    backup_taken_at: datetime | None = None
    # The entries that were under a checkpoint at that moment.
    ledger_size: int
    lost: Lost
    stream_epoch: int
    resume_after: int
