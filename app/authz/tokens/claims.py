"""Claims read with their types checked, and the period in which a token counts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from app.authz.tokens.errors import InvalidToken

Claims = Mapping[str, object]

CLOCK_SKEW = timedelta(seconds=30)
MAX_NAME_LENGTH = 255
_YEAR_9999 = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
# PostgreSQL stores neither NUL nor a lone surrogate, and JSON can spell both.
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Validity:
    starts_at: datetime | None
    expires_at: datetime

    def require(self, now: datetime) -> None:
        if now - CLOCK_SKEW >= self.expires_at:
            raise InvalidToken("The token has expired. Get a new one from your identity provider.")
        if self.starts_at is not None and now + CLOCK_SKEW < self.starts_at:
            raise InvalidToken(
                "The token is not valid yet: its 'nbf', 'iat' or 'auth_time' is in the future. Check the clocks."
            )


def validity(claims: Claims) -> Validity:
    expires_at = instant(claims, "exp")
    if expires_at is None:
        raise InvalidToken("The token has no 'exp' claim. Tokens that never expire are not accepted.")
    starts = (instant(claims, claim) for claim in ("nbf", "iat", "auth_time"))
    return Validity(max((start for start in starts if start is not None), default=None), expires_at)


def instant(claims: Claims, claim: str) -> datetime | None:
    if claim not in claims:
        return None
    value = claims[claim]
    # Written so that NaN, which fails every comparison, is out of range too.
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < _YEAR_9999:
        raise _malformed(claim, "a time in seconds since 1970")
    return datetime.fromtimestamp(value, UTC)


def is_name(value: str) -> bool:
    return 0 < len(value) <= MAX_NAME_LENGTH and not _UNSTORABLE.search(value)


def name(claims: Claims, claim: str) -> str:
    """A claim that is stored and compared, such as the subject."""
    if claim not in claims:
        raise InvalidToken(f"The token has no '{claim}' claim. Have the issuer include it.")
    value = claims[claim]
    if not isinstance(value, str) or not is_name(value):
        raise _malformed(claim, f"1 to {MAX_NAME_LENGTH} characters of valid Unicode, without NUL")
    return value


def names(claims: Claims, claim: str) -> list[str]:
    return [name({claim: value}, claim) for value in strings(claims, claim)]


def strings(claims: Claims, claim: str) -> list[str]:
    """A list of strings, or one string standing for a list of one."""
    value = claims.get(claim, [])
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not all(isinstance(item, str) for item in values):
        raise _malformed(claim, "a string or a list of strings")
    return values


def words(claims: Claims, claim: str) -> list[str]:
    """A list of strings, or one string of space-separated words."""
    value = claims.get(claim)
    return value.split(" ") if isinstance(value, str) else strings(claims, claim)


def _malformed(claim: str, expected: str) -> InvalidToken:
    return InvalidToken(f"The token's '{claim}' claim must be {expected}. Correct it at the issuer.")
