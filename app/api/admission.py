"""What every /v1 request passes before its route's function, in the order that decides which refusal wins."""

import json
import re
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fastapi import Request, Response
from fastapi.dependencies.utils import request_params_to_args
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from app.api import bodies
from app.api.call import Call, Services
from app.api.context import origin_of
from app.api.errors import IdempotencyKeyRequired, MalformedHeader, PreconditionRequired
from app.api.lanes import Lanes
from app.attachments.model import Incoming
from app.authz.errors import MissingScope
from app.commands.gateway import Caller
from app.db.idempotency import Attempt
from app.kernel.actor import Identity, Scope
from app.kernel.canonical import sha256
from app.kernel.etag import Tag
from app.kernel.model import Model
from app.kernel.refusal import FieldError, NotFound, Refusal, pointer, require_valid

_KEY = re.compile(r"[\x20\x21\x23-\x7e]{1,255}")
_TAG = re.compile(r'"([a-z-]{1,30}):(0|[1-9][0-9]{0,17})"')
# Beyond this, reading a body would hold up the event loop noticeably.
_SMALL_BODY = 32 * 1024


@dataclass(frozen=True, slots=True)
class Terms:
    """What a route asks of a request."""

    # Any one of them will do.
    scopes: tuple[Scope, ...]
    mutates: bool
    # The kinds of tag that If-Match may name; none if the route needs no If-Match.
    if_match: tuple[str, ...] = ()
    takes_file: bool = False
    body_limit: int = bodies.JSON_LIMIT
    refusals: tuple[type[Refusal], ...] = ()
    # The file goes to disk as it arrives, and the route finds it in `call.upload`.
    streams: bool = False


class _NoFields(Model):
    pass


