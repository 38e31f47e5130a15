"""A tour of pages in Chromium: axe, 320 px and markup. `test_coverage.py` fails for a GET page that no tour names."""

import re
from contextlib import contextmanager
from urllib.parse import urlsplit

from starlette.routing import compile_path

from app.web import routing
from tests.support.browser import PHONE, check_page
from tests.web.support import Visitor, session_cookie

# Put it in names, comments, labels and file names. It breaks out of text, a textarea and either kind of quotes.
MARKUP = "'\" data-injected></textarea><b data-injected>{{7*7}}%s"


def pattern_of(path):
    """A declared path as a tour names it: within the tenant, and with `{}` for each parameter."""
    return re.sub(r"\{[^}]*\}", "{}", path.removeprefix("/{slug}"))


def get_pages():
    declared = [each.path for pages in routing.discover() for each in pages.declared if each.method == "GET"]
    return sorted(declared, key=lambda path: [part.startswith("{") for part in path.split("/")])


class Tour:
    def __init__(self, open_page, company, **options):
        self.company, self.seen = company, set()
        self.page = open_page(**{"width": PHONE, "base_url": str(company.http.base_url)} | options)
        self._person = None

    def visit(self, person, path, name=None, *, markup=False, stepped_up=False, status=200):
        """Opens and checks a page; `person` may be None. With `markup`, it must show MARKUP as text."""
        if self._person != (person and person.ref, stepped_up):
            self.page.context.clear_cookies()
            self.page.context.add_cookies([session_cookie(person, stepped_up=stepped_up)] if person else [])
            self._person = (person and person.ref, stepped_up)
        assert self.page.goto(self._address(path)).status == status, self.page.inner_text("body")
        self._note(self._address(path))
        return self.check(name, markup=markup)

    def check(self, name=None, *, markup=False):
        """Checks the page as it is now, such as after a click. Whatever is folded is checked unfolded."""
        page = self.page
        page.wait_for_load_state()
        self._note(page.url)
        assert page.locator("[data-injected]").count() == 0, f"{page.url} takes a user's text for markup"
        assert not markup or MARKUP in page.text_content("main"), f"{page.url} does not show the markup as text"
        assert page.locator("h1").count() == 1, f"{page.url} needs one h1"
        assert all(map(str.strip, page.locator(".badge").all_text_contents())), f"{page.url} has a badge without words"
        folded = page.evaluate_handle(
            """() => [...document.querySelectorAll("main details:not([open])")].map(each => {
                each.removeAttribute("name");
                each.open = true;
                return each;
            })"""
        )
        check_page(page, name)
        folded.evaluate("all => all.forEach(each => each.open = false)")
        return page

    def fetch(self, person, path, *, status=200):
        """For what is no page to look at: a download, a redirect, or a part that htmx asks for."""
        shown = Visitor(person).request("GET", path, follow=False)
        assert shown.status == status, shown.text
        assert not shown.tree.xpath("//*[@data-injected]")
        self._note(self._address(path))
        return shown

    def _address(self, path):
        return path if path.startswith("/app") else f"/app/{self.company.slug}{path}"

    def _note(self, address):
        path = urlsplit(address).path.removeprefix("/app")
        self.seen.add(next((pattern_of(each) for each in get_pages() if compile_path(each)[0].match(path)), None))


@contextmanager
def touring(open_page, company, *patterns, **options):
    """`with touring(open_page, acme, "/things", "/things/{}") as tour:` fails unless it has been to each of them.

    Write the patterns out in the call, where `test_coverage.py` reads them. `options` are those of `open_page`.
    """
    tour = Tour(open_page, company, **options)
    yield tour
    assert set(map(pattern_of, patterns)) - tour.seen == set(), "the tour never came to these"
