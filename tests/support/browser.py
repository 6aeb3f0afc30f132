"""The `page` fixture. Each test gets a new profile in one Chromium, the one on PATH."""

import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.support.needs import need

# The tests share one browser, so they must run on the event loop that it was started on.
SHARED_LOOP = pytest.mark.asyncio(loop_scope="session")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
PATIENCE = 90_000


@pytest.fixture(scope="session")
def chromium():
    return need(shutil.which("chromium"), "Chromium")


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser(chromium):
    expect.set_options(timeout=PATIENCE)
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield launched
        await launched.close()


@pytest_asyncio.fixture(loop_scope="session")
async def page(browser):
    """A page that fails its test if a script throws, breaks the policy or calls another site."""
    problems = []

    def on_console(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            problems.append(message.text)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith("http://127.0.0.1:"):
            problems.append(request.url)

    size = {"width": 1280, "height": 800}
    opened = await browser.new_page(viewport=size, locale="en-US", timezone_id="Europe/Oslo")
    opened.set_default_timeout(PATIENCE)
    opened.on("pageerror", lambda error: problems.append(error))
    opened.on("console", on_console)
    opened.on("request", on_request)
    # A browser that has just started may still be loading its first blank page, and would
    # abort a navigation that began meanwhile.
    await opened.wait_for_function("document.readyState === 'complete'")
    yield opened
    await opened.close()
    assert problems == []
