"""Every day that a cell's text could mean."""

import re
from contextlib import suppress
from datetime import date
from functools import cache

from babel.dates import get_month_names

ORDERS = ("DMY", "MDY", "YMD")

# Only languages that agree with each other: Croatian "listopad" is October, and Polish is November.
_LANGUAGES = ("en", "de", "de_AT", "sv", "da", "nb", "fi", "nl", "fr", "es", "it", "pt")
# A time in another zone could fall on another day, so a zone is accepted only with midnight.
_TIME = re.compile(
    r"(?:t|,? )(?:[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)? ?(?:[ap]m)?"
    r"|00:00(?::00(?:\.0+)?)? ?(?:z|utc|[+-][0-9]{2}:?[0-9]{2}))$"
)
_WEEKDAY = re.compile(r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? ")
_ORDINAL = re.compile(r"(?<=[0-9])(?:st|nd|rd|th|er)\b| (?:of|de)(?= )")
_COMPACT = re.compile("((?:19|20|99)[0-9]{2})([0-9]{2})([0-9]{2})")
_PARTS = re.compile(r"(\w+)[-/., ]+(\w+)[-/., ]+([0-9]+)\.?")


def date_readings(text: str) -> dict[str, date]:
    """The day under each order that fits. A spelling that needs no order, such as ISO's, fits them all."""
    if len(text) > 60:
        return {}
    text = _ORDINAL.sub("", _WEEKDAY.sub("", _TIME.sub("", " ".join(text.casefold().split()))))
    match = _COMPACT.fullmatch(text) or _PARTS.fullmatch(text)
    if not match:
        return {}
    first, second, third = match.groups()
    has_year_first = len(first) == 4 and first.isdigit()
    if has_year_first or first.isalpha() or second.isalpha():
        order = "YMD" if has_year_first else "MDY" if first.isalpha() else "DMY"
        day = _day(order, first, second, third)
        return dict.fromkeys(ORDERS, day) if day else {}
    return {order: day for order in ORDERS if (day := _day(order, first, second, third))}


def _day(order: str, *parts: str) -> date | None:
    year, month, day = (parts[order.index(letter)] for letter in "YMD")
    # "99" is 1999 in a hire date and 2099 in an end date, so late two-digit years are not read.
    if not re.fullmatch("[1-9][0-9]{3}|[0-6][0-9]", year) or not re.fullmatch("[0-9]{1,2}", day):
        return None
    month_number = int(month) if re.fullmatch("[0-9]{1,2}", month) else _months().get(month, 0)
    with suppress(ValueError):
        return date(int(year) + (2000 if len(year) == 2 else 0), month_number, int(day))
    return None


@cache
def _months() -> dict[str, int]:
    return {"mrz": 3, "mär": 3} | {
        name.casefold().rstrip("."): number
        for language in _LANGUAGES
        for width in ("wide", "abbreviated")
        for number, name in get_month_names(width, locale=language).items()
    }
