"""One sign-in under way. The browser carries it sealed, so any replica can finish it and no other browser can."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from pydantic import TypeAdapter
from starlette.responses import Response

from app.web.page import Page

CALLBACKS = "/app/_signin"
_LIFETIME = timedelta(minutes=15)
_random = partial(secrets.token_urlsafe, 32)


@dataclass(frozen=True, slots=True, repr=False)
class Attempt:
    provider: str
    redirect_uri: str
    slug: str
    then: str
    started_at: datetime
    step_up: bool = False
    # The session that this one replaces, and whose it is. Its cookie does not reach the callback.
    session_token: str = ""
    principal: tuple[str, str] | None = None
    state: str = field(default_factory=partial(secrets.token_hex, 16))
    nonce: str = field(default_factory=_random)
    verifier: str = field(default_factory=_random)

    def remember(self, page: Page, response: Response) -> None:
        page.set_cookie(response, _cookie(self.state), page.seal("sign-in", self), path=CALLBACKS, lifetime=_LIFETIME)

    def forget(self, page: Page, response: Response) -> None:
        page.set_cookie(response, _cookie(self.state), "", path=CALLBACKS, lifetime=timedelta())


_STORED = TypeAdapter(Attempt)


def recall(page: Page, provider: str) -> Attempt | None:
    """The attempt that this browser began with that provider, and that the answer's `state` names."""
    state = page.query.get("state")
    found = page.unseal("sign-in", page.request.cookies.get(_cookie(state), ""), _LIFETIME)
    attempt = _STORED.validate_python(found) if found else None
    return attempt if attempt and (attempt.state, attempt.provider) == (state, provider) else None


def _cookie(state: str) -> str:
    # One for each attempt, because people open several links from their email at once.
    return f"attestary_signin_{state[:12]}"
