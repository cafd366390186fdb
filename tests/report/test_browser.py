"""The report as a browser shows it: on a phone, and in print."""

import pytest

from oddsmith.report import html
from tests.exports.conftest import browser  # noqa: F401
from tests.report import samples


@pytest.fixture
def page(browser):  # noqa: F811
    with browser.new_page(viewport={"width": 360, "height": 740}) as page:
        page.set_content(html.render(samples.cohort(), samples.model()))
        yield page


def test_the_supplement_is_folded_on_screen_and_whole_in_print(page):
    equation, checklist = (page.locator(f"#{id} table").first for id in ("equation", "tripod"))
    assert not equation.is_visible()
    page.click("#equation summary")
    assert equation.is_visible() and not checklist.is_visible()
    page.emulate_media(media="print")
    assert checklist.is_visible()


def test_on_a_phone_a_wide_table_scrolls_and_keeps_its_first_column(page):
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    frame = page.locator("#ratios .scroll").first
    name = frame.locator("th[scope=row]").first
    before = name.bounding_box()["x"]
    assert frame.evaluate("frame => { frame.scrollLeft = 500; return frame.scrollLeft }") > 50
    assert name.bounding_box()["x"] == before
