"""What every request under /app passes before its view, and what becomes of a refusal."""

import hmac
import inspect
import re
from collections.abc import Sequence
from contextlib import AsyncExitStack, nullcontext, suppress
from datetime import UTC, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import structlog
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from app.directory.service.tenants import SLUG
from app.kernel.actor import Actor, Identity
from app.kernel.refusal import NotFound, Refusal
from app.web import formats, forms, language, routing, templating
from app.web.errors import ForgedForm
from app.web.forms import Form
from app.web.page import LANGUAGE_COOKIE, SESSION_COOKIE, Page
from app.web.routing import Declared, Pages
from app.web.services import WebServices
from app.web.sessions import service as sessions
from app.web.sessions.service import Session

CHANNEL = "WEB"
_ZONE_COOKIE = "attestary_zone"
_zones = cache(available_timezones)
log = structlog.get_logger()


def routes(services: WebServices, more: Sequence[Pages] = ()) -> list[BaseRoute]:
    declared = [each for pages in (*routing.discover(), *more) for each in pages.declared]
    # A fixed part of a path wins over a parameter, whichever module was found first.
    declared.sort(key=lambda each: [part.startswith("{") for part in each.path.split("/")])
    declared.append(Declared("GET", "", _start, public=True))
    for path in ("/{slug}/{rest:path}", "/{rest:path}"):
        declared += [Declared(method, path, _missing, public=True) for method in ("GET", "POST")]
    return [
        Mount("/app/_static", _Static(directory=templating.STATIC)),
        *(_PageRoute(services, each) for each in declared),
    ]


def _start(page: Page) -> Response:
    return page.redirect("/app/_start")


def _missing(page: Page, rest: str) -> Response:
    if not rest:
        return page.redirect("" if page.slug else "/app")
    raise NotFound


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        if "\0" in path:
            raise HTTPException(404)
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        return response


