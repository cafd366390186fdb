from contextlib import ExitStack

import pytest

from tests.outside import program

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Export a model and open the file at phone width. The page may request nothing, and report no error."""
    unwanted = []

    def open_page(model, to, **options):
        path = tmp_path / "page.html"
        model.export(to, path, **options)
        page = stack.enter_context(browser.new_page(viewport={"width": 360, "height": 740}))
        page.on("request", lambda request: request.url == path.as_uri() or unwanted.append(request.url))
        page.on("pageerror", lambda error: unwanted.append(error))
        page.on("console", lambda message: unwanted.append(message.text))
        page.goto(path.as_uri())
        return page

    with ExitStack() as stack:
        yield open_page
    assert not unwanted
