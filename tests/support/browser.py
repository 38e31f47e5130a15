"""Chromium through Playwright: the `chromium` and `open_page` fixtures, and the checks that every page must pass."""

import asyncio
import os
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.servers.missing import missing_server

PHONE, DESKTOP, NARROWEST = 375, 1280, 320

_TIMEOUT_MS = 45_000
# The first is the same engine without the browser's own windows to draw.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# Chromium reads only the last such list, so this one repeats what Playwright's own has that matters here.
_FEATURES_OFF = [
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "HttpsUpgrades", "PaintHolding"),
    *("HttpsFirstBalancedModeAutoEnable", "LensOverlay", "MediaRouter", "OptimizationHints", "AimEnabled"),
    *("NetworkTimeServiceQuerying", "PreconnectToSearch", "AvoidCorsURLLoaderRestartOnRedirect"),
    # These start processes or frames that no test looks at.
    *("SpareRendererForSitePerProcess", "RenderDocument", "BackForwardCache", "PreloadTopChromeWebUI"),
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "InitialWebUI", "WebUIReloadButton"),
]
_ARGUMENTS = [
    f"--disable-features={','.join(_FEATURES_OFF)}",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--disable-gpu",
    "--no-pings",
    "--no-proxy-server",
    # A page that needs another host must fail here, and not only where there is no network.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
_WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
_RUN_AXE = """async tags => {
    const {violations} = await axe.run({runOnly: tags, resultTypes: ["violations"], preload: false});
    return violations.flatMap(rule => rule.nodes.map(node => `${rule.id} at ${node.target}: ${node.failureSummary}`));
}"""
_FIND_OVERFLOW = """() => {
    const {scrollWidth, clientWidth} = document.documentElement;
    if (scrollWidth <= clientWidth) return null;
    const beyond = [...document.body.querySelectorAll("*")].filter(e => e.getBoundingClientRect().right > clientWidth);
    return [scrollWidth, beyond.slice(-5).map(element => element.outerHTML.slice(0, 120))];
}"""
_LOOP = pytest.StashKey()


class Chromium:
    def __init__(self, browser, loop):
        self._browser, self._loop = browser, loop

    @contextmanager
    def page(self, width=DESKTOP, *, javascript=True, language="en-GB", **options):
        """A page with cookies of its own. `options` are those of Playwright's `new_context`, such as `base_url`.

        Leaving fails if the page logged an error, broke its content security policy, missed a file or got a 5xx.
        A test that expects one takes it out of `page.faults`.
        """
        with _running(self._loop):
            context = self._browser.new_context(
                viewport={"width": width, "height": 812 if width < 768 else 800},
                java_script_enabled=javascript,
                locale=language,
                **{"has_touch": width < 768, "timezone_id": "Europe/Stockholm", "reduced_motion": "reduce"} | options,
            )
            context.set_default_timeout(_TIMEOUT_MS)
            faults = _faults_of(context)
            page = context.new_page()
            page.faults, page.has_javascript = faults, javascript
        try:
            yield page
        finally:
            with _running(self._loop):
                context.close()
        assert not faults, "The browser reported:\n" + "\n".join(faults)


def assert_accessible(page):
    """axe finds no violation of WCAG 2.2 AA."""
    from axe_playwright_python.base import AXE_SCRIPT

    assert page.has_javascript, "axe waits on timers, which never fire on a page without JavaScript."
    if not page.evaluate("() => { window.axe || window.loadAxe?.(); return 'axe' in window }"):
        page.evaluate(AXE_SCRIPT)
        # Later pages then get it from the browser's cache of compiled scripts.
        page.add_init_script(f"window.loadAxe = function () {{ {AXE_SCRIPT}\n}}")
    violations = page.evaluate(_RUN_AXE, _WCAG_22_AA)
    assert not violations, f"{page.url} is not accessible:\n" + "\n".join(violations)


def assert_no_sideways_scroll(page, width=NARROWEST):
    with at_width(page, width):
        overflow = page.evaluate(_FIND_OVERFLOW)
    assert not overflow, f"At {width} px, {page.url} is {overflow[0]} px wide:\n" + "\n".join(overflow[1])


def check_page(page, name=None, *, axe=True):
    """Both checks. With ATTESTARY_SCREENSHOTS set to a folder, a named page is also saved there at both widths."""
    page.wait_for_load_state()
    if name and (folder := os.environ.get("ATTESTARY_SCREENSHOTS")):
        for width in (PHONE, DESKTOP):
            with at_width(page, width):
                page.screenshot(path=Path(folder) / f"{name}-{width}.png", full_page=True, caret="initial")
    if axe:
        assert_accessible(page)
    assert_no_sideways_scroll(page)


@contextmanager
def at_width(page, width):
    before = page.viewport_size
    if before["width"] == width:
        yield
        return
    page.set_viewport_size(before | {"width": width})
    try:
        yield
    finally:
        page.set_viewport_size(before)


def _faults_of(context):
    faults = []

    def logged(message):
        # Chromium logs every 4xx, also a form that is rightly refused. `answered` tells them apart.
        if message.type == "error" and "the server responded with a status of" not in message.text:
            faults.append(f"{message.text} ({message.location.get('url')})")

    def answered(response):
        refusable = response.request.resource_type in {"document", "xhr", "fetch"}
        if response.status >= (500 if refusable else 400) and not response.url.endswith("/favicon.ico"):
            faults.append(f"{response.status} from {response.url}")

    context.on("console", logged)
    context.on("response", answered)
    context.on("weberror", lambda failure: faults.append(f"Uncaught: {failure.error}"))
    return faults


@contextmanager
def _running(loop):
    """Playwright leaves its loop marked as running between calls, and `asyncio.run` refuses to start beside one."""
    before = asyncio._get_running_loop()
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(before)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    uses_browser = "chromium" in getattr(item, "fixturenames", ())
    with _running(item.config.stash.get(_LOOP, None) if uses_browser else None):
        return (yield)


@pytest.fixture(scope="session")
def chromium(pytestconfig):
    """One browser for the whole run. A fixture of wider scope than a test opens its page with `chromium.page()`."""
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if not program:
        missing_server("Chromium", "it is not on PATH. On Debian, install the package chromium-headless-shell.")
    # Imported late, so that runs without a browser do not pay for it.
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=_TIMEOUT_MS)
    playwright = sync_playwright().start()
    loop = pytestconfig.stash[_LOOP] = asyncio.get_running_loop()
    try:
        yield Chromium(playwright.chromium.launch(executable_path=program, args=_ARGUMENTS), loop)
    finally:
        asyncio._set_running_loop(loop)
        playwright.stop()
        del pytestconfig.stash[_LOOP]


@pytest.fixture
def open_page(chromium):
    """Takes the arguments of `Chromium.page`. The pages close with the test."""
    with ExitStack() as pages:
        yield lambda *arguments, **options: pages.enter_context(chromium.page(*arguments, **options))
