"""Declaring routes. A declaration is all that admission, the API description and the guard tests need to know."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar
from uuid import UUID

from fastapi import FastAPI, Path, Response

from app.api import bodies
from app.api.admission import AdmittingRoute, Terms
from app.api.paging import Parameters
from app.kernel.actor import Scope
from app.kernel.model import Model
from app.kernel.model import Reasoned as Reasoned
from app.kernel.refusal import Refusal

F = TypeVar("F", bound=Callable[..., Response])

TENANT = "/v1/tenants/{slug}"
DocumentId = Annotated[UUID, Path(alias="documentId")]
WorkflowId = Annotated[UUID, Path(alias="workflowId")]
TaskId = Annotated[UUID, Path(alias="taskId")]
VersionNo = Annotated[int, Path(alias="versionNo", ge=1, le=2**31 - 1)]


class DryRun(Parameters):
    dry_run: Literal["true", "false"] = "false"
    """With true, nothing is stored, the answer says what would change, and no Idempotency-Key is needed."""


class Nothing(Model):
    """The body of a command that takes nothing."""


@dataclass(frozen=True, slots=True)
class Declared:
    method: str
    path: str
    endpoint: Callable[..., Response]
    status: int
    response: Any


class Routes:
    """One group of routes. Their functions are synchronous, and admission runs each in one thread hop."""

    def __init__(self, tag: str, prefix: str = TENANT) -> None:
        self.tag = tag
        self._prefix = prefix
        self._declared: list[Declared] = []

    def query(
        self,
        path: str,
        *scopes: Scope,
        response: Any,
        method: str = "GET",
        refusals: Iterable[type[Refusal]] = (),
    ) -> Callable[[F], F]:
        """A route that changes nothing, even if it is a POST."""
        return self._declare(method, path, 200, response, Terms(scopes, mutates=False, refusals=tuple(refusals)))

    def command(
        self,
        method: str,
        path: str,
        *scopes: Scope,
        response: Any,
        status: int = 200,
        if_match: tuple[str, ...] = (),
        takes_file: bool = False,
        streams: bool = False,
        body_limit: int | None = None,
        refusals: Iterable[type[Refusal]] = (),
    ) -> Callable[[F], F]:
        limit = body_limit or (bodies.FILE_LIMIT if takes_file else bodies.JSON_LIMIT)
        return self._declare(
            method, path, status, response, Terms(scopes, True, if_match, takes_file, limit, tuple(refusals), streams)
        )

    def _declare(self, method: str, path: str, status: int, response: Any, terms: Terms) -> Callable[[F], F]:
        def register(endpoint: F) -> F:
            endpoint.terms = terms  # type: ignore[attr-defined]
            self._declared.append(Declared(method, self._prefix + path, endpoint, status, response))
            return endpoint

        return register

    def add_to(self, app: FastAPI) -> None:
        for route in self._declared:
            app.router.add_api_route(
                route.path,
                route.endpoint,
                methods=[route.method],
                status_code=route.status,
                operation_id=route.endpoint.__name__,
                tags=[self.tag],
                strict_content_type=False,
                route_class_override=AdmittingRoute,
                **_answer(route),
            )


def _answer(route: Declared) -> dict[str, Any]:
    """A `response` is a model, the media type of a file, or a tuple of such with one model at most."""
    forms = route.response if isinstance(route.response, tuple) else (route.response,)
    files: dict[str, Any] = {form: {} for form in forms if isinstance(form, str)}
    model = next((form for form in forms if not isinstance(form, str)), None)
    if not files:
        return {"response_model": model}
    described = {"response_model": model, "responses": {route.status: {"content": files}}}
    return described if model else described | {"response_class": Response}
