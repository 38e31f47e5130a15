"""Sends one file at a time to the API, and says what became of it."""

import errno
import stat
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from app import client as api
from app.cli.importing.results import Fault, Notice, Outcome, Problem, Result
from app.client.transport import TRY_AGAIN
from app.formats.errors import printable

# Of the 403s, only these concern one file. The others would be the answer to every file.
_ABOUT_THE_FILE = ("clearance-required", "not-your-document")


@dataclass(frozen=True, slots=True)
class Order:
    parameters: dict[str, str]
    submit: bool


def send(client: api.Client, path: Path, order: Order) -> Result:
    try:
        with _opened(path) as file:
            parameters = order.parameters | {"filename": printable(path.name, 255).strip() or "file"}
            answer = client.request("POST", "/documents/import", file=file, params=parameters)
        document = answer.read(api.Document)
    except OSError as error:
        detail = f"Cannot read it ({error.strerror})."
        return Result(path, Outcome.FAILED, problem=Problem(code="cannot-read", detail=detail))
    except api.ClientError as error:
        problem, stops = _explained(error)
        status = problem.status
        outcome = Outcome.REFUSED if status and status < 500 and status not in TRY_AGAIN else Outcome.FAILED
        return Result(path, outcome, problem=problem, stops_the_rest=stops or status == 404)
    outcome = Outcome.CREATED if answer.status == 201 else Outcome.ALREADY_THERE
    warnings = tuple(Notice(code=each.code, message=each.message) for each in document.warnings)
    result = Result(path, outcome, str(document.document_id), (document.content or {}).get("displayRef"), warnings)
    # A draft that follows a rejection is somebody's work in progress, and theirs to submit.
    if not (order.submit and document.state == "DRAFT" and document.current_version_no == 0):
        return result
    try:
        return replace(result, outcome=_submit(client, document))
    except api.ClientError as error:
        problem, stops = _explained(error)
        return replace(result, outcome=Outcome.NOT_SUBMITTED, problem=problem, stops_the_rest=stops)


def _submit(client: api.Client, document: api.Document) -> Outcome:
    try:
        client.submit(document)
    except api.Conflict as conflict:
        if conflict.code != "attachment-pending":
            raise
        body = {"documentVersionId": document.draft_version_id, "whenClean": True}
        answer = client.request("POST", f"/documents/{document.document_id}/submit", body, etag=document.etag)
        if answer.status == 202:
            return Outcome.AWAITING_SCAN
    return Outcome.SUBMITTED


def _explained(error: api.ClientError) -> tuple[Problem, bool]:
    """The problem, and whether every other file would meet it too."""
    if isinstance(error, api.Problem):
        faults = [Fault(**each.model_dump()) for each in error.errors]
        stops = error.status in (401, *TRY_AGAIN) or (error.status == 403 and error.code not in _ABOUT_THE_FILE)
        return Problem(status=error.status, code=error.code, detail=error.detail, errors=faults), stops
    if isinstance(error, api.UnexpectedAnswer) and error.status == 413:
        detail = "It is larger than a proxy in front of the server takes. Ask the operator to raise that limit."
        return Problem(status=413, code="body-too-large", detail=detail), False
    code = "unreachable" if isinstance(error, api.Unreachable) else "unexpected-answer"
    return Problem(code=code, detail=f"{error} Check the URL, and that the server is running."), True


def _opened(path: Path) -> BinaryIO:
    mode = path.stat().st_mode
    # Opening a pipe would wait for ever. A folder gets here only if it is closed to us, which opening it says.
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise OSError(errno.EINVAL, "it is not a regular file")
    return path.open("rb")
