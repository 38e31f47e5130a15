from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import StringConstraints

from app.kernel.canonical import Json
from app.kernel.model import Model
from app.queries.reports.source import Reach
from app.records.exports.writers import FORMATS, FormatName

# The kinds of job. The first is also the kind of the operation.
WRITE = "export"
DISCARD = "discard-export"
LIFETIME = timedelta(days=7)

ReportName = Literal["audit", "population", "exceptions", "unapproved", "ageing", "cycle-time"]
Removal = Literal["EXPIRED", "DELETED", "ERASED"]
State = Literal["QUEUED", "RUNNING", "READY", "FAILED", "CANCELLED", "OUT_OF_REACH"] | Removal


class NewExport(Model):
    report: ReportName
    format: FormatName
    purpose: Annotated[str, StringConstraints(strip_whitespace=True, min_length=3, max_length=1000)]
    """Why it is needed. It goes into the ledger, where every auditor reads it."""
    filters: dict[str, Any] = {}
    """The query parameters of the report's own route, without `limit` and `cursor`."""


@dataclass(frozen=True, slots=True)
class Export:
    """It has the id of its operation. The report is as of `created_at`."""

    id: UUID
    requested_by_membership_id: UUID
    report: str
    format: str
    purpose: str
    filters: Json
    # What it takes to read it.
    entities: list[str] | None
    clearances: list[str]
    created_at: datetime
    expires_at: datetime
    # Rises when a document is erased from under the job, which then starts over.
    erasures: int = 0
    object_key: str | None = None
    # Both are sealed, and go when the export does. Without its key, no copy of the file can be read.
    file_key: bytes | None = None
    totals: bytes | None = None
    size_bytes: int | None = None
    sha256: bytes | None = None
    removal: Removal | None = None

    @property
    def reach(self) -> Reach:
        return Reach(entities=self.entities, clearances=self.clearances)

    @property
    def filename(self) -> str:
        day = self.created_at.astimezone(UTC)
        return f"{self.report}-{day:%Y%m%d}-{self.id.hex[-8:]}.{FORMATS[self.format].extension}"

    @property
    def key_purpose(self) -> str:
        return f"export:{self.id}"

    @property
    def totals_purpose(self) -> str:
        return f"export-totals:{self.id}"

    def removal_at(self, now: datetime) -> Removal | None:
        """It expires on time even if no worker has come to remove its file."""
        return self.removal or ("EXPIRED" if now >= self.expires_at else None)
