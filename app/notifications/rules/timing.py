"""Whether a member is told, on which channels, and when."""

from datetime import UTC, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from app.directory.model.calendar import WEEKDAYS
from app.directory.model.entries import Member
from app.directory.model.roster import Roster
from app.execution.model import Run, Task
from app.notifications.model import ALERTS, Channel, Choices, Kind, Preferences, QuietHours
from app.policy.model.template import Notifications

# A task whose deadline is nearer than this is urgent.
URGENT_WITHIN = timedelta(hours=24)

_DAY = timedelta(days=1)


def zone_of(preferences: Preferences, roster: Roster) -> ZoneInfo:
    zones = (entity.time_zone for _, entity in sorted(roster.entities.items()) if entity.status == "ACTIVE")
    return ZoneInfo(preferences.time_zone or next(zones, "UTC"))


def channels(kind: Kind, member: Member, choices: Choices) -> list[Channel]:
    if kind in choices.preferences.muted:
        return []
    mail: list[Channel] = ["EMAIL"] if member.email and (choices.preferences.email or kind in ALERTS) else []
    return [*mail, "CHAT"] if choices.chat else mail


def may_be_gathered(run: Run) -> bool:
    template = _template(run)
    return template.digest_eligible or template.initial == "DIGEST"


def is_gathered(run: Run, preferences: Preferences) -> bool:
    if preferences.tasks == "TEMPLATE":
        return _template(run).initial == "DIGEST"
    return preferences.tasks == "DIGEST" and may_be_gathered(run)


def pace(
    kind: Kind, run: Run, task: Task, preferences: Preferences, zone: ZoneInfo, now: datetime
) -> Literal["NOW", "DIGEST", "NEVER"]:
    """For a message about a task. A template's reminders are gathered only for those who have asked for digests."""
    if kind is Kind.ASSIGNMENT and _template(run).initial == "NONE":
        return "NEVER"
    routine = kind is Kind.ASSIGNMENT or (kind is Kind.REMINDER and preferences.tasks == "DIGEST")
    if not (routine and is_gathered(run, preferences)):
        return "NOW"
    digest_at = next_digest(preferences, zone, now)
    digest_at = quiet_until(preferences.quiet_hours, zone, digest_at) or digest_at
    urgent = run.step_of(task).late_on_arrival or (task.due_at and task.due_at <= max(digest_at, now + URGENT_WITHIN))
    return "NOW" if urgent else "DIGEST"


def next_digest(preferences: Preferences, zone: ZoneInfo, now: datetime) -> datetime:
    today, at = now.astimezone(zone).date(), time.fromisoformat(preferences.digest.at)
    days = (today + ahead * _DAY for ahead in range(9))
    slots = (datetime.combine(day, at, zone) for day in days if WEEKDAYS[day.weekday()] in preferences.digest.days)
    return next(slot.astimezone(UTC) for slot in slots if slot.astimezone(UTC) > now)


def held_until(kind: Kind, channel: Channel, choices: Choices, zone: ZoneInfo, now: datetime) -> datetime | None:
    if kind in ALERTS or kind is Kind.TEST:
        return None
    rest = choices.chat.resting_until if channel == "CHAT" and choices.chat else None
    return quiet_until(choices.preferences.quiet_hours, zone, now) or (rest if rest and rest > now else None)


def quiet_until(quiet: QuietHours, zone: ZoneInfo, now: datetime) -> datetime | None:
    """When the quiet ends, or None if it is not quiet now."""
    moment = now
    # Quiet nights and days can follow each other, but never for a whole week.
    while (end := _end_of_stretch(quiet, moment.astimezone(zone))) and end.astimezone(UTC) > moment:
        moment = end.astimezone(UTC)
    return moment if moment > now else None


def _end_of_stretch(quiet: QuietHours, local: datetime) -> datetime | None:
    if WEEKDAYS[local.weekday()] in quiet.days:
        return datetime.combine(local.date() + _DAY, time(), local.tzinfo)
    if not (quiet.from_ and quiet.until):
        return None
    start, end, clock = time.fromisoformat(quiet.from_), time.fromisoformat(quiet.until), local.time()
    if not (start <= clock < end if start < end else clock >= start or clock < end):
        return None
    # In the hour that comes twice, the end is in the same pass as the present moment.
    day = local.date() if clock < end else local.date() + _DAY
    return datetime.combine(day, end.replace(fold=local.fold), local.tzinfo)


def _template(run: Run) -> Notifications:
    return run.snapshot.notifications or Notifications()
