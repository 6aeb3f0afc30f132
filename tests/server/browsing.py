"""The `page` fixture, in the Chromium on PATH, and what a user does on the page."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.server.serving import TOKEN
from tests.support.needs import need

PATIENCE = 90_000
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture
def chromium():
    return need(shutil.which("chromium"), "Chromium")


@pytest.fixture
async def page(chromium):
    """A page that fails its test if a script throws, breaks the policy or calls another site."""
    expect.set_options(timeout=PATIENCE)
    problems = []

    def on_console(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            problems.append(message.text)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith("http://127.0.0.1:"):
            problems.append(request.url)

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        opened = await browser.new_page(viewport={"width": 1280, "height": 800}, locale="en-US")
        opened.set_default_timeout(PATIENCE)
        opened.on("pageerror", lambda error: problems.append(error))
        opened.on("console", on_console)
        opened.on("request", on_request)
        # A browser that has just started may still be loading its first blank page, and would
        # abort a navigation that began meanwhile.
        await opened.wait_for_function("document.readyState === 'complete'")
        yield opened
        await browser.close()
    assert problems == []


async def visit(page, api):
    await page.goto(f"{api.base_url.join('/')}#token={TOKEN}")


async def click(within, name):
    await within.get_by_role("button", name=name, exact=True).click()


async def open_tab(page, name):
    await page.get_by_role("tab", name=name).click()


def bubbles(page):
    """The messages that the server has stored, as the page shows them."""
    return page.locator(".messages:not(.unsettled) .bubble")


def block(page, label):
    return page.get_by_role("article", name=label, exact=True)


async def write(page, text):
    await expect(page.get_by_role("button", name="Send")).to_be_enabled()
    await page.get_by_label("Message Ada").fill(text)
    await page.keyboard.press("Enter")


async def chat(page, text):
    await write(page, text)
    await expect(bubbles(page).last).to_have_text(f"You said {text}")
