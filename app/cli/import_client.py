"""Sends one file at a time to the API, and says what became of it."""

import errno
import itertools
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import BinaryIO, TypeVar
from uuid import UUID, uuid4

import httpx2
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from app.cli.import_inputs import is_loopback
from app.cli.import_results import Notice, Outcome, Problem, Result
from app.formats.errors import printable

M = TypeVar("M", bound=BaseModel)

ATTEMPTS = 6
LONGEST_WAIT_SECONDS = 120
_TRY_AGAIN = (429, 502, 503, 504)
_CHUNK = 256 * 1024
# Of the 403s, only these concern one file. The others would be the answer to every file.
_ABOUT_THE_FILE = ("clearance-required", "not-your-document")


@dataclass(frozen=True, slots=True)
class Order:
    parameters: dict[str, str]
    submit: bool


class _Answer(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Content(_Answer):
    display_ref: str | None = None


class _Document(_Answer):
    document_id: UUID
    draft_version_id: UUID | None
    current_version_no: int
    state: str
    etag: str
    content: _Content | None
    warnings: list[Notice]


class _Failed(Exception):
    def __init__(self, problem: Problem, *, stops_the_rest: bool) -> None:
        super().__init__(problem.code)
        self.problem, self.stops_the_rest = problem, stops_the_rest


class Server:
    def __init__(self, http: httpx2.Client, sleep: Callable[[float], None]) -> None:
        self._http, self._sleep, self._has_answered = http, sleep, False

    def send(self, path: Path, order: Order) -> Result:
        try:
            with _opened(path) as file:
                parameters = order.parameters | {"filename": printable(path.name, 255).strip() or "file"}
                response = self._post("documents/import", file=file, parameters=parameters)
            document = self._read(_Document, response)
        except OSError as error:
            detail = f"Cannot read it ({error.strerror})."
            return Result(path, Outcome.FAILED, problem=Problem(code="cannot-read", detail=detail))
        except _Failed as failed:
            status = failed.problem.status
            outcome = Outcome.REFUSED if status and status < 500 and status not in _TRY_AGAIN else Outcome.FAILED
            return Result(path, outcome, problem=failed.problem, stops_the_rest=failed.stops_the_rest or status == 404)
        outcome = Outcome.CREATED if response.status_code == 201 else Outcome.ALREADY_THERE
        display_ref = document.content.display_ref if document.content else None
        result = Result(path, outcome, str(document.document_id), display_ref, tuple(document.warnings))
        # A draft that follows a rejection is somebody's work in progress, and theirs to submit.
        if not (order.submit and document.state == "DRAFT" and document.current_version_no == 0):
            return result
        try:
            return replace(result, outcome=self._submit(document))
        except _Failed as failed:
            problem, stops = failed.problem, failed.stops_the_rest
            return replace(result, outcome=Outcome.NOT_SUBMITTED, problem=problem, stops_the_rest=stops)

    def _submit(self, document: _Document) -> Outcome:
        route, body = f"documents/{document.document_id}/submit", {"documentVersionId": str(document.draft_version_id)}
        try:
            response = self._post(route, body=body, etag=document.etag)
        except _Failed as failed:
            if failed.problem.code != "attachment-pending":
                raise
            response = self._post(route, body={**body, "whenClean": True}, etag=document.etag)
        return Outcome.AWAITING_SCAN if response.status_code == 202 else Outcome.SUBMITTED

    def _post(
        self,
        route: str,
        *,
        file: BinaryIO | None = None,
        parameters: dict[str, str] | None = None,
        body: object = None,
        etag: str | None = None,
    ) -> httpx2.Response:
        """A success. Every attempt has the same key, so an answer that was lost is replayed and nothing done twice."""
        size = os.fstat(file.fileno()).st_size if file else 0
        headers = {"Idempotency-Key": str(uuid4())} | ({"If-Match": etag} if etag else {})
        headers |= {"Content-Type": "application/octet-stream", "Content-Length": str(size)} if file else {}
        for attempt in itertools.count(1):
            wait = 0.5 * 2 ** (attempt - 1)
            try:
                content = _chunks(file, size) if file else None
                response = self._http.post(route, params=parameters, headers=headers, content=content, json=body)
            except httpx2.RequestError as error:
                # Before any answer, a wrong address is likelier than a restart.
                never_there = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout) and not self._has_answered
                if never_there or attempt == ATTEMPTS:
                    raise self._stop("unreachable", f"gives no answer ({str(error) or 'timed out'})") from None
            else:
                self._has_answered = True
                wait = _retry_after(response, wait)
                if response.status_code not in _TRY_AGAIN or attempt == ATTEMPTS or wait > LONGEST_WAIT_SECONDS:
                    break
            self._sleep(wait)
        if not response.is_success:
            raise self._refusal(response)
        return response

    def _refusal(self, response: httpx2.Response) -> _Failed:
        status = response.status_code
        if status == 413 and "json" not in response.headers.get("content-type", ""):
            detail = "It is larger than a proxy in front of the server takes. Ask the operator to raise that limit."
            return _Failed(Problem(status=status, code="body-too-large", detail=detail), stops_the_rest=False)
        problem = self._read(Problem, response)
        stops = status in (401, *_TRY_AGAIN) or (status == 403 and problem.code not in _ABOUT_THE_FILE)
        return _Failed(problem, stops_the_rest=stops)

    def _read(self, model: type[M], response: httpx2.Response) -> M:
        try:
            return model.model_validate_json(response.content)
        except ValidationError:
            what = f"answers {response.status_code}, and not as Attestary does"
            raise self._stop("unexpected-answer", what) from None

    def _stop(self, code: str, what: str) -> _Failed:
        detail = f"{self._http.base_url.netloc.decode()} {what}. Check the URL, and that the server is running."
        return _Failed(Problem(code=code, detail=detail), stops_the_rest=True)


@contextmanager
def connected(address: httpx2.URL, token: str, sleep: Callable[[float], None] = time.sleep) -> Iterator[Server]:
    """Redirects are not followed, so the files go to this address or nowhere. Loopback never takes a proxy."""
    with httpx2.Client(
        base_url=address,
        headers={"Authorization": f"Bearer {token}"},
        timeout=httpx2.Timeout(120, connect=10),
        trust_env=not is_loopback(address),
    ) as http:
        yield Server(http, sleep)


def _opened(path: Path) -> BinaryIO:
    mode = path.stat().st_mode
    # Opening a pipe would wait for ever. A folder gets here only if it is closed to us, which opening it says.
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise OSError(errno.EINVAL, "it is not a regular file")
    return path.open("rb")


def _chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Fails before the last byte has gone if the file changes, so that the server stores no part of it."""
    file.seek(0)
    left = size
    while left:
        chunk = file.read(min(_CHUNK, left))
        if not chunk or os.fstat(file.fileno()).st_size != size:
            raise OSError(errno.EAGAIN, "it is still being written")
        left -= len(chunk)
        yield chunk


def _retry_after(response: httpx2.Response, otherwise: float) -> float:
    given = response.headers.get("retry-after", "").strip()
    if given.isascii() and given.isdigit():
        return float(given)
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(given).timestamp() - time.time())
    return otherwise
