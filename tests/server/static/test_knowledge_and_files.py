"""What a soul knows and forgetting it, a card's greeting and picture, and a dropped chat export."""

import json

import pytest
from playwright.async_api import expect

from soulmem.formats import load_character
from soulmem.testing import FakeModel
from tests.formats.files import card, png
from tests.server.serving import TOKEN, say, serving, transcript
from tests.server.static.browsing import (
    PHONE,
    bubbles,
    button,
    click,
    fits_the_screen,
    open_tab,
    press,
    visit,
    visit_as_end_user,
)
from tests.support.browser import SHARED_LOOP

pytestmark = SHARED_LOOP

HOSTILE = "Lives in <img src=x onerror=alert(1)> Oslo"


def belief(page, text):
    return page.locator(".belief", has_text=text)


async def test_belief_leads_to_its_message_and_is_forgotten_by_keyboard(page, api):
    await say(api, f"jot: {HOSTILE}")
    await say(api, "jot: Likes tea")
    await visit(page, api)
    await open_tab(page, "Knows")
    item = belief(page, "Oslo")
    await expect(item.locator("> .text")).to_have_text(HOSTILE)
    await press(page, item.locator("summary"))
    await expect(item.locator("blockquote .text")).to_have_text(f"jot: {HOSTILE}")
    await press(page, button(item, "Show in chat"))
    await expect(bubbles(page).first).to_be_in_viewport()

    await press(page, button(item, "Forget"))
    dialog = page.get_by_role("dialog")
    await expect(dialog.locator(".erased li").first).to_contain_text(f"jot: {HOSTILE}")
    assert len(await transcript(api)) == 4
    await press(page, button(dialog, "Forget"))

    await expect(item).to_have_count(0)
    await expect(bubbles(page)).to_have_text(["jot: Likes tea", "You said jot: Likes tea"])
    await expect(belief(page, "Likes tea")).to_be_visible()


@pytest.mark.parametrize("may_forget", [False, True])
async def test_end_user_on_a_phone_can_forget_only_if_that_is_allowed(page, may_forget):
    await page.set_viewport_size(PHONE)
    async with serving(token=TOKEN, user_forgets=may_forget) as api:
        await say(api, "jot: Lives in Oslo")
        await visit_as_end_user(page, api)
        await open_tab(page, "What it knows")
        await expect(item := belief(page, "Oslo")).to_be_visible()
        await expect(belief(page, "Staff only")).to_have_count(0)
        await expect(button(item, "Forget")).to_have_count(int(may_forget))
        if may_forget:
            await click(item, "Forget")
            await expect(dialog := page.get_by_role("dialog")).to_contain_text("jot: Lives in Oslo")
            assert "zebra" not in await dialog.inner_text() and await fits_the_screen(page)
            await click(dialog, "Forget")
            await expect(item).to_have_count(0)
            assert await transcript(api) == []


async def test_cards_greeting_and_picture_show(page, tmp_path):
    (tmp_path / "mira.png").write_bytes(png(chara=card(first_mes="*waves* Come in.")))
    mira = load_character(tmp_path / "mira.png")
    width = "async image => (await image.decode(), image.naturalWidth)"
    async with serving(mira, token=TOKEN, model=FakeModel(auto=True)) as api:
        await visit(page, api)
        await expect(page.locator(".bubble em")).to_have_text("waves")
        assert await page.get_by_role("img", name="Mira").evaluate(width)

        await page.get_by_role("textbox").fill("Hello")
        await click(page, "Send")
        await expect(bubbles(page)).to_have_count(3)
        await expect(bubbles(page).first).to_have_text("waves Come in.")
        assert await page.locator("li img.avatar").first.evaluate(width)


async def test_owner_drops_in_a_chat_export_and_is_told_of_a_wrong_file(page, api):
    async def drop(name, text):
        files = await page.evaluate_handle(
            """([name, text]) => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([text], name));
                return transfer;
            }""",
            [name, text],
        )
        await page.dispatch_event("body", "drop", {"dataTransfer": files})
        await click(page.get_by_role("dialog"), "Import")

    await say(api, "Hi")
    await visit(page, api)
    await expect(bubbles(page)).to_have_count(2)
    line = {"name": "Sam", "is_user": True, "mes": "I had a dog.", "send_date": 1700000000000}
    await drop("old.jsonl", json.dumps(line))
    await expect(page.get_by_text("Added 1 message from")).to_be_visible()
    await expect(bubbles(page).filter(has_text="I had a dog.")).to_be_visible()

    await drop("notes.json", '{"shopping": []}')
    await expect(page.get_by_role("dialog")).to_contain_text("notes.json")
