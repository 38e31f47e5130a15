import hashlib
import io
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import IO
from uuid import UUID

LARGEST_FILE = 50 * 1024 * 1024


class ScanState(StrEnum):
    PENDING = "PENDING"
    CLEAN = "CLEAN"
    # The operator has chosen to run without a scanner.
    NOT_SCANNED = "NOT_SCANNED"
    INFECTED = "INFECTED"
    # The stored bytes are missing or wrong, so there was nothing to scan. The scan is tried again.
    ERROR = "ERROR"
    # The scanner could not see all of it.
    QUARANTINED = "QUARANTINED"


@dataclass(frozen=True, slots=True)
class Body:
    """Bytes that can be read more than once, from memory or from a temporary file."""

    stream: IO[bytes]
    size: int
    sha256: bytes

    @classmethod
    def of(cls, data: bytes) -> "Body":
        return cls(io.BytesIO(data), len(data), hashlib.sha256(data).digest())

    def rewound(self) -> IO[bytes]:
        self.stream.seek(0)
        return self.stream


@dataclass(frozen=True, slots=True)
class Incoming:
    body: Body
    # Both are the sender's word. They are shown, and decide nothing.
    filename: str
    declared_media_type: str | None = None


@dataclass(frozen=True, slots=True)
class StoredFile:
    """Safe in storage, and removed again unless it is attached before `attach_by`."""

    id: UUID
    object_key: str
    filename: str
    declared_media_type: str | None
    detected_media_type: str
    size_bytes: int
    sha256: bytes
    scan_state: ScanState
    attach_by: datetime
    file_key: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Attachment:
    id: UUID
    document_id: UUID
    object_key: str
    filename: str | None
    declared_media_type: str | None
    detected_media_type: str
    size_bytes: int
    sha256: bytes
    scan_state: str
    uploaded_by_membership_id: UUID
    created_at: datetime
    first_version_no: int | None = None
    removed_in_version_no: int | None = None
    workflow_instance_id: UUID | None = None
    comment_id: UUID | None = None
    scan_finding: str | None = None
    # Why the last try at a scan gave no verdict.
    scan_delay: str | None = None
    scan_engine_version: str | None = None
    scanned_at: datetime | None = None
    # None for a file that was stored before encryption, and is still in clear.
    file_key: bytes | None = field(default=None, repr=False)

    def is_in(self, version_no: int) -> bool:
        first, removed = self.first_version_no, self.removed_in_version_no
        return first is not None and first <= version_no and (removed is None or version_no < removed)


@dataclass(frozen=True, slots=True)
class Verdict:
    state: ScanState
    engine_version: str
    # The signature that matched, or what kept the scanner from seeing everything.
    finding: str | None = None
