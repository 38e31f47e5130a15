"""Lists, and their cursors: signed, short-lived, and bound to one member and one query."""

import base64
import hmac
import json
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any, Generic, TypeVar
from uuid import UUID

from pydantic import ConfigDict, Field
from pydantic_core import to_json

from app.api.errors import InvalidCursor
from app.kernel.model import Model

T = TypeVar("T")
CURSOR_LIFETIME = timedelta(minutes=15)


class Parameters(Model):
    """The base of a route's query parameters."""

    model_config = ConfigDict(validate_by_name=False)


class Paging(Parameters):
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    cursor: Annotated[str, Field(max_length=2000)] | None = None
    """The `nextCursor` of the page before, with the same filters and limit."""


class Page(Model, Generic[T]):
    items: list[T]
    next_cursor: str | None


class Pager:
    def __init__(self, secrets: Sequence[bytes], binding: Sequence[object], paging: Paging, now: datetime) -> None:
        self.limit = paging.limit
        self._secrets = secrets
        self._binding = to_json([*binding, paging.model_dump(mode="json", exclude={"cursor"})])
        self._now = now
        # The sort key of the last item of the page before, as JSON values.
        self.after: Any = None if paging.cursor is None else self._open(paging.cursor)

    @property
    def after_id(self) -> UUID | None:
        return UUID(self.after) if self.after else None

    @property
    def after_moment(self) -> tuple[datetime, UUID] | None:
        return (datetime.fromisoformat(self.after[0]), UUID(self.after[1])) if self.after else None

    def cursor(self, after: object) -> str | None:
        if after is None:
            return None
        payload = _encode(to_json([int((self._now + CURSOR_LIFETIME).timestamp()), after]))
        return f"{payload}.{self._signature(self._secrets[0], payload)}"

    def cut(self, found: Sequence[T], key: Callable[[T], object]) -> tuple[list[T], str | None]:
        """A page and its cursor, from up to `limit + 1` items."""
        items = list(found[: self.limit])
        return items, self.cursor(key(items[-1])) if len(found) > self.limit else None

    def _open(self, cursor: str) -> Any:
        payload, _, signature = cursor.partition(".")
        ours = (self._signature(secret, payload) for secret in self._secrets)
        if not cursor.isascii() or not any(hmac.compare_digest(signature, each) for each in ours):
            raise InvalidCursor
        expires, after = json.loads(base64.urlsafe_b64decode(payload + "=="))
        if self._now.timestamp() >= expires:
            raise InvalidCursor
        return after

    def _signature(self, secret: bytes, payload: str) -> str:
        return _encode(hmac.digest(secret, b"cursor\n" + self._binding + b"\n" + payload.encode(), "sha256"))


def _encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
