"""Serving files and their previews. These routes take a link in place of a token, and neither read nor set cookies."""

import re
import tempfile
from asyncio import Semaphore
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit

from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import StreamingResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.call import Services
from app.api.context import origin_of
from app.api.problems import problem
from app.attachments import errors, media, previews, rules
from app.attachments.blobs import Blobs
from app.attachments.model import Attachment, Body
from app.commands import attachments
from app.commands import file_links as links
from app.commands.gateway import Caller
from app.execution.rules.standing import require
from app.kernel.refusal import NotFound, Unavailable

RENDERS_AT_ONCE = 2
MOST_RENDERS_WAITING = 30
# A browser can do nothing with these but draw them. A PDF can run scripts, so it is downloaded or previewed.
_SHOWN_INLINE = ("image/png", "image/jpeg", "image/gif", "image/webp")
_HARMLESS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    # The pages that show previews are on another origin by design.
    "Cross-Origin-Resource-Policy": "cross-origin",
}
_CHUNK = 256 * 1024


class _Copy(StreamingResponse):
    def __init__(self, body: Body, headers: dict[str, str]) -> None:
        self._stream = body.rewound()
        super().__init__(iter(partial(self._stream.read, _CHUNK), b""), headers=headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._stream:
            await super().__call__(scope, receive, send)


class _Renderer:
    """Each rendering is a process, so few run at once, and those that wait hold no thread."""

    def __init__(self) -> None:
        self._turn, self._present = Semaphore(RENDERS_AT_ONCE), 0

    async def render(self, blobs: Blobs, file: Attachment, page: int) -> previews.Preview:
        if self._present >= RENDERS_AT_ONCE + MOST_RENDERS_WAITING:
            raise Unavailable("Too many previews are being drawn. Try again shortly.", headers={"Retry-After": "2"})
        self._present += 1
        try:
            async with self._turn:
                return await run_in_threadpool(_render, blobs, file, page)
        finally:
            self._present -= 1


def _render(blobs: Blobs, file: Attachment, page: int) -> previews.Preview:
    with tempfile.NamedTemporaryFile(prefix="attestary-preview-") as copy:
        blobs.fetch(file, copy)
        return previews.render(Path(copy.name), file.detected_media_type, page)


def disposition(kind: str, filename: str) -> str:
    """RFC 6266: the name in full, after a plain one for clients that know no other. Neither can be read as a path."""
    name = re.sub(r"[/\\]", "_", filename)
    plain = re.sub(r"[^A-Za-z0-9 ._()+-]", "_", name)
    return f"{kind}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"


async def _admitted(request: Request, token: str, what: str) -> Attachment:
    services: Services = request.app.state.services
    ticket = links.unseal(services.secret_key, token, services.gateway.db.clock(), services.other_secret_keys)
    services.rate_limit.admit(ticket.viewer)
    caller = Caller(ticket.viewer, origin_of(request.scope, request.headers, "API"), ticket.tenant_slug, what.lower())
    file = await run_in_threadpool(
        services.gateway.read,
        caller,
        lambda tx, actor: attachments.read(tx, actor, ticket.document_id, ticket.attachment_id, what),
    )
    require(rules.against_using([file]))
    return file


async def download(request: Request, token: str) -> Response:
    services: Services = request.app.state.services
    file = await _admitted(request, token, "FILE")
    media_type = file.detected_media_type
    headers = {
        **_HARMLESS,
        "Content-Type": media_type if media_type in (*_SHOWN_INLINE, media.PDF) else media.UNKNOWN,
        "Content-Length": str(file.size_bytes),
        "Content-Disposition": disposition(
            "inline" if media_type in _SHOWN_INLINE else "attachment", file.filename or "file"
        ),
    }
    async with services.transfers:
        return _Copy(await run_in_threadpool(services.storage.blobs.fetch, file), headers)


async def preview(request: Request, token: str, page: int) -> Response:
    file = await _admitted(request, token, "PREVIEW")
    if file.detected_media_type not in previews.MEDIA_TYPES:
        raise previews.NoPreview
    renderer: _Renderer = request.app.state.renderer
    drawn = await renderer.render(request.app.state.services.storage.blobs, file, page)
    return Response(drawn.png, headers={**_HARMLESS, "X-Page-Count": str(drawn.pages)}, media_type="image/png")


class SeparateOrigins:
    """Files only on their origin, and nothing else there, so that no file ever shares an origin with a session."""

    def __init__(self, app: ASGIApp, files_origin: str) -> None:
        origin = urlsplit(files_origin)
        usual_port = ":443" if origin.scheme == "https" else ":80"
        host = origin.netloc.removesuffix(usual_port)
        self._app, self._hosts = app, (host, host + usual_port)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http" and not scope["path"].startswith("/health/"):
            at_files = Headers(scope=scope).get("host", "").lower() in self._hosts
            if at_files != scope["path"].startswith(links.PREFIX):
                answer = problem(errors.WrongOrigin() if at_files else NotFound(), scope)
        await answer(scope, receive, send)


def add_to(app: FastAPI, files_origin: str | None) -> None:
    """Before `RequestContext` is added, which must be the outer one."""
    app.state.renderer = _Renderer()
    # Left out of the description: clients follow links, and never build them.
    app.get(links.PREFIX + "{token}", include_in_schema=False)(download)
    app.get(links.PREFIX + "{token}/pages/{page}", include_in_schema=False)(preview)
    if files_origin:
        app.add_middleware(SeparateOrigins, files_origin)
