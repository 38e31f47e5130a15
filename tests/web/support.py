"""A signed-in person's browser without the browser: plain HTTP, and so also a browser without JavaScript."""

import re
from urllib.parse import urljoin

import httpx2
import lxml.html

from app.commands.gateway import Caller
from app.dev.issuer import DEV_ISSUER
from app.kernel.actor import Identity, Origin
from app.web.page import SESSION_COOKIE
from app.web.sessions import service as sessions


def session_cookie(person, *, stepped_up=False):
    """A new session's cookie, in the form that Playwright's `add_cookies` takes."""
    company = person.company
    acr = "mfa" if stepped_up else None
    identity = Identity(DEV_ISSUER, person.ref, sessions.BROWSER_SCOPES, acr, stepped_up, company.deployment.clock())
    caller = Caller(identity, Origin("test", "WEB"), company.slug, "sign_in")
    token = sessions.begin(company.http.app.state.services.gateway, caller)
    return {"name": SESSION_COOKIE, "value": token, "domain": "127.0.0.1", "path": f"/app/{company.slug}"}


def _words(element):
    return re.sub(r"\s+", " ", " ".join(element.itertext())).strip()


class Visitor:
    """`Visitor(acme.anna).open("/inbox").follow("Northwind").press("Approve", comment="Fine.")`"""

    def __init__(self, person, *, language="en", stepped_up=False, signed_in=True):
        self.company, self.language = person.company, language
        self.cookies = {SESSION_COOKIE: session_cookie(person, stepped_up=stepped_up)["value"]} if signed_in else {}

    def open(self, path, **params):
        """`path` is within the tenant, or starts with /app."""
        return self.request("GET", path, params=params or None)

    def request(self, method, path, *, headers=None, follow=True, **options):
        http = self.company.http
        address = path if path.startswith(("/app", "/files", "/v1")) else f"/app/{self.company.slug}{path}"
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        sent = {"Cookie": cookie, "Accept-Language": self.language} | (headers or {})
        response = http.send(httpx2.Request(method, http.base_url.join(address), headers=sent, **options))
        # The client is shared by everyone, so it must remember nobody.
        http.cookies.clear()
        for line in response.headers.get_list("set-cookie"):
            name, _, value = line.partition(";")[0].partition("=")
            self.cookies.pop(name, None) if "Max-Age=0" in line else self.cookies.update({name: value})
        if follow and response.status_code == 303:
            return self.request("GET", response.headers["location"])
        return Shown(self, response)


class Shown:
    def __init__(self, visitor, response):
        self.visitor, self.response, self.status, self.html = visitor, response, response.status_code, response.text
        self.path = response.url.path.removeprefix(f"/app/{visitor.company.slug}")
        is_page = response.headers.get("content-type", "").startswith("text/html") and self.html.strip()
        self.tree = lxml.html.document_fromstring(self.html if is_page else "<p></p>")

    def texts(self, xpath):
        return [_words(found) for found in self.tree.xpath(xpath)]

    @property
    def text(self):
        """What the page says, without its navigation."""
        return (self.texts("//main") or self.texts("/*"))[0]

    @property
    def alert(self):
        return " ".join(self.texts("//*[@role='alert']"))

    @property
    def notice(self):
        return " ".join(self.texts("//p[@role='status']"))

    @property
    def buttons(self):
        return self.texts("//main//button")

    def follow(self, text):
        links = [link for link in self.tree.xpath("//a[@href]") if text in _words(link)]
        assert links, f"no link says {text!r} in: {self.text}"
        return self.visitor.open(urljoin(self.response.url.path, links[0].get("href")))

    def filled(self, button, fields=None, *, nth=0, **named):
        """The method, address and fields that pressing a button would send."""
        found = [each for each in self.tree.xpath("//button") if _words(each) == button]
        assert found, f"no button says {button!r} among {self.buttons} in: {self.text}"
        pressed = found[nth]
        owner = pressed.get("form")
        form = self.tree.get_element_by_id(owner) if owner else next(pressed.iterancestors("form"))
        data = {}
        for name, value in form.form_values():
            # A browser drops the line break that follows <textarea>.
            data.setdefault(name, []).append(value.removeprefix("\n"))
        if pressed.get("name"):
            data[pressed.get("name")] = pressed.get("value", "")
        address = pressed.get("formaction") or form.get("action") or self.response.url.path
        return form.method, address, data | (fields or {}) | named

    def press(self, button, fields=None, *, files=None, nth=0, **named):
        """Sends the button's form as it stands, but for `fields`. Pressing again on this page is a double tap."""
        method, address, data = self.filled(button, fields, nth=nth, **named)
        if method == "GET":
            return self.visitor.open(address, **data)
        return self.visitor.request("POST", address, data=data, files=files)
