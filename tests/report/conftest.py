import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.report.sample import CONSOLE, HERE, Project

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def go_without(reason):
    (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(reason)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """The whole sample project, in which every status occurs."""
    return Project(tmp_path_factory.mktemp("run")).behave(*CONSOLE, "-D", "junit_dir=reports/junit")


# Playwright holds the thread's event loop while it is open, so it must not outlive the module.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        go_without("The report's browser tests need chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_FLAGS)


@pytest.fixture
def visit(browser, run):
    """Opens the report. The test fails if the page logs anything, throws, or asks for another file."""
    pages, complaints = [], []

    def open_page(fragment="", report=run, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on(
            "request",
            lambda request: request.url.startswith(report.address) or complaints.append(request.url),
        )
        page.goto(report.address + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert complaints == []


@pytest.fixture(scope="session")
def axe():
    script = HERE / "node_modules/axe-core/axe.min.js"
    if not script.is_file():
        go_without(
            "The accessibility tests need axe-core: run `npm install --no-package-lock` in tests/report."
        )
    return script.read_text(encoding="utf-8")
