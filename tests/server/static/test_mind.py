"""The views beside the chat: blocks, proposals, jobs, search, activity and usage."""

from datetime import UTC, datetime, timedelta

from playwright.async_api import expect

from soulmem.core.model import Reply, Usage
from soulmem.soul import Blueprint
from soulmem.store import open_store
from soulmem.testing import FakeClock, FakeModel
from tests.server.serving import items, ok, say, serving
from tests.server.static.browsing import (
    PHONE,
    block,
    button,
    click,
    fits_the_screen,
    open_tab,
    visit,
)
from tests.support.browser import SHARED_LOOP
from tests.support.souls import blueprint

pytestmark = SHARED_LOOP


async def test_block_is_saved_once_however_often_save_is_pressed(page, api):
    await say(api, "hi")
    await visit(page, api)
    await click(page, "Edit school")
    await page.get_by_label("Text of school").fill("Staff only.\nClosed on Sundays.")
    saves = []
    page.on("request", lambda request: request.method == "PUT" and saves.append(request))
    await button(page, "Save").evaluate("save => { save.click(); save.click(); }")
    await expect(block(page, "school").locator(".text")).to_contain_text("Sundays")
    saved = ok(await api.get("/souls/sam/blocks/school"))["value"]
    assert (saved, len(saves)) == ("Staff only.\nClosed on Sundays.", 1)


async def test_drafts_survive_a_live_update_another_view_and_a_reload(page, api):
    await say(api, "note: Likes tea")
    await visit(page, api)
    await click(page, "Edit human")
    await page.get_by_label("Text of human").fill("A draft")
    await click(page, "Reject")
    await page.keyboard.type("Not ")
    ok(await api.put("/souls/sam/blocks/student", json={"value": "Changed."}))
    await expect(page.locator(".proposal")).to_contain_text("Changed.")
    await page.keyboard.type("true")
    await open_tab(page, "Timeline")
    await page.reload()
    await open_tab(page, "Inbox")
    await expect(page.get_by_label("Tell Ada why")).to_have_value("Not true")
    await expect(page.get_by_label("Text of human")).to_have_value("A draft")


async def test_superseded_proposal_says_so_in_its_place(page, api):
    await say(api, "swap: Beginner.")
    await visit(page, api)
    await click(page, "Reject")
    await page.keyboard.type("Too harsh")
    await say(api, "swap: Improving.")
    await expect(page.locator(".replaced")).to_contain_text("with a newer one.Beginner.")
    await expect(page.locator(".replaced")).to_contain_text("Too harsh")
    await click(page, "Dismiss")
    await expect(page.locator(".replaced")).to_have_count(0)
    await expect(page.locator(".inbox .rows")).to_contain_text("A newer proposal replaced it")


async def test_dialogs_say_what_becomes_of_timers_shared_blocks_and_the_persona(page, api):
    await say(api, "hi")
    await visit(page, api)
    await click(page, "Why?")
    for opener, words in [
        ("Rewind to here", "Shared blocks stay as they are now. Timers come back, except"),
        ("Fork from here", "It gets no timers"),
    ]:
        await click(page, opener)
        await expect(page.locator("dialog.narrow")).to_contain_text(words)
        await click(page, "Cancel")
    await click(page, "Close")
    await click(page, "More")
    await click(page, "Link for the end user")
    await expect(page.get_by_role("dialog")).to_contain_text("including the persona")


async def test_failed_job_stays_in_view_until_it_succeeds(page):
    ada, outcomes = blueprint(), [ValueError("No such shelf"), None]

    @ada.job
    async def tidy(memory, turn):
        if error := outcomes.pop(0):
            raise error
        return memory

    async with serving(ada) as api:
        await say(api, "hi")
        await visit(page, api)
        await click(page, "Run now")
        await expect(page.locator(".job")).to_contain_text("No such shelf")
        await page.reload()
        await expect(page.locator(".job")).to_contain_text("Its last run failed")
        await click(page, "Run now")
        await expect(page.locator(".job")).to_contain_text("last ran")


async def test_search_follows_the_conversation(page, api):
    await say(api, "green tea")
    await visit(page, api)
    await open_tab(page, "Search")
    await page.get_by_label("Search the past").fill("tea")
    await expect(page.locator(".hits li")).to_have_count(2)
    await say(api, "black tea")
    await expect(page.locator(".hits li")).to_have_count(4)


async def test_old_dates_have_a_year_and_the_chart_reaches_them_by_keyboard(page):
    clock = FakeClock(datetime(2021, 3, 4, 12, tzinfo=UTC))
    async with open_store(clock=clock) as store, serving(blueprint(), store=store) as api:
        await say(api, "Long ago")
        clock.advance(datetime.now(UTC) - clock.now() - timedelta(days=3))
        await say(api, "Lately")
        await page.set_viewport_size(PHONE)
        await visit(page, api)
        await expect(page.locator(".message time").first).to_contain_text("Mar 4, 2021")
        await open_tab(page, "Activity")
        chart = page.get_by_role("slider", name="Messages by day")
        await expect(chart).to_be_visible()
        await chart.press("Home")
        await expect(page.locator(".reading").first).to_have_text("Mar 2021: 2 messages")
        await chart.press("ArrowRight")
        await expect(chart).to_have_attribute("aria-valuetext", "Apr 2021: 0 messages")
        assert await fits_the_screen(page)
        await page.get_by_label("Range of Messages by day").select_option("Last 30 days")
        await expect(chart.locator("div")).to_have_count(30)
        await expect(chart.locator("i")).to_have_count(1)


async def test_usage_is_shown_by_day_and_by_step(page):
    reply = Reply("Hello.", usage=Usage(1000, 200, cached_tokens=750))
    await page.set_viewport_size(PHONE)
    async with serving(Blueprint("Ada"), model=FakeModel([reply, reply])) as api:
        await say(api, "hi")
        await visit(page, api)
        await open_tab(page, "Usage")
        await expect(page.locator(".usage .figure strong")).to_have_text(["1,200", "75%", "1"])
        await say(api, "again")
        await expect(page.locator(".usage .reading")).to_contain_text("2,400 tokens")
        (step,) = await items(api, "/souls/sam/usage", by="step")
        row = page.locator(".usage .bars li").first
        await expect(row).to_contain_text(f"{step['key']}2,4002 calls · 75% cached")
        assert await fits_the_screen(page)
