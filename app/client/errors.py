"""What a call raises."""

from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict


class FieldFault(BaseModel):
    pointer: str
    code: str
    message: str


class ProblemBody(BaseModel):
    model_config = ConfigDict(extra="allow")

    code: str
    detail: str
    errors: list[FieldFault] = []


class ClientError(Exception):
    # Of a command. If it is unknown whether the command took effect, send it again with this key.
    idempotency_key: str | None = None


class Unreachable(ClientError):
    """No answer came."""


class UnexpectedAnswer(ClientError):
    """Something else answered, such as a proxy."""

    def __init__(self, host: str, status: int) -> None:
        super().__init__(f"{host} answers {status}, and not as Attestary does.")
        self.status = status


class ReleaseVoided(ClientError):
    """The key is that of an earlier request for a release, which no longer stands."""

    def __init__(self, release_ids: list[UUID]) -> None:
        super().__init__("This payment was released before and has been voided since. Do not pay it.")
        self.release_ids = release_ids


class Problem(ClientError):
    """The server refused. Decide by `code`."""

    def __init__(self, status: int, body: ProblemBody, request_id: str | None) -> None:
        fields = "".join(f"\n  {each.pointer}: {each.message}" for each in body.errors[:20])
        super().__init__(f"{status} {body.code}: {body.detail}{fields}")
        self.status, self.code, self.detail, self.errors = status, body.code, body.detail, body.errors
        self.request_id = request_id
        # The problem's other members, such as `documentId` or `resumeAfter`.
        self.facts: dict[str, Any] = body.model_extra or {}


class Unauthenticated(Problem):
    pass


class Forbidden(Problem):
    pass


class NotFound(Problem):
    pass


class Conflict(Problem):
    pass


class Stale(Problem):
    """It has changed since it was read. Read it again and decide anew."""


class Invalid(Problem):
    pass


class Unavailable(Problem):
    """It was still busy or down after every retry."""


BY_STATUS: dict[int, type[Problem]] = {
    400: Invalid,
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    412: Stale,
    422: Invalid,
    429: Unavailable,
    503: Unavailable,
}
