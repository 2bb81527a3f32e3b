import os

import pytest
from browser_support import CHROMIUM, FIREFOX, LAUNCH, free_port, serve, settle
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


def need(program, name):
    if not program:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"this test needs {name} on PATH")


@pytest.fixture(scope="session")
def browser():
    need(CHROMIUM, "Chromium or Chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**LAUNCH)


@pytest.fixture
def firefox(tmp_path, tmp_path_factory):
    """The system's own Firefox, which Playwright cannot drive. It downloads into `tmp_path`."""
    need(FIREFOX, "Firefox")
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    log = tmp_path_factory.mktemp("firefox") / "log"  # Marionette deletes what stands at this path.
    driver = Marionette(
        bin=FIREFOX, port=free_port(), headless=True, prefs=downloads, gecko_log=str(log)
    )
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()


@pytest.fixture(scope="session")
def app_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("app")


@pytest.fixture(scope="session")
def address(app_folder):
    with serve(app_folder) as (address, _):
        yield address


@pytest.fixture
def open_page(browser, address):
    """Open a path as a new visitor. Script errors and requests to other hosts fail the test."""
    pages, problems = [], []

    def watch(request):
        if not request.url.startswith((address, "data:", "blob:")):
            problems.append(request.url)

    def open_page(path="/", **options):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}, **options})
        pages.append(page)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", problems.append)
        page.on("request", watch)
        page.goto(address + path)
        page.get_by_test_id("stElementContainer").first.wait_for(state="attached")
        settle(page)
        return page

    yield open_page
    for page in pages:
        problems += page.get_by_test_id("stException").all_inner_texts()
        page.close()
    assert not problems
