"""Numbers, money and dates as the reader writes them."""

import re
from contextvars import ContextVar
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any

from babel import dates, numbers

from app.web import language

_LOCALES = {"en": "en_GB", "sv": "sv_SE"}

zone: ContextVar[tzinfo] = ContextVar("zone", default=UTC)


def _locale() -> str:
    return _LOCALES[language.current.get()]


def number(value: Decimal | float | str, decimals: int | None = None) -> str:
    """Without `decimals`, every digit is kept."""
    pattern = None if decimals is None else f"#,##0.{'0' * decimals}".rstrip(".")
    return numbers.format_decimal(Decimal(str(value)), pattern, _locale(), decimal_quantization=pattern is not None)


def money(amount: Any, currency: str | None = None) -> str:
    """Takes a value and its currency, or anything that has both. It never rounds, and "kr" could be four currencies."""
    if currency is None:
        parts = amount if isinstance(amount, dict) else {"value": amount.value, "currency": amount.currency}
        amount, currency = parts["value"], parts["currency"]
    value = Decimal(amount)
    needed = -int(value.normalize().as_tuple().exponent)
    return f"{number(value, max(needed, numbers.get_currency_precision(currency)))}\N{NO-BREAK SPACE}{currency}"


def percent(share: float | Decimal) -> str:
    return numbers.format_percent(share, locale=_locale())


def day(value: date | str) -> str:
    if isinstance(value, str):
        value = datetime.fromisoformat(value) if "T" in value else date.fromisoformat(value)
    local = value.astimezone(zone.get()).date() if isinstance(value, datetime) else value
    return dates.format_date(local, "medium", _locale())


def moment(value: datetime | str) -> str:
    local = (datetime.fromisoformat(value) if isinstance(value, str) else value).astimezone(zone.get())
    return f"{day(local)} {local:%H:%M}"


def duration(length: timedelta | float) -> str:
    """Roughly, such as "3 days". A number is seconds."""
    return dates.format_timedelta(_span(length), threshold=1.5, locale=_locale())


def relative(length: timedelta) -> str:
    """Such as "in 3 days" or "2 hours ago"."""
    return dates.format_timedelta(length, "minute", threshold=1.5, add_direction=True, locale=_locale())


def _span(length: timedelta | float) -> timedelta:
    return length if isinstance(length, timedelta) else timedelta(seconds=length)


def size(count: int) -> str:
    if count < 1_000_000:
        return f"{number(max(1, round(count / 1000)))}\N{NO-BREAK SPACE}kB"
    return f"{number(count / 1_000_000, 1)}\N{NO-BREAK SPACE}MB"


def read_number(typed: str) -> str:
    """A typed amount as the API writes it. What could be read two ways is left alone, to be refused."""
    text = re.sub(r"\s", "", typed).replace("\N{MINUS SIGN}", "-")
    if language.current.get() == "sv":
        return text.replace(",", ".") if re.fullmatch(r"-?[0-9]+,[0-9]+", text) else text
    return text.replace(",", "") if re.fullmatch(r"-?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?", text) else text


FILTERS = {each.__name__: each for each in (number, money, percent, day, moment, duration, relative, size)}