class AdmittingRoute(APIRoute):
    """FastAPI reads the body before any dependency runs, so a dependency could not answer 401 first."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def admit_and_handle(request: Request) -> Response:
            with ExitStack() as cleanup:
                call, body = await self._admit(request, cleanup)
                arguments = self._parameters(request) | {field.name: body for field in self.dependant.body_params}
                lanes: Lanes = request.app.state.lanes
                async with call.services.transfers if self.terms.streams else lanes.turn(call.caller.tenant_slug):
                    response: Response = await run_in_threadpool(self.endpoint, call, **arguments)
                    return response

        return admit_and_handle

    def _parameters(self, request: Request) -> dict[str, Any]:
        declared, faults = self.dependant, []
        values: dict[str, Any] = {}
        for fields, given in (
            (declared.path_params, request.path_params),
            (declared.query_params, request.query_params),
            (declared.header_params, request.headers),
        ):
            valid, invalid = request_params_to_args(fields, given)
            values |= valid
            faults += invalid
        if faults:
            raise RequestValidationError(faults)
        return values

    @cached_property
    def terms(self) -> Terms:
        terms: Terms = self.endpoint.terms  # type: ignore[attr-defined]
        return terms

    @cached_property
    def json_model(self) -> Any:
        """A command without a body still refuses fields, or their sender would take them to have had effect."""
        if self.body_field:
            return self.body_field.field_info.annotation
        return _NoFields if self.terms.mutates and not self.terms.takes_file else None

    async def _admit(self, request: Request, cleanup: ExitStack) -> tuple[Call, Any]:
        services: Services = request.app.state.services
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        identity = await services.tokens.verify(token.strip() if scheme.lower() == "bearer" else "")
        services.rate_limit.admit(identity)
        mutates = self.terms.mutates and request.query_params.get("dryRun") != "true"
        key = _idempotency_key(request) if mutates else None
        tag = _if_match(request, self.terms.if_match) if self.terms.if_match else None
        model = self.json_model
        origin = origin_of(request.scope, request.headers, "API")
        keeps_records = self.terms.scopes == (Scope.AUDIT,)
        caller = Caller(identity, origin, request.path_params.get("slug", ""), self.name, keeps_records)
        upload = await self._receive(request, caller, cleanup) if self.terms.streams else None
        reads = (self.terms.takes_file or model) and not upload
        body = await bodies.read_body(request, self.terms.body_limit) if reads else b""

        def digest_and_parse() -> tuple[bytes, Any]:
            media_type = request.headers.get("content-type", "")
            value, unstorable = bodies.decode_json(body, media_type) if model else (None, [])
            _require_scope(identity, self.terms.scopes)
            if "\0" in request.scope["path"]:
                raise NotFound
            require_valid(self._query_faults(request))
            sent = [request.scope["path"], sorted(request.query_params.multi_items()), value]
            of_file = upload.body.sha256 if upload else sha256(body) if self.terms.takes_file else b""
            digest = sha256(json.dumps(sent, sort_keys=True).encode() + of_file)
            return digest, bodies.parse_body(model, value, unstorable) if model else None

        digest, parsed = digest_and_parse() if len(body) <= _SMALL_BODY else await run_in_threadpool(digest_and_parse)
        attempt = Attempt(key, request.method, self.path, digest) if key else None
        file = body if self.terms.takes_file else b""
        return Call(services, caller, request.scope["path"], file, attempt, tag, upload), parsed

    async def _receive(self, request: Request, caller: Caller, cleanup: ExitStack) -> Incoming:
        """Not a byte is read, and no `100 Continue` sent, before the caller is known to be a member with the scope."""
        bodies.require_readable(request, self.terms.body_limit)
        _require_scope(caller.identity, self.terms.scopes)
        await run_in_threadpool(request.app.state.services.gateway.read, caller, lambda tx, actor: None)
        body = await bodies.spool_body(request, self.terms.body_limit, cleanup)
        return Incoming(body, request.query_params.get("filename", ""), request.headers.get("content-type"))

    def _query_faults(self, request: Request) -> Iterator[FieldError]:
        """A route's own model refuses names it does not know. This covers routes without one, repeats and NULs."""
        counts = Counter(name for name, _ in request.query_params.multi_items())
        for name, count in counts.items():
            if not self.dependant.query_params:
                yield FieldError(pointer(name), "unknown-field", "This route takes no query parameters.")
            elif count > 1:
                yield FieldError(pointer(name), "repeated", "Give this query parameter once.")
            elif "\0" in request.query_params[name]:
                yield FieldError(pointer(name), "invalid-character", "Remove the NUL.")


def _single(request: Request, name: str) -> str:
    values = set(request.headers.getlist(name))
    if len(values) > 1:
        raise MalformedHeader(f"Send one {name} header.")
    return values.pop().strip() if values else ""


def _idempotency_key(request: Request) -> str:
    given = _single(request, "Idempotency-Key")
    key = given[1:-1] if len(given) > 1 and given[0] == given[-1] == '"' else given
    if not key:
        raise IdempotencyKeyRequired
    if not _KEY.fullmatch(key):
        raise MalformedHeader("Make the Idempotency-Key 1 to 255 printable ASCII characters, such as a UUID.")
    return key


def _if_match(request: Request, kinds: tuple[str, ...]) -> Tag:
    given = _single(request, "If-Match")
    if given in ("", "*"):
        raise PreconditionRequired
    match = _TAG.fullmatch(given)
    if match is None:
        raise MalformedHeader(
            f'Send one etag from a response body as If-Match, with its quotes, such as "{kinds[0]}:0".'
        )
    return Tag(match[1], int(match[2]))


def _require_scope(identity: Identity, scopes: tuple[Scope, ...]) -> None:
    if identity.scopes.isdisjoint(scopes):
        raise MissingScope(
            f"This needs the scope {' or '.join(scopes)}. Request an access token that has it.",
            headers={"WWW-Authenticate": f'Bearer error="insufficient_scope", scope="{scopes[0]}"'},
        )
