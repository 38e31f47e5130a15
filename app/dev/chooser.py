"""The page for choosing whom to sign in as. Only `attestary dev` has it."""

from starlette.responses import Response

from app.dev.demo.company import SLUG
from app.dev.sign_in import require_loopback
from app.directory.model.entries import Member
from app.kernel.actor import Identity
from app.kernel.refusal import NotFound
from app.web.page import Page
from app.web.routing import Pages
from app.web.sessions.service import BROWSER_SCOPES
from app.web.signin import admission
from app.web.signin.flow import return_address
from app.web.signin.providers import StandIn
from app.wiring import DEV_ISSUER

_PATH, _MOST_SHOWN = "/sign-in/development", 200
pages = Pages()
CHOOSER = StandIn(DEV_ISSUER, "attestary dev", _PATH, pages)


@pages.get(_PATH, public=True)
def choose_person(page: Page) -> Response:
    step_up = bool(page.query.get("step_up"))
    people = [each for each in _people(page) if not (step_up and page.session) or each.ref == page.actor.ref]
    return page.render(
        "signin/demo.html",
        people=people[:_MOST_SHOWN],
        is_demo=page.slug == SLUG,
        path=_PATH,
        then=return_address(page),
        step_up=step_up,
    )


@pages.post(_PATH, public=True)
def become_person(page: Page) -> Response:
    person = next((each for each in _people(page) if each.ref == page.form.raw("member")), None)
    if person is None:
        raise NotFound
    stepped_up = "secondFactor" in page.form
    identity = Identity(DEV_ISSUER, person.subject, BROWSER_SCOPES, "mfa" if stepped_up else None, stepped_up, page.now)
    return page.sign_in(identity, return_address(page))


def _people(page: Page) -> list[Member]:
    require_loopback(page.request)
    roster = admission.roster_of(page)
    if roster is None:
        return []
    ours = (each for each in roster.members.values() if each.issuer == DEV_ISSUER and each.kind == "HUMAN")
    return sorted((each for each in ours if roster.is_active(each, page.now)), key=lambda each: each.display_name)
