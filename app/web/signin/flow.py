"""The pages of signing in: leaving for the provider, and coming back."""

from dataclasses import replace
from functools import partial

import structlog
from anyio import from_thread
from starlette.responses import RedirectResponse, Response

from app.authz.tokens.issuer import is_loopback
from app.kernel.refusal import NotFound
from app.web.page import Page
from app.web.routing import Pages
from app.web.sessions import service as sessions
from app.web.signin import admission
from app.web.signin.attempt import CALLBACKS, Attempt, recall
from app.web.signin.failures import Failure, SignInFailed
from app.web.signin.providers import Provider, Providers, StandIn

pages = Pages()
log = structlog.get_logger()

_PROVIDER_COOKIE = "attestary_provider"
# The attempt has to fit in a cookie.
_LONGEST_RETURN = 1500


@pages.get("/sign-in", public=True)
def sign_in(page: Page) -> Response:
    then, step_up = return_address(page), bool(page.query.get("step_up"))
    if page.session and not step_up:
        return page.redirect(then)
    asked = {"next": then, "step_up": 1 if step_up else None}
    issuers, stand_in = _issuers_for(page), page.services.part(StandIn)
    ways = [
        (each.label, page.url(f"/sign-in/with/{name}", **asked))
        for name, each in _providers(page).items()
        if each.issuer.issuer in issuers
    ]
    if stand_in and stand_in.issuer in issuers:
        if not ways:
            return page.redirect(page.url(stand_in.path, **asked))
        ways.append((stand_in.label, page.url(stand_in.path, **asked)))
    if not ways:
        return _failed(page, SignInFailed(Failure.NOT_SET_UP), None)
    response = page.render("signin/choose.html", ways=ways, step_up=step_up)
    if len(ways) == 1:
        # Not a redirect: this may be the answer to a form, which the security policy keeps from leaving the site.
        response.headers["Refresh"] = f"0; url={ways[0][1]}"
    return response


@pages.get("/sign-in/with/{name}", public=True)
def leave_for_provider(page: Page, name: str) -> Response:
    provider = _providers(page).get(name)
    if provider is None or provider.issuer.issuer not in _issuers_for(page):
        raise NotFound
    # Behind a proxy that is not trusted, the request's own scheme is http. The provider checks the whole address.
    here = page.request.url
    scheme = here.scheme if is_loopback(str(here)) else "https"
    callback, step_up = f"{scheme}://{here.netloc}{CALLBACKS}/{name}", bool(page.query.get("step_up"))
    attempt = Attempt(name, callback, page.slug, return_address(page), page.now, step_up)
    if page.session:
        identity = page.actor.identity
        attempt = replace(attempt, session_token=page.session.token, principal=(identity.issuer, identity.subject))
    try:
        address = from_thread.run(partial(provider.address_for, attempt, afresh=bool(page.query.get("afresh"))))
    except SignInFailed as failed:
        return _failed(page, failed, attempt)
    response = RedirectResponse(address, 303)
    attempt.remember(page, response)
    return response


@pages.get("/_signin/{name}", public=True)
def come_back(page: Page, name: str) -> Response:
    attempt, provider = recall(page, name), _providers(page).get(name)
    if attempt is None or provider is None:
        return _failed(page, SignInFailed(Failure.LAPSED), None)
    page.slug = attempt.slug
    try:
        response = _finish(page, provider, attempt)
    except SignInFailed as failed:
        response = _failed(page, failed, attempt)
    attempt.forget(page, response)
    return response


@pages.get("/signed-out/provider", public=True)
def sign_out_at_provider(page: Page) -> Response:
    """Or the next person at this computer is signed in again without a password."""
    provider = _providers(page).get(page.request.cookies.get(_PROVIDER_COOKIE, ""))
    try:
        address = provider and from_thread.run(provider.sign_out_address)
    except SignInFailed as failed:
        return _failed(page, failed, None)
    return RedirectResponse(address, 303) if address else page.render("signin/still_there.html")


def return_address(page: Page) -> str:
    asked = page.form.get("next") or page.query.get("next")
    then = page.local(asked)
    within = f"{then.partition('?')[0]}/".startswith(page.url("/")) and not then.startswith(page.url("/sign"))
    return then if within and len(then) <= _LONGEST_RETURN else page.url()


def _finish(page: Page, provider: Provider, attempt: Attempt) -> Response:
    if "error" in page.query or not page.query.get("code"):
        raise SignInFailed.of_provider(page.query.get("error"))
    identity = from_thread.run(provider.identify, attempt, page.query.get("code"), page.query.get("iss"))
    # A second factor that happened to be used counts for nothing: only a step-up asks for the override scope.
    identity = replace(identity, stepped_up=identity.stepped_up and attempt.step_up)
    admission.require_admissible(page, attempt, identity)
    response = page.sign_in(identity, attempt.then)
    sessions.end(page.services.gateway, attempt.session_token, page.origin)
    page.set_cookie(response, _PROVIDER_COOKIE, attempt.provider, path=page.url())
    return response


def _failed(page: Page, failed: SignInFailed, attempt: Attempt | None) -> Response:
    failure = failed.failure
    cause = failed.cause or (failed.detail if failure is not Failure.NOT_A_MEMBER else "")
    log.warning("sign_in_failed", code=failure.name.lower(), cause=cause)
    again = page.local("")
    if attempt:
        other_account = failure in (Failure.NOT_A_MEMBER, Failure.TOO_FEW_SCOPES)
        flags = {"step_up": attempt.step_up, "afresh": other_account}
        again = page.url(
            f"/sign-in/with/{attempt.provider}", next=attempt.then, **{k: 1 for k, on in flags.items() if on}
        )
    back = attempt.then if attempt and attempt.session_token else None
    return page.render("signin/failed.html", failure.status, failed=failed, again=again, back=back)


def _providers(page: Page) -> dict[str, Provider]:
    providers = page.services.part(Providers)
    return providers.by_name if providers else {}


def _issuers_for(page: Page) -> set[str]:
    """A tenant that does not exist looks like one that uses the first provider, and no tenant sees another's."""
    if page.session:
        return {page.actor.identity.issuer}
    if roster := admission.roster_of(page):
        return admission.issuers_of(roster)
    stand_in = page.services.part(StandIn)
    return {stand_in.issuer} if stand_in else {each.issuer.issuer for each in list(_providers(page).values())[:1]}
