"""Turning a deadline's frozen rule into an instant, in the legal entity's own time."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from app.kernel.duration import span_of
from app.policy.model.content import Content
from app.policy.model.template import Deadline

IsWorkingDay = Callable[[date], bool]

_END_OF_DAY = time(23, 59, 59, 999_000, fold=1)
_DAY = timedelta(days=1)


class Due(NamedTuple):
    at: datetime | None = None
    late_on_arrival: bool = False


def local_day(moment: datetime, zone: str) -> date:
    return moment.astimezone(ZoneInfo(zone)).date()


def base_date(deadline: Deadline | None, content: Content) -> date | None:
    dates = {
        "DOCUMENT_DUE_DATE": content.due_date,
        "PAYROLL_DATE": content.payroll_date,
        "PERIOD_END": content.period_end,
    }
    return dates.get(deadline.basis) if deadline else None


def due(deadline: Deadline | None, base: date | None, activated: datetime, zone: str, is_working: IsWorkingDay) -> Due:
    if deadline is None:
        return Due()
    working = is_working if deadline.working_days else None
    if deadline.basis == "ACTIVATED_AT":
        return Due(shift(activated, deadline.after or "P0D", zone, working))
    if base:
        start = datetime.combine(base, _END_OF_DAY, ZoneInfo(zone))
        at = shift(start, deadline.before or deadline.after or "P0D", zone, working, backwards=bool(deadline.before))
        if at > activated:
            return Due(at)
    return Due(shift(activated, "P1D", zone, is_working), late_on_arrival=base is not None)


def shift(
    start: datetime, duration: str, zone: str, working: IsWorkingDay | None, *, backwards: bool = False
) -> datetime:
    """Days keep the time on the local clock, also when the clocks change. Hours are elapsed time."""
    span, sign = span_of(duration), -1 if backwards else 1
    local = start.astimezone(ZoneInfo(zone))
    day, remaining = local.date(), span.days
    while remaining:
        day += sign * _DAY
        remaining -= working is None or working(day)
    return datetime.combine(day, local.timetz()).astimezone(UTC) + sign * span.time
