"""What a view is handed: one admitted request, and the ways to answer it."""

import base64
import hmac
import json
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, TypeVar
from urllib.parse import quote, urlencode
from uuid import UUID

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from app.attachments.model import Incoming, StoredFile
from app.attachments.service import storing
from app.authz.tokens.issuer import is_loopback
from app.commands.gateway import Caller
from app.db.idempotency import Attempt, Reply
from app.db.tx import Tx
from app.directory.model.roster import Roster
from app.kernel.actor import Actor, Identity, Origin
from app.kernel.refusal import Refusal
from app.web import language, routing, templating
from app.web.drawing import Drawing
from app.web.errors import MalformedForm
from app.web.forms import Form
from app.web.services import WebServices
from app.web.sessions import service as sessions
from app.web.sessions.service import Session

T = TypeVar("T")

SESSION_COOKIE, NOTICE_COOKIE, LANGUAGE_COOKIE = "attestary_session", "attestary_notice", "attestary_language"
_LOCAL = re.compile(r"/app(/(?!.*(\.\.|%2e))[!-\[\]-~]*)?", re.IGNORECASE)


@dataclass
class Page:
    services: WebServices
    request: Request
    origin: Origin
    # Empty on a page outside every tenant.
    slug: str
    route: str
    operation: str
    query: Form
    keeps_records: bool = False
    form: Form = field(default_factory=Form)
    session: Session | None = None
    # Set while a refused form is drawn again.
    refusal: Refusal | None = None
    drawing: Drawing = field(init=False)

    @property
    def actor(self) -> Actor:
        return self._session.actor

    @property
    def roster(self) -> Roster:
        return self._session.roster

    @property
    def now(self) -> datetime:
        return self.session.now if self.session else self.services.gateway.db.clock()

    @property
    def caller(self) -> Caller:
        return Caller(self.actor.identity, self.origin, self.slug, self.operation, self.keeps_records)

    @property
    def attempt(self) -> Attempt:
        key = self.form.get("_key")
        if not re.fullmatch(r"[A-Za-z0-9_-]{8,100}", key):
            raise MalformedForm
        return Attempt(key, "POST", self.route, self.form.digest(self.request.url.path))

    @property
    def is_htmx(self) -> bool:
        return "hx-request" in self.request.headers

    @property
    def language(self) -> str:
        return language.current.get()

    @property
    def csrf(self) -> str:
        token = self.session.token if self.session else ""
        # From the session's own secret, so that an open form outlives a change of the secret key.
        # It is the message: as a key this long it would be replaced by its SHA-256, which the database holds.
        return hmac.new(b"csrf", token.encode(), "sha256").hexdigest()

    @property
    def here(self) -> str:
        """The address to come back to. For a form, that of the page it was on."""
        if self.request.method == "POST":
            return self.local(self.form.get("_here"))
        query = urlencode(list(self.query.fields))
        return quote(self.request.scope["path"]) + (f"?{query}" if query else "")

    @property
    def navigation(self) -> list[tuple[routing.Entry, bool]]:
        """The entries that this person sees, and whether each is where they are."""
        entries, here = routing.navigation(self.actor), self.here.partition("?")[0] + "/"
        above = [entry for entry in entries if here.startswith(self.url(entry.path) + "/")]
        nearest = max(above, key=lambda entry: len(entry.path), default=None)
        return [(entry, entry is nearest) for entry in entries]

    def url(self, path: str = "", /, **query: object) -> str:
        """`path` is within the tenant. Parameters that are None or empty are left out."""
        given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
        whole = path if path.startswith("/app/") else f"/app/{self.slug}{path}"
        return whole + (f"?{given}" if given else "")

    def with_query(self, /, **changes: object) -> str:
        """This page with other parameters, as for its next page."""
        kept = {name: self.query.all(name) for name, _ in self.query.fields}
        return self.url(self.here.partition("?")[0], **kept | changes)

    def local(self, address: str) -> str:
        """An address from a request, if it is one of our pages. Following any other would serve phishing."""
        return address if _LOCAL.fullmatch(address) else self.url() if self.slug else "/app"

    def read(self, query: Callable[[Tx, Actor], T]) -> T:
        return self.services.gateway.read(self.caller, query)

    def write(self, act: Callable[[Tx, Actor], Reply | Refusal], *, configures: bool = False) -> Response:
        """A command that is about nothing that exists yet. `act` answers with `done`."""
        return self.write_on(lambda tx, actor: None, lambda tx, actor, _: act(tx, actor), configures=configures)

    def write_on(
        self,
        find: Callable[[Tx, Actor], T],
        act: Callable[[Tx, Actor, T], Reply | Refusal],
        *,
        configures: bool = False,
        for_employee: bool = False,
    ) -> Response:
        gateway = self.services.gateway
        return self.follow(
            gateway.write(self.caller, self.attempt, find, act, configures=configures, for_employee=for_employee)
        )

    def done(self, path: str, notice: str = "", *, document_id: UUID | None = None) -> Reply:
        """Where to go next and what to say there. It is stored with the command, so a second tap gets the same."""
        return Reply(303, notice.encode(), {"Location": self.url(path)}, document_id)

    def follow(self, reply: Reply) -> Response:
        return self.redirect(reply.headers["Location"], reply.body.decode())

    def store(self, files: Sequence[Incoming]) -> AbstractContextManager[list[StoredFile]]:
        """Put files into storage, for the command inside the `with` to attach. What it leaves unattached is removed."""
        return storing.store(self.services.gateway.db, self.services.storage, self.roster.tenant.id, files)

    def redirect(self, path: str, notice: str = "") -> Response:
        """`path` is within the tenant, or starts with /app."""
        address = path if path == "/app" else self.url(path)
        # htmx would put the next page inside this one.
        response = Response(None, *(200, {"HX-Redirect": address}) if self.is_htmx else (303, {"Location": address}))
        if notice:
            self.set_cookie(response, NOTICE_COOKIE, self.seal("notice", notice[:600]), lifetime=timedelta(minutes=1))
        return response

    def render(self, template: str, /, status: int | None = None, **values: Any) -> Response:
        self.drawing = Drawing(self.form, self.refusal)
        waiting = None if self.is_htmx else self.request.cookies.get(NOTICE_COOKIE)
        templating.being_drawn.set(self)
        notice = waiting and self.unseal("notice", waiting)
        html = templating.environment().get_template(template).render({"notice": notice} | values)
        response = HTMLResponse(html, status or (self.refusal.status if self.refusal else 200))
        if waiting:
            self.set_cookie(response, NOTICE_COOKIE, "", lifetime=timedelta())
        return response

    def download(self, content: bytes, filename: str, media_type: str) -> Response:
        name = quote(re.sub(r"[/\\]", "_", filename), safe="")
        return Response(content, 200, {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}, media_type)

    def seal(self, purpose: str, value: object) -> str:
        """JSON that the browser carries but can neither read nor change, such as a list's cursor."""
        return self._cipher(purpose).encrypt_at_time(to_json(value), int(self.now.timestamp())).decode().rstrip("=")

    def unseal(self, purpose: str, sealed: str, lifetime: timedelta = sessions.LONGEST) -> Any:
        """None if it is missing, too old or not ours."""
        cipher, padded = self._cipher(purpose), sealed + "=" * (-len(sealed) % 4)
        with suppress(InvalidToken, ValueError):
            return json.loads(cipher.decrypt_at_time(padded, int(lifetime.total_seconds()), int(self.now.timestamp())))
        return None

    def sign_in(self, identity: Identity, then: str = "", *, slug: str | None = None) -> Response:
        """Open a session for a proven identity, in place of any that came with the request."""
        self.slug = slug or self.slug
        token = sessions.begin(self.services.gateway, Caller(identity, self.origin, self.slug, self.operation))
        sessions.end(self.services.gateway, self.request.cookies.get(SESSION_COOKIE, ""), self.origin)
        response = self.redirect(self.local(then))
        self.set_cookie(response, SESSION_COOKIE, token, path=self.url())
        return response

    def set_cookie(
        self, response: Response, name: str, value: str, *, path: str = "/app", lifetime: timedelta | None = None
    ) -> None:
        # Lax, because people arrive by links in email.
        age = None if lifetime is None else int(lifetime.total_seconds())
        secure = self.request.url.scheme == "https" or not is_loopback(str(self.request.base_url))
        response.set_cookie(name, value, age, path=path, secure=secure, httponly=True, samesite="lax")

    @property
    def _session(self) -> Session:
        assert self.session is not None, "a public page may have no session"
        return self.session

    def _cipher(self, purpose: str) -> MultiFernet:
        secrets = (self.services.secret_key, *self.services.other_secret_keys)
        keys = (hmac.digest(secret, f"page\n{purpose}".encode(), "sha256") for secret in secrets)
        return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in keys])
