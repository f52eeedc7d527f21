"""A person at a browser, who signs in and agrees to whatever a page asks."""

import html
import re

import httpx2

FORM = re.compile(r'<form[^>]*action="([^"]+)"[^>]*>(.*?)</form>', re.DOTALL)
HIDDEN = re.compile(r'<input type="hidden" name="(\w+)" value="([^"]*)"')
MOST_PAGES = 6


def sign_in(url: str, until: str | None = None, **answers: str) -> httpx2.URL:
    """Submits each page's form with `answers`, and returns the first address that has none.

    A redirect to `until` is returned and not followed, so nothing needs to listen there.
    """
    with httpx2.Client(trust_env=False, timeout=60) as browser:

        def visit(request: httpx2.Request) -> httpx2.Response | httpx2.URL:
            assert request.url.host == "127.0.0.1", request.url
            if until and str(request.url).startswith(until):
                return request.url
            page = browser.send(request)
            return visit(page.next_request) if page.next_request else page.raise_for_status()

        request = browser.build_request("GET", url)
        for _ in range(MOST_PAGES):
            page = visit(request)
            if isinstance(page, httpx2.URL):
                return page
            if not (form := FORM.search(page.text)):
                return page.url
            fields = {name: html.unescape(value) for name, value in HIDDEN.findall(form[2])}
            action = page.url.join(html.unescape(form[1]))
            request = browser.build_request("POST", action, data=fields | answers)
    raise AssertionError(f"the sign-in never got past {page.url}")
