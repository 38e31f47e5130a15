import re
from datetime import timedelta

from starlette.responses import Response

from app.directory.service.tenants import SLUG
from app.web.language import LANGUAGES
from app.web.page import LANGUAGE_COOKIE, SESSION_COOKIE, Page
from app.web.routing import Pages, navigation
from app.web.sessions import service as sessions

pages = Pages()


@pages.get("/_start", public=True)
def start(page: Page) -> Response:
    """Tenants are never listed, and any name leads on, so that nobody learns which exist."""
    slug = page.query.get("organisation").lower()
    if re.fullmatch(SLUG, slug):
        return page.redirect(f"/app/{slug}")
    return page.render("shell/start.html", mistyped=bool(slug))


@pages.get("")
def home(page: Page) -> Response:
    entries = navigation(page.actor)
    return page.redirect(entries[0].path if entries else "/inbox")


@pages.post("/sign-out")
def sign_out(page: Page) -> Response:
    assert page.session, "the page is not public"
    sessions.sign_out(page.services.gateway, page.session, page.origin)
    response = page.redirect("/signed-out")
    page.set_cookie(response, SESSION_COOKIE, "", path=page.url(), lifetime=timedelta())
    return response


@pages.get("/signed-out", public=True)
def signed_out(page: Page) -> Response:
    return page.redirect("") if page.session else page.render("shell/signed_out.html")


@pages.post("/_language", public=True)
def choose_language(page: Page) -> Response:
    response = page.redirect(page.here)
    if (chosen := page.form.get("language")) in LANGUAGES:
        page.set_cookie(response, LANGUAGE_COOKIE, chosen, lifetime=timedelta(days=365))
    return response
