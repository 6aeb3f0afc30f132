from playwright.async_api import expect

from soulmem.replay import replay, to_html
from soulmem.store import open_store
from tests.replay.souls import talk
from tests.support.browser import SHARED_LOOP, browser, chromium, page  # noqa: F401
from tests.support.souls import blueprint, echo

MARKUP = "<img src=x onerror=alert(1)></td>{{ 7 * 7 }}"


async def report_of(store):
    async def reworded(memory, turn):
        if turn.perception.text == "same":
            return await echo(memory, turn)
        await turn.say(f"re: {turn.perception.text}".replace("cat", "dog"))
        return memory.with_blocks(memory.blocks.set("human", MARKUP))

    await talk(blueprint(), store, "same", f"my old cat {MARKUP}")
    return await replay(blueprint(reworded), store=store)


async def test_stored_text_is_never_markup(store):
    html = to_html(await report_of(store))
    assert "<img" not in html and html.count("&lt;img src=x") == 4


@SHARED_LOOP
async def test_the_page_marks_changed_words_and_can_hide_the_same_turns(page):  # noqa: F811
    async with open_store() as store:
        await page.set_content(to_html(await report_of(store)))
    await expect(page.locator(".heard")).to_have_text(["same", f"my old cat {MARKUP}"])
    await expect(page.locator("del, ins")).to_have_text(["cat", "dog"])
    await page.get_by_label("Hide the turns").check()
    await expect(page.locator("article:visible")).to_have_count(1)
