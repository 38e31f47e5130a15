"""What became of one file."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel


class Outcome(StrEnum):
    CREATED = "created"
    ALREADY_THERE = "already-there"
    SUBMITTED = "submitted"
    # The server submits it by itself once its files have passed the scan.
    AWAITING_SCAN = "awaiting-scan"
    # It is there as a draft.
    NOT_SUBMITTED = "not-submitted"
    REFUSED = "refused"
    # The file could not be read, or the server gave no verdict on it.
    FAILED = "failed"
    NOT_SENT = "not-sent"


SUCCESSES = (Outcome.CREATED, Outcome.ALREADY_THERE, Outcome.SUBMITTED, Outcome.AWAITING_SCAN)


# These ignore members they do not know, since the server may be of a later release.
class Notice(BaseModel):
    code: str
    message: str


class Fault(Notice):
    pointer: str


class Problem(BaseModel):
    """The server's, or without a `status` this command's own."""

    status: int | None = None
    code: str
    detail: str
    errors: list[Fault] = []


@dataclass(frozen=True, slots=True)
class Result:
    path: Path
    outcome: Outcome
    document_id: str | None = None
    display_ref: str | None = None
    warnings: tuple[Notice, ...] = ()
    problem: Problem | None = None
    stops_the_rest: bool = False
