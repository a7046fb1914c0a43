"""Fixtures that open pages in a real browser. Import both `chromium` and `open_page`."""

from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import pytest
from playwright.sync_api import Page, sync_playwright

from tests.requirements import find_program

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
LOAD_TIMEOUT_SECONDS = 120  # drawing a page takes seconds of CPU time, on a shared machine
PHONE_VIEWPORT = {"width": 375, "height": 720}


@dataclass
class PageSession:
    """An open page, its console errors, and its requests for any URL but its own."""

    page: Page
    errors: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)

    def find_accessibility_violations(self):
        """Return axe-core's serious and critical violations, as (rule, elements)."""
        self.page.evaluate((files("axe_playwright_python") / "axe.min.js").read_text("utf-8"))
        results = self.page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
        return [
            (violation["id"], [node["html"][:200] for node in violation["nodes"]])
            for violation in results["violations"]
            if violation["impact"] in ("serious", "critical")
        ]

    def has_horizontal_overflow(self):
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=find_program("chromium"), args=OFFLINE_FLAGS)


def open_file(browser, path, **options):
    """Open `path` offline. `options` are passed to Playwright's `new_context`."""
    options = {"viewport": {"width": 1200, "height": 900}, "offline": True, **options}
    page, url = browser.new_context(**options).new_page(), Path(path).resolve().as_uri()
    session = PageSession(page)

    def record_console_error(message):
        if message.type == "error":
            session.errors.append(message.text)

    def record_request(request):
        if request.url != url:
            session.requests.append(request.url)

    page.on("console", record_console_error)
    page.on("pageerror", lambda error: session.errors.append(str(error)))
    page.on("request", record_request)
    page.goto(url, timeout=LOAD_TIMEOUT_SECONDS * 1000)
    if options.get("java_script_enabled", True):
        page.evaluate("globalThis.offby?.chartsReady")
    return session


# Playwright allows one driver per thread, so each module stops its own before the next starts.
@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    """Provide `open_page(path, **options) -> PageSession`, and close each session afterwards."""
    sessions = []

    def open_session(path, **options):
        sessions.append(open_file(chromium, path, **options))
        return sessions[-1]

    yield open_session
    for session in sessions:
        session.page.context.close()
