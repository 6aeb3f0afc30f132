"""The page, in a real browser, as a developer uses it."""

import json
import subprocess

from playwright.async_api import expect

from soulmem.store.git.mirror import GitMirror
from tests.server.serving import THOUGHT, TOKEN, items, ok, say, serving, transcript
from tests.server.static.browsing import (
    block,
    bubbles,
    chat,
    click,
    open_tab,
    visit,
    write,
)
from tests.support.browser import SHARED_LOOP
from tests.support.souls import Gate, blueprint

MARKUP = "<img src=x onerror=alert(1)><b id=injected>&amp;</b>"

pytestmark = SHARED_LOOP


async def test_chat_inspect_approve_reject_rewind_and_reload(page, tmp_path):
    async with serving(store=tmp_path / "souls.db", git=tmp_path / "git", token=TOKEN) as api:
        await visit(page, api)
        await chat(page, "note: Likes tea")
        await expect(page.get_by_role("region", name="Mind")).to_contain_text('topic: "fractions"')

        await open_tab(page, "Timeline")
        turn = page.locator(".revisions > li", has_text="note: Likes tea")
        await turn.locator("summary").first.click()
        await expect(turn.locator(".diff")).to_contain_text(THOUGHT)
        step = turn.locator(".step", has_text="mental_query")
        await step.locator("summary").first.click()
        await expect(step.get_by_text("The student is ready")).to_be_visible()
        await expect(step.locator("dt")).to_have_text(
            ["Command", "Reply", "Value", "Model", "Tokens"]
        )

        await open_tab(page, "Inbox")
        await expect(page.locator(".proposal")).to_contain_text("It will help next time.")
        await expect(page.locator(".proposal ins")).to_have_text("Likes tea")
        await click(page, "Approve")
        await expect(block(page, "student")).to_contain_text("Likes tea")
        await expect(block(page, "student").get_by_role("meter")).to_have_attribute(
            "aria-valuenow", "19"
        )
        await click(page, "History of student")
        commit = await page.locator("dialog .commit").first.inner_text()
        folder = GitMirror(tmp_path / "git", api.app.state.host.store, "default").path
        assert b"+Likes tea" in subprocess.check_output(["git", "show", commit], cwd=folder)
        await page.keyboard.press("Escape")

        await chat(page, "note: Dislikes maths")
        await click(page, "Reject")
        await page.get_by_label("Tell Ada why").fill("Not true")
        await page.keyboard.press("Enter")
        await expect(page.locator(".inbox .rows li").first).to_contain_text("Not true")
        await expect(block(page, "student")).not_to_contain_text("Dislikes")

        await open_tab(page, "Timeline")
        await click(turn, "Rewind to here")
        await click(page.get_by_role("dialog"), "Rewind")
        for reload in (False, True):
            if reload:
                await page.reload()
            await expect(bubbles(page)).to_have_text(
                ["note: Likes tea", "You said note: Likes tea"]
            )
            await expect(block(page, "student").locator(".text")).to_have_text("New here.")
            await expect(page.get_by_text("taken back")).to_have_count(3)
            await expect(page.locator(".badge")).to_have_text("1")
        assert TOKEN not in page.url


async def test_reply_streams_and_can_be_regenerated_and_undone(page):
    gate, endings = Gate(), iter(["one", "two"])

    async def slow(memory, turn):
        await turn.say("Take")
        await gate.wait()
        await turn.say(next(endings))
        return memory

    async with serving(blueprint(slow)) as api:
        await visit(page, api)
        await write(page, "hi")
        await expect(page.locator(".speaking .bubble")).to_have_text("Take")
        gate.open()
        await expect(bubbles(page)).to_have_text(["hi", "Take", "one"])
        await click(page, "Regenerate")
        await expect(bubbles(page)).to_have_text(["hi", "Take", "two"])
        await click(page, "Undo")
        await expect(page.get_by_text("No messages yet")).to_be_visible()


async def test_edit_survives_a_change_underneath_and_explains_the_conflict(page, api):
    await say(api, "swap: Advanced.")
    await visit(page, api)
    await click(page, "Edit student")
    await page.get_by_label("Text of student").fill("Mine.")
    ok(await api.put("/souls/sam/blocks/student", json={"value": "Theirs."}))
    await expect(page.locator(".proposal")).to_contain_text("has changed since")
    await expect(page.get_by_role("button", name="Approve")).to_be_disabled()
    await click(page, "Save")
    await expect(block(page, "student").locator("ins")).to_have_text("Theirs.")
    await click(page, "Save")
    await expect(block(page, "student").locator(".text")).to_have_text("Mine.")


async def test_markup_stays_text_in_every_view(page, api):
    ok(await api.post("/souls", json={"id": MARKUP}))
    await visit(page, api)
    for verb in ("jot", "note"):
        await chat(page, f"{verb}: {MARKUP}")
    await open_tab(page, "Search")
    await page.get_by_label("Search the past").fill("onerror (<b")
    await expect(page.locator(".hits mark").first).to_have_text("onerror")
    await open_tab(page, "Timeline")
    await page.locator(".revisions summary", has_text="jot").click()
    for view in (".switcher", ".mind", ".proposal", ".revision", ".hits"):
        await expect(page.locator(view)).to_contain_text(MARKUP)
    await expect(page.locator("#injected, img[src=x]")).to_have_count(0)


async def test_long_history_is_shown_a_page_at_a_time(page):
    async with serving(blueprint()) as api:
        for n in range(60):
            await say(api, f"n{n}")
        await visit(page, api)
        await expect(bubbles(page)).to_have_count(50)
        await click(page, "Show earlier messages")
        await expect(bubbles(page)).to_have_count(100)
        await say(api, "later")
        await expect(bubbles(page)).to_have_text((await transcript(api))[20:])
        await open_tab(page, "Timeline")
        await expect(page.locator(".revisions > li")).to_have_count(50)
        await page.get_by_label("Go to revision").fill("1")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("dialog")).to_contain_text("re: n0")
        await page.keyboard.press("Escape")
        await open_tab(page, "Activity")
        await expect(page.locator(".figure").first).to_contain_text("122")
        await expect(
            page.get_by_role("slider", name="Messages by day").locator("i").last
        ).to_be_visible()


async def test_soul_is_forked_exported_and_deleted(page, api):
    await say(api, "one")
    await say(api, "two")
    await visit(page, api)
    await page.get_by_role("button", name="Why?").first.click()
    await click(page, "Fork from here")
    await click(page, "Fork")
    await expect(bubbles(page)).to_have_text(["one", "You said one"])
    await click(page, "More")
    async with page.expect_download() as download:
        await click(page, "Export as JSON")
    assert json.loads((await (await download.value).path()).read_text())["id"] == "sam-1"
    await click(page, "More")
    await click(page, "Delete this soul")
    await click(page, "Delete")
    await expect(bubbles(page)).to_have_count(4)
    assert [soul["id"] for soul in await items(api, "/souls")] == ["sam"]
    await click(page, "Run now")
    await expect(block(page, "human")).to_contain_text("Tidied.")


async def test_api_reference_lists_every_route(page, api):
    await page.goto(str(api.base_url.join("/docs")))
    routes = sum(map(len, api.app.openapi()["paths"].values()))
    await expect(page.locator(".operations details")).to_have_count(routes)
    sending = page.locator("details", has_text="Send Message")
    await expect(sending).to_contain_text('--json \'{"content":"Hello!"}\'')
