"""ISO 8601 durations, kept as calendar days and elapsed time because a day is not always 24 hours."""

import re
from datetime import timedelta
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, WithJsonSchema

from app.kernel.model import fault

_NUMBER = "([0-9]{1,6})"
_PATTERN = re.compile(f"P(?:{_NUMBER}W)?(?:{_NUMBER}D)?(?:T(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?")
LONGEST = timedelta(days=366)


class Span(NamedTuple):
    days: int
    time: timedelta


@lru_cache(1024)
def span_of(duration: str) -> Span:
    match = _PATTERN.fullmatch(duration)
    if not match or duration.endswith(("P", "T")):
        raise fault("invalid-duration", 'Send an ISO 8601 duration in weeks, days or time, such as "P2D" or "PT4H".')
    weeks, days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    span = Span(weeks * 7 + days, timedelta(hours=hours, minutes=minutes, seconds=seconds))
    if timedelta(days=span.days) + span.time > LONGEST:
        raise fault("invalid-duration", f"A duration can be at most {LONGEST.days} days.")
    return span


def _checked(duration: str) -> str:
    span_of(duration)
    return duration


Duration = Annotated[str, AfterValidator(_checked), WithJsonSchema({"type": "string", "format": "duration"})]
