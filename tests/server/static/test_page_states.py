"""The page for an end user, on a phone, by keyboard, and when things go wrong."""

from playwright.async_api import expect

from soulmem import WorkingMemory
from soulmem.core.outbox import LogEntry
from soulmem.recall import commit_outbox
from tests.server.serving import THOUGHT, TOKEN, ok, say
from tests.server.static.browsing import (
    block,
    bubbles,
    chat,
    click,
    open_tab,
    visit,
)
from tests.support.browser import SHARED_LOOP

pytestmark = SHARED_LOOP


async def test_end_user_on_a_phone_sees_chat_blocks_and_inbox_only(page, api):
    await say(api, "x" * 300)
    await page.set_viewport_size({"width": 360, "height": 640})
    await page.goto(ok(await api.post("/souls/sam/token"))["url"])
    await chat(page, "note: Likes tea")
    await expect(page.get_by_role("tab")).to_have_text(
        ["Chat", "Inbox1", "Memory", "What it knows"]
    )
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await open_tab(page, "Inbox")
    await click(page, "Approve")
    await open_tab(page, "Memory")
    await expect(block(page, "student")).to_contain_text("Likes tea")
    await expect(page.locator(".block h4")).to_have_text(["persona", "human", "student"])
    await expect(page.locator(".block button")).to_have_count(0)
    assert THOUGHT not in await page.content()
    await api.delete("/souls/sam")
    await expect(page.get_by_role("heading", name="This link no longer works")).to_be_visible()


async def test_keyboard_alone_signs_in_chats_and_approves(page, api):
    async def enter(text):
        await page.keyboard.type(text)
        await page.keyboard.press("Enter")

    await say(api, "hi")
    await page.goto(str(api.base_url))
    await expect(page.get_by_label("Token")).to_be_focused()
    await enter("wrong")
    await expect(page.get_by_role("alert")).to_have_text("That token is not valid.")
    await enter(TOKEN)
    await expect(bubbles(page)).to_have_count(2)
    await enter("note: Likes tea")
    await expect(bubbles(page)).to_have_count(4)
    await expect(page.locator(".proposal")).to_be_visible()
    await expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    for key in ["Tab"] * 4 + ["ArrowRight"] * 2:
        await page.keyboard.press(key)
    await expect(page.get_by_role("tabpanel", name="Timeline")).to_be_visible()
    for key in ["Home", "Tab", "Tab", "Enter"]:
        await page.keyboard.press(key)
    await expect(block(page, "student")).to_contain_text("Likes tea")


async def test_theme_follows_the_system_until_it_is_chosen(page, api):
    light, dark = "rgb(247, 247, 249)", "rgb(18, 18, 22)"
    await page.emulate_media(color_scheme="dark")
    await visit(page, api)
    await expect(page.locator("body")).to_have_css("background-color", dark)
    await click(page, "Light or dark")
    await page.reload()
    await expect(page.locator("body")).to_have_css("background-color", light)


async def test_page_catches_up_after_its_connection_was_lost(page, api):
    await say(api, "hi")
    await page.route("**/sam/feed*", lambda route: route.abort())
    await page.route("**/proposals*", lambda route: route.abort())
    await visit(page, api)
    await expect(page.get_by_text("Reconnecting")).to_be_visible()
    await expect(page.get_by_role("button", name="Try again")).to_be_visible()
    await say(api, "note: Likes tea")
    await page.unroute_all()
    await expect(bubbles(page)).to_have_count(4)
    await expect(page.get_by_role("button", name="Approve")).to_be_visible()
    await expect(page.get_by_text("Live", exact=True)).to_be_visible()


async def test_label_with_two_tags_stays_on_one_line(page, api):
    await say(api, "hi")
    await visit(page, api)
    plain, tagged = (block(page, label).locator("h4") for label in ("persona", "school"))
    assert (await tagged.bounding_box())["height"] == (await plain.bounding_box())["height"]


async def test_what_has_no_text_or_no_process_is_put_in_words(page, api):
    await say(api, [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}])
    noted = WorkingMemory("Ada").with_log_entry(LogEntry("memory.note", "Likes tea"))
    await commit_outbox(api.app.state.host.store.event_log("sam"), noted)
    await visit(page, api)
    await expect(bubbles(page).first).to_have_text("An image or a sound")
    await open_tab(page, "Timeline")
    await expect(page.locator(".headline").first).to_have_text("Facts or notes were logged")
    await open_tab(page, "Activity")
    await expect(page.locator(".figure .meta")).to_have_text(["Messages", "Active day", "Events"])


async def test_short_hit_is_shown_whole_and_marked_where_a_word_starts(page, api):
    text = "Steam rose " + "and rose " * 10 + "from the tea 在北京"
    await say(api, text)
    await visit(page, api)
    await open_tab(page, "Search")
    await page.get_by_label("Search the past").fill("tea 北京")
    hit = page.locator(".hits li").filter(has_not_text="Ada").locator("p")
    await expect(hit).to_have_text(text)
    await expect(hit.locator("mark")).to_have_text(["tea", "北京"])