class _PageRoute(Route):
    def __init__(self, services: WebServices, declared: Declared) -> None:
        super().__init__("/app" + declared.path, self._answer, methods=[declared.method], include_in_schema=False)
        self._services, self._declared = services, declared
        files = services.files_origin or ""
        policy = f"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: {files}".rstrip()
        self._headers = {
            "Content-Security-Policy": f"{policy}; connect-src 'self'; form-action 'self'; "
            "base-uri 'none'; frame-ancestors 'none'",
            "Referrer-Policy": "same-origin",
            "Cross-Origin-Opener-Policy": "same-origin",
        }

    async def _answer(self, request: Request) -> Response:
        request.scope["route"] = self
        parameters = dict(request.path_params)
        slug = parameters.pop("slug", "")
        language.current.set(
            language.choose(request.cookies.get(LANGUAGE_COOKIE), request.headers.get("accept-language", ""))
        )
        page = Page(
            self._services,
            request,
            self._services.origin_of(request.scope, request.headers, CHANNEL),
            slug if re.fullmatch(SLUG, slug) else "",
            self.path,
            self._declared.view.__name__,
            Form.of(request.query_params.multi_items()),
            self._declared.keeps_records,
        )
        try:
            if slug != page.slug or "\0" in request.scope["path"]:
                raise NotFound
            async with AsyncExitStack() as cleanup:
                response = await self._admit(page, cleanup) or await self._view(page, parameters)
        except Refusal as refusal:
            response = await run_in_threadpool(self._refuse, page, refusal, parameters)
        except ClientDisconnect:
            raise
        except Exception:
            log.exception("request_failed")
            page.refusal = None
            response = page.render("shell/failed.html", 500)
        for name, value in self._headers.items():
            response.headers.setdefault(name, value)
        return response

    async def _admit(self, page: Page, cleanup: AsyncExitStack) -> Response | None:
        request, declared = page.request, self._declared
        posts = declared.method == "POST"
        try:
            await self._identify(page)
            if posts:
                _require_own_origin(request)
            if not page.session and not declared.public:
                return await _ask_to_sign_in(page, cleanup)
            if declared.roles and not declared.public:
                await self._require_role(page)
        except Refusal as refusal:
            page.refusal = refusal
            if posts:
                await _keep_typed_text(page, cleanup)
            # Not through `again`, whose view expects someone who has been admitted.
            return await run_in_threadpool(_refused, page, refusal)
        if posts:
            page.form = await forms.receive(request, declared.upload_limit, cleanup)
            if not declared.public and not hmac.compare_digest(page.form.get("_csrf").encode(), page.csrf.encode()):
                raise ForgedForm
        return None

    async def _identify(self, page: Page) -> None:
        if page.slug and (token := page.request.cookies.get(SESSION_COOKIE)):
            in_use = self._declared.method == "POST" or not page.is_htmx
            async with page.services.turn(page.slug):
                page.session = await run_in_threadpool(
                    sessions.resume, page.services.gateway, page.slug, token, page.origin, in_use=in_use
                )
        formats.zone.set(_zone_of(page.request, page.session))
        # A stranger is counted by address. No issuer's name is empty, so that is nobody else's limit.
        page.services.admit(
            page.actor.identity if page.session else Identity("", page.origin.address or "", frozenset())
        )

    async def _require_role(self, page: Page) -> None:
        def require(_: object, actor: Actor) -> None:
            actor.require_anywhere(*self._declared.roles)

        if not page.actor.holds_anywhere(*self._declared.roles):
            # Through the gateway, which puts the refusal on record.
            async with page.services.turn(page.slug):
                await run_in_threadpool(page.read, require)

    async def _view(self, page: Page, parameters: dict[str, Any]) -> Response:
        async with page.services.transfers if page.form.uploads else nullcontext():
            async with page.services.turn(page.slug) if page.session and not page.form.uploads else nullcontext():
                answer = await run_in_threadpool(self._declared.view, page, **parameters)
            return answer if isinstance(answer, Response) else await answer

    def _refuse(self, page: Page, refusal: Refusal, parameters: dict[str, Any]) -> Response:
        page.refusal = refusal
        drawn = self._draw_again(page, parameters) if refusal.status not in (404, 429, 503) else None
        return _refused(page, refusal, drawn)

    def _draw_again(self, page: Page, parameters: dict[str, Any]) -> Response | None:
        for again in self._declared.again if page.form.fields else ():
            named = inspect.signature(again).parameters
            with suppress(Refusal):
                response = again(page, **{name: value for name, value in parameters.items() if name in named})
                # A view that has moved on would lose the refusal, and what was typed.
                if response.status_code != 303:
                    return response
        return None


def _refused(page: Page, refusal: Refusal, drawn: Response | None = None) -> Response:
    page.request.scope["state"]["problem"] = refusal.code
    response = drawn or page.render("shell/refused.html")
    if wait := refusal.headers.get("Retry-After"):
        response.headers["Retry-After"] = wait
    return response


async def _keep_typed_text(page: Page, cleanup: AsyncExitStack) -> None:
    """So that it is shown again. Whoever is turned away gets no room for a file, only for an empty file field."""
    with suppress(Refusal):
        _require_own_origin(page.request)
        page.form = await forms.receive(page.request, 1, cleanup)


def _require_own_origin(request: Request) -> None:
    """Guards the forms that have no session, and so no token. A browser sends one of these headers."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site is not None:
        ours = site in ("same-origin", "none")
    else:
        ours = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not ours:
        raise ForgedForm


async def _ask_to_sign_in(page: Page, cleanup: AsyncExitStack) -> Response:
    if page.request.method == "POST" and not page.is_htmx:
        await _keep_typed_text(page, cleanup)
        return page.render("shell/signed_out.html", 401)
    then = page.here
    if page.is_htmx:
        shown = re.sub(r"^https?://[^/]*", "", page.request.headers.get("hx-current-url", ""))
        then = page.local(shown)
    return page.redirect(page.url("/sign-in", next=then))


def _zone_of(request: Request, session: Session | None) -> tzinfo:
    """The browser's own, which app.js tells. Without JavaScript, that of the tenant's first legal entity."""
    entities = session.roster.entities.values() if session else ()
    named = [request.cookies.get(_ZONE_COOKIE, "").replace(":", "/"), *(entity.time_zone for entity in entities)]
    return next((ZoneInfo(name) for name in named if name in _zones()), UTC)
