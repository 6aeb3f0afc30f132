"""What a user does on the page, and a model that a test can hold in the middle of a reply."""

from playwright.async_api import expect

from soulmem.core.model import Reply
from soulmem.testing import FakeModel
from tests.server.serving import TOKEN, ok
from tests.support.souls import Gate

PHONE = {"width": 360, "height": 640}


class SlowModel(FakeModel):
    """Streams its script, and waits at `gate` where a reply has a "|". `error` is raised there."""

    def __init__(self, *replies, error=None):
        super().__init__(replies)
        self.gate, self.error = Gate(), error

    async def stream(self, request):
        reply = await self.complete(request)
        first, held, rest = reply.text.partition("|")
        if held:
            yield first
            await self.gate.wait()
            if self.error:
                raise self.error
            yield rest
        yield Reply(first + rest) if held else reply


async def visit(page, api):
    await page.goto(f"{api.base_url.join('/')}#token={TOKEN}")


async def visit_as_end_user(page, api):
    await page.goto(ok(await api.post("/souls/sam/token"))["url"])


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def press(page, target, key="Tab"):
    """Move the focus to `target` by keyboard alone, and press Enter on it."""
    await expect(target).to_be_enabled()
    for _ in range(60):
        if await target.evaluate("element => element === document.activeElement"):
            return await page.keyboard.press("Enter")
        await page.keyboard.press(key)
    raise AssertionError(f"The keyboard does not reach {target}.")


async def fits_the_screen(page):
    """Whether neither the page nor any of its panes or dialogs has content beyond its side."""
    boxes = page.locator("html, .scroller, dialog > .content")
    return await boxes.evaluate_all("all => all.every(box => box.scrollWidth <= box.clientWidth)")


async def click(within, name):
    await button(within, name).click()


async def open_tab(page, name):
    await page.get_by_role("tab", name=name).click()


def bubbles(page):
    """The messages that the server has stored, as the page shows them."""
    return page.locator(".messages:not(.unsettled) .bubble")


def box(page):
    return page.locator(".composer textarea")


def block(page, label):
    return page.get_by_role("article", name=label, exact=True)


async def write(page, text):
    await expect(box(page)).to_be_visible()
    await expect(page.locator(".chat .cover:visible")).to_have_count(0)
    await box(page).fill(text)
    await page.keyboard.press("Enter")


async def chat(page, text):
    await write(page, text)
    await expect(bubbles(page).last).to_have_text(f"You said {text}")
