"""The browser checks can fail, and the browser leaves other tests their event loop."""

import asyncio

import pytest

from tests.support.browser import assert_accessible, assert_no_sideways_scroll, check_page

URL = "http://127.0.0.1/page"


def show(page, body):
    html = f"<!doctype html><html lang=en><title>Page</title><main>{body}</main>"
    headers = {"Content-Security-Policy": "default-src 'none'", "Content-Type": "text/html"}
    page.route("**/*", lambda route: route.fulfill(body=html, headers=headers))
    page.goto(URL)


def test_each_check_finds_its_fault(open_page):
    page = open_page()
    show(page, "<h1>Sound</h1>")
    check_page(page)

    show(page, f"<input><p>{'wide' * 30}</p>")

    with pytest.raises(AssertionError, match="label at input"):
        assert_accessible(page)
    with pytest.raises(AssertionError, match="At 320 px"):
        assert_no_sideways_scroll(page)


def test_asyncio_runs_between_browser_tests():
    assert asyncio.run(asyncio.sleep(0, "ran")) == "ran"


@pytest.mark.parametrize("javascript", [True, False])
def test_a_broken_content_security_policy_fails_the_test(chromium, javascript):
    with pytest.raises(AssertionError, match="Content Security Policy"), chromium.page(javascript=javascript) as page:
        show(page, "<p style='color: red'>Inline</p>")
