"""Amounts and currencies. Amounts are decimals, never floats, and are compared unrounded."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Annotated

from babel.numbers import list_currencies
from pydantic import AfterValidator, PlainSerializer, PlainValidator, WithJsonSchema

from app.kernel.model import Model, fault

_AMOUNT = r"-?[0-9]{1,15}(\.[0-9]{1,4})?"
_RATE = r"[0-9]{1,12}(\.[0-9]{1,12})?"


def plain(value: Decimal) -> str:
    return format(value, "f")


def approximately(value: Fraction, decimals: int = 4) -> str:
    """An exact value for reading, with at least two decimals. Checks use the exact value, never this one."""
    digits = str(round(abs(value) * 10**decimals)).rjust(decimals + 1, "0")
    return f"{'-' if value < 0 else ''}{digits[:-decimals]}.{digits[-decimals:].rstrip('0').ljust(2, '0')}"


def read_amount(value: object) -> Decimal:
    text = plain(value) if isinstance(value, Decimal) else value
    if not isinstance(text, str) or not re.fullmatch(_AMOUNT, text):
        raise fault(
            "invalid-amount", 'Send the amount as a string with a point and at most 4 decimals, such as "18750.00".'
        )
    return Decimal(text)


def _rate(value: object) -> Decimal:
    text = plain(value) if isinstance(value, Decimal) else value
    if not isinstance(text, str) or not re.fullmatch(_RATE, text) or not Decimal(text):
        raise fault("invalid-rate", 'Send the rate as a string above zero with at most 12 decimals, such as "11.05".')
    return Decimal(text)


def _not_negative(value: Decimal) -> Decimal:
    if value < 0:
        raise fault("negative-amount", "A limit cannot be negative: credits are compared by their absolute amount.")
    return value


@cache
def _currencies() -> frozenset[str]:
    return frozenset(list_currencies())


def _currency(value: str) -> str:
    if value not in _currencies():
        raise fault("invalid-currency", 'Send an ISO 4217 currency code in capitals, such as "SEK".')
    return value


_AS_STRING = PlainSerializer(plain, return_type=str, when_used="json")
Amount = Annotated[
    Decimal, PlainValidator(read_amount), _AS_STRING, WithJsonSchema({"type": "string", "pattern": f"^{_AMOUNT}$"})
]
RateValue = Annotated[
    Decimal, PlainValidator(_rate), _AS_STRING, WithJsonSchema({"type": "string", "pattern": f"^{_RATE}$"})
]
Currency = Annotated[str, AfterValidator(_currency), WithJsonSchema({"type": "string", "pattern": "^[A-Z]{3}$"})]


class Limit(Model):
    """An inclusive ceiling or a threshold."""

    value: Annotated[Amount, AfterValidator(_not_negative)]
    currency: Currency

    def __str__(self) -> str:
        return f"{plain(self.value)} {self.currency}"


class Total(Model):
    """A sum of amounts, which may have more digits than any one of them."""

    value: Annotated[Decimal, _AS_STRING, WithJsonSchema({"type": "string"})]
    currency: str

    def __str__(self) -> str:
        return f"{plain(self.value)} {self.currency}"
