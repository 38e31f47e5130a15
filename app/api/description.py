"""The OpenAPI description: FastAPI's own, with what admission adds to every route."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from app.api import errors
from app.api.admission import AdmittingRoute
from app.api.problems import MEDIA_TYPE, Problem
from app.authz.errors import MissingScope
from app.authz.tokens import InvalidToken, KeysUnavailable, MissingToken
from app.db.idempotency import KeyReused
from app.directory.errors import TenantClosed, TenantSuspended, WrongRegion
from app.kernel.canonical import Json
from app.kernel.field_docs import field_docs
from app.kernel.refusal import Invalid, MissingRole, NotFound, RateLimited, Refusal, StaleVersion, Unavailable

_STRING = {"type": "string"}
_EVERYWHERE: tuple[type[Refusal], ...] = (
    *(MissingToken, InvalidToken, RateLimited, MissingScope, NotFound, MissingRole),
    *(Invalid, Unavailable, KeysUnavailable, errors.MalformedRequest, errors.HeadersTooLarge),
)


def describe(app: FastAPI) -> Json:
    document = get_openapi(
        title=app.title,
        version=app.version,
        summary=app.summary,
        routes=app.routes,
        separate_input_output_schemas=False,
    )
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    schemas |= problem.pop("$defs") | {"Problem": problem}
    document["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}}
    for route in app.routes:
        for method in getattr(route, "methods", None) or ():
            operation = document["paths"].get(getattr(route, "path_format", ""), {}).get(method.lower())
            if operation and isinstance(route, AdmittingRoute):
                _complete(operation, route)
            elif operation and "422" in operation["responses"]:
                operation["responses"]["422"] = _problem_response([Invalid.code])
    return document


def refusals_of(route: AdmittingRoute) -> Iterator[type[Refusal]]:
    terms = route.terms
    yield from (*_EVERYWHERE, *terms.refusals)
    if "{slug}" in route.path:
        yield from (TenantSuspended, TenantClosed, WrongRegion)
    if terms.mutates:
        yield from (errors.IdempotencyKeyRequired, errors.MalformedHeader, KeyReused)
    if terms.if_match:
        yield from (errors.PreconditionRequired, StaleVersion)
    if route.json_model or terms.takes_file:
        yield from (errors.MalformedBody, errors.BodyTooLarge, errors.BodyTooSlow, errors.UnsupportedMediaType)
    if any(
        "cursor" in getattr(part.field_info.annotation, "model_fields", ()) for part in route.dependant.query_params
    ):
        yield errors.InvalidCursor


def _complete(operation: Json, route: AdmittingRoute) -> None:
    terms = route.terms
    operation["security"] = [{"bearer": [scope.value]} for scope in terms.scopes]
    parameters = operation.setdefault("parameters", [])
    for part in route.dependant.query_params:
        model: Any = part.field_info.annotation
        told = {model.model_fields[name].alias: text for name, text in field_docs(model).items()}
        for each in parameters:
            if each["in"] == "query" and each["name"] in told:
                each["description"] = each["schema"]["description"] = told[each["name"]]
    if "{slug}" in route.path:
        parameters.insert(
            0, {"name": "slug", "in": "path", "required": True, "description": "The tenant.", "schema": _STRING}
        )
    if terms.mutates:
        parameters.append(_header("Idempotency-Key", "New for each request, and the same for its retries."))
    if terms.if_match:
        tags = " or ".join(f'`"{kind}:N"`' for kind in terms.if_match)
        parameters.append(_header("If-Match", f"The etag last read, with its quotes: {tags}."))
    if terms.takes_file:
        operation["requestBody"] = {
            "required": True,
            "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
        }
    codes = defaultdict(list)
    for refusal in dict.fromkeys(refusals_of(route)):
        codes[refusal.status].append(refusal.code)
    operation["responses"] |= {str(status): _problem_response(found) for status, found in sorted(codes.items())}


def _header(name: str, description: str) -> Json:
    return {"name": name, "in": "header", "required": True, "description": description, "schema": _STRING}


def _problem_response(codes: list[str]) -> Json:
    schema = {"$ref": "#/components/schemas/Problem"}
    return {"description": ", ".join(f"`{code}`" for code in codes), "content": {MEDIA_TYPE: {"schema": schema}}}
