"""Refusals: every way the product says no, each with a stable code."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass(frozen=True, slots=True)
class FieldError:
    pointer: str
    code: str
    message: str

    def under(self, prefix: str) -> "FieldError":
        return FieldError(prefix + self.pointer, self.code, self.message)


def pointer(*path: str | int) -> str:
    """An RFC 6901 JSON pointer."""
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in path)


class Refusal(Exception):
    """A subclass writes out its `code`, `status` and `message`.

    `detail` replaces the message where more can be said, and `facts` become further members of the problem
    response, so they are named in camelCase and hold JSON values.
    """

    code: str
    status: ClassVar[int]
    message: ClassVar[str]

    def __init__(
        self,
        detail: str | None = None,
        *,
        errors: Iterable[FieldError] = (),
        headers: dict[str, str] | None = None,
        **facts: Any,
    ) -> None:
        self.detail = detail or self.message
        self.errors = tuple(errors)
        self.headers = headers or {}
        self.facts = facts
        super().__init__(self.detail)


class NotFound(Refusal):
    """Also the answer for what exists but is hidden, so it never takes a detail."""

    code = "not-found"
    status = 404
    message = "There is nothing here that you may see. Check the address and your membership."


class Invalid(Refusal):
    code = "validation-failed"
    status = 422
    message = "Correct the listed fields and send the request again."


class MissingRole(Refusal):
    code = "missing-role"
    status = 403
    message = "You do not hold the role this needs. Ask a tenant administrator for it."


class StaleVersion(Refusal):
    code = "stale-version"
    status = 412
    message = "This has changed since you read it. Read it again and send its current ETag."


class RateLimited(Refusal):
    code = "rate-limited"
    status = 429
    message = "You are sending too many requests. Wait as long as Retry-After says."


class Unavailable(Refusal):
    code = "temporarily-unavailable"
    status = 503
    message = "The service cannot answer right now. Retry with the same Idempotency-Key."


def require_valid(errors: Iterable[FieldError]) -> None:
    if found := tuple(errors):
        raise Invalid(errors=found)


def cause_of(error: BaseException) -> str:
    """What may be logged or stored of an error. Never its message, which can quote a row."""
    return error.code if isinstance(error, Refusal) else type(error).__name__
