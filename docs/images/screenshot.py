"""Regenerate report.png. From the repository's root: `python -m docs.images.screenshot`."""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import offby
from offby.examples import priced_sales
from tests.browser import launch_chromium, open_file

WIDTH = 1000


def main() -> None:
    """Capture the example's report, from its verdict to its first charts."""
    report = offby.evaluate("price", "predicted", data=priced_sales(), id="sale")
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        path = Path(directory, "report.html")
        report.to_html(path)
        browser = launch_chromium(playwright)
        page = open_file(browser, path, viewport={"width": WIDTH, "height": 800}).page
        charts = page.locator("#baselines .pair").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": charts["y"] + charts["height"]}
        page.screenshot(path=Path(__file__).with_name("report.png"), clip=clip, full_page=True)


if __name__ == "__main__":
    main()
