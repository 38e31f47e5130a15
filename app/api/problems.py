"""Refusals as RFC 9457 problems."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ConfigDict
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.routing import Match
from starlette.types import Scope

from app.api.errors import MalformedBody, MethodNotAllowed
from app.kernel.model import Model, field_error
from app.kernel.refusal import FieldError, Invalid, NotFound, Refusal

MEDIA_TYPE = "application/problem+json"
_ERRORS_LISTED = 1000
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


class FieldProblem(Model):
    pointer: str
    """A JSON pointer into the body, or a query parameter's name after a slash."""
    code: str
    message: str


class Problem(Model):
    model_config = ConfigDict(extra="allow")

    type: str
    title: str
    status: int
    code: str
    """Stable. Programs decide by this."""
    detail: str
    """What to do about it."""
    instance: str
    errors: list[FieldProblem] | None = None


def title_of(code: str) -> str:
    return code.replace("-", " ").capitalize()


def problem(refusal: Refusal, scope: Scope) -> Response:
    scope["state"]["problem"] = refusal.code
    body = {
        "type": f"urn:attestary:problem:{refusal.code}",
        "title": title_of(refusal.code),
        "status": refusal.status,
        "code": refusal.code,
        "detail": refusal.detail,
        "instance": f"urn:request:{scope['state']['request_id']}",
        **refusal.facts,
    }
    if refusal.errors:
        body["errors"] = refusal.errors[:_ERRORS_LISTED]
    if len(refusal.errors) > _ERRORS_LISTED:
        body["errorCount"] = len(refusal.errors)
    return Response(to_json(body), refusal.status, refusal.headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    async def refused(request: Request, refusal: Refusal) -> Response:
        return problem(refusal, request.scope)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        # An id that is no id names nothing.
        if any(found["loc"][0] == "path" for found in error.errors()):
            return problem(NotFound(), request.scope)
        errors: list[FieldError] = [field_error({**found, "loc": found["loc"][1:]}) for found in error.errors()]  # type: ignore[typeddict-item]
        in_query = all(found["loc"][0] == "query" for found in error.errors())
        detail = "Correct the listed query parameters and send the request again." if in_query else None
        return problem(Invalid(detail, errors=errors), request.scope)

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        if error.status_code != MethodNotAllowed.status:
            return problem(NotFound() if error.status_code == NotFound.status else MalformedBody(), request.scope)
        # The router names only the first route of this path.
        allowed = [
            method
            for method in _METHODS
            if any(route.matches({**request.scope, "method": method})[0] is Match.FULL for route in app.routes)
        ]
        return problem(MethodNotAllowed(headers={"Allow": ", ".join(allowed)}), request.scope)
