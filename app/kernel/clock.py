"""The current time. It is always injected, so tests move it and never wait for it."""

from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return to_milliseconds(datetime.now(UTC))


def to_milliseconds(moment: datetime) -> datetime:
    """The precision instants are printed with, so that what is stored, hashed and shown is one value."""
    return moment.astimezone(UTC).replace(microsecond=moment.microsecond // 1000 * 1000)


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def within(moment: datetime, start: datetime | None, end: datetime | None) -> bool:
    """Whether a moment is in the half-open window [start, end). A missing bound is open."""
    return (start is None or start <= moment) and (end is None or moment < end)
