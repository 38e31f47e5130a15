"""One request, tried until it has an answer. Every try has the same key, so nothing is done twice."""

import errno
import itertools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Any, BinaryIO, TypeVar
from uuid import uuid4

import httpx2
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json, to_jsonable_python

from .errors import BY_STATUS, ClientError, Problem, ProblemBody, UnexpectedAnswer, Unreachable

M = TypeVar("M", bound=BaseModel)

ATTEMPTS = 6
LONGEST_WAIT_SECONDS = 120
TRY_AGAIN = (408, 429, 502, 503, 504)
_CHUNK = 256 * 1024


@dataclass(frozen=True, slots=True)
class Answer:
    """A success."""

    response: httpx2.Response

    @property
    def status(self) -> int:
        return self.response.status_code

    @property
    def replayed(self) -> bool:
        return "idempotent-replayed" in self.response.headers

    def json(self) -> Any:
        try:
            return from_json(self.response.content) if self.response.content else None
        except ValueError:
            raise self._unexpected() from None

    def read(self, model: type[M]) -> M:
        try:
            return model.model_validate_json(self.response.content)
        except ValidationError as error:
            raise self._unexpected() from error

    def _unexpected(self) -> UnexpectedAnswer:
        failure = UnexpectedAnswer(self.response.url.netloc.decode(), self.status)
        failure.idempotency_key = self.response.request.headers.get("idempotency-key")
        return failure


class Transport:
    def __init__(
        self, http: httpx2.Client, token: Callable[[], str], attempts: int, sleep: Callable[[float], None]
    ) -> None:
        self._http, self._token, self._attempts, self._sleep = http, token, attempts, sleep
        self._has_answered = False

    def send(
        self,
        method: str,
        path: str,
        *,
        body: object = None,
        file: bytes | BinaryIO | None = None,
        params: Mapping[str, object] | None = None,
        etag: str | None = None,
        key: str | None = None,
    ) -> Answer:
        key = None if method == "GET" else key or str(uuid4())
        given = (("Idempotency-Key", "key", key), ("If-Match", "etag", etag))
        headers = {header: _sendable(name, value) for header, name, value in given if value}
        query = {name: to_jsonable_python(_plain(value)) for name, value in (params or {}).items() if value is not None}
        if body is not None:
            headers["Content-Type"] = "application/json"
        try:
            response = self._until_answered(
                method, path, query, headers, file if body is None else to_json(_plain(body))
            )
            if not response.is_success:
                kind = BY_STATUS.get(response.status_code, Problem)
                raise kind(
                    response.status_code, Answer(response).read(ProblemBody), response.headers.get("x-request-id")
                )
        except ClientError as error:
            error.idempotency_key = key
            raise
        return Answer(response)

    def _until_answered(
        self, method: str, path: str, query: dict[str, Any], headers: dict[str, str], source: bytes | BinaryIO | None
    ) -> httpx2.Response:
        size = 0
        if source is not None:
            size = len(source) if isinstance(source, bytes) else source.seek(0, os.SEEK_END)
            headers = {"Content-Type": "application/octet-stream", "Content-Length": str(size)} | headers
        for attempt in itertools.count(1):
            wait = 0.5 * 2 ** (attempt - 1)
            content = source if source is None or isinstance(source, bytes) else _chunks(source, size)
            signed = headers | {"Authorization": f"Bearer {_sendable('token', self._token().strip())}"}
            try:
                response = self._http.request(method, path, params=query or None, headers=signed, content=content)
            except httpx2.RequestError as error:
                # Before any answer, a wrong address is likelier than a restart.
                never_there = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout) and not self._has_answered
                if never_there or attempt >= self._attempts:
                    host = self._http.base_url.netloc.decode()
                    raise Unreachable(f"{host} gives no answer ({str(error) or 'timed out'}).") from error
            else:
                self._has_answered = True
                wait = _retry_after(response, wait)
                # Without Retry-After, a 429 from Attestary is a quota that waiting does not refill.
                lasts = response.status_code == 429 and "retry-after" not in response.headers
                if (
                    lasts
                    or response.status_code not in TRY_AGAIN
                    or attempt >= self._attempts
                    or wait > LONGEST_WAIT_SECONDS
                ):
                    break
            self._sleep(wait)
        return response


def _sendable(name: str, value: str) -> str:
    """The HTTP library would refuse it as if the network had failed, and quote it, even if it is a token."""
    if not (value and value.isascii() and value.isprintable() and value == value.strip()):
        raise ValueError(f"The {name} must be printable ASCII, not empty, and with no space at either end.")
    return value


def _plain(value: object) -> object:
    """A Decimal may print as 1E+3, which the API refuses."""
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return f"{value:f}" if isinstance(value, Decimal) else value


def _chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Fails before the last byte has gone if the file changes, so that the server stores no part of it."""
    sent = 0
    while sent < size:
        file.seek(sent)
        chunk = file.read(min(_CHUNK, size - sent))
        if not chunk or file.seek(0, os.SEEK_END) != size:
            raise OSError(errno.EAGAIN, "it is still being written")
        sent += len(chunk)
        yield chunk


def _retry_after(response: httpx2.Response, otherwise: float) -> float:
    given = response.headers.get("retry-after", "").strip()
    if given.isascii() and given.isdigit():
        return float(given)
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(given).timestamp() - time.time())
    return otherwise
