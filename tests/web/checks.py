"""A tour of pages in Chromium: axe, 320 px and markup. `test_coverage.py` fails for a GET page that no tour names."""

import re
from contextlib import contextmanager
from urllib.parse import urlsplit

from starlette.routing import compile_path

from app.web import routing
from tests.support.browser import NARROWEST, check_page
from tests.web.support import Visitor, session_cookie

# Put it in names, comments, labels and file names. It breaks out of text, a textarea and either kind of quotes.
MARKUP = "'\" data-injected></textarea><b data-injected>{{7*7}}%s"
_SURVEY_AND_UNFOLD = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    window.unfolded = all("main details:not([open])");
    for (const each of window.unfolded) {
        each.removeAttribute("name");
        each.open = true;
    }
    return {
        injected: all("[data-injected]").length,
        text: document.querySelector("main").textContent,
        headings: all("h1").length,
        badges: all(".badge").map(each => each.textContent),
    };
}"""


def pattern_of(path):
    """A declared path as a tour names it: within the tenant, and with `{}` for each parameter."""
    return re.sub(r"\{[^}]*\}", "{}", path.removeprefix("/{slug}"))


def get_pages():
    declared = [each.path for pages in routing.discover() for each in pages.declared if each.method == "GET"]
    return sorted(declared, key=lambda path: [part.startswith("{") for part in path.split("/")])


class Tour:
    def __init__(self, open_page, company, **options):
        self.company, self.seen = company, set()
        # At the narrowest width from the start, so that no page is laid out twice.
        self.page = open_page(**{"width": NARROWEST, "base_url": str(company.http.base_url)} | options)
        self._person = None

    def visit(self, person, path, name=None, *, stepped_up=False, status=200, **checks):
        """Opens and checks a page; `person` may be None."""
        self.open(person, path, stepped_up=stepped_up, status=status)
        return self.check(name, **checks)

    def open(self, person, path, *, stepped_up=False, status=200):
        """For a page that is checked after the next click, when it shows more."""
        if self._person != (person and person.ref, stepped_up):
            self.page.context.clear_cookies()
            self.page.context.add_cookies([session_cookie(person, stepped_up=stepped_up)] if person else [])
            self._person = (person and person.ref, stepped_up)
        assert self.page.goto(self._address(path)).status == status, self.page.inner_text("body")
        if urlsplit(self.page.url).path != urlsplit(self._address(path)).path:
            # It led on to another page, and has none of its own to check.
            self._note(self._address(path))
        return self.page

    def check(self, name=None, *, markup=False, axe=True):
        """Checks the page as it is now, unfolded. With `markup`, it must show MARKUP as text.

        Leave out `axe` where only the words differ from a page that it has seen.
        """
        page = self.page
        page.wait_for_load_state()
        self._note(page.url)
        found = page.evaluate(_SURVEY_AND_UNFOLD)
        assert not found["injected"], f"{page.url} takes a user's text for markup"
        assert not markup or MARKUP in found["text"], f"{page.url} does not show the markup as text"
        assert found["headings"] == 1, f"{page.url} needs one h1"
        assert all(map(str.strip, found["badges"])), f"{page.url} has a badge without words"
        check_page(page, name, axe=axe)
        page.evaluate("window.unfolded.forEach(each => each.open = false)")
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
