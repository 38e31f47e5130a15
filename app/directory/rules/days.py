"""Local days as instants."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo


def start_of(day: date, zone: str) -> datetime:
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)


def end_of(day: date, zone: str) -> datetime:
    """The exclusive end of a window that includes the day."""
    return start_of(day + timedelta(days=1), zone)


def last_moment_of(day: date, zone: str) -> datetime:
    return end_of(day, zone) - timedelta(milliseconds=1)
