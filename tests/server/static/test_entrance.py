"""Getting to a soul: links, the welcome screen, the picker, and whether the server is there."""

from playwright.async_api import expect

from soulmem.soul import Blueprint
from tests.server.serving import items, ok, say, serving
from tests.server.static.browsing import (
    bubbles,
    chat,
    click,
    open_tab,
    visit,
    visit_as_end_user,
)
from tests.support.browser import SHARED_LOOP

pytestmark = SHARED_LOOP


async def test_bookmark_of_an_end_users_page_works_in_a_new_session(page, api):
    await say(api, "hi")
    await visit_as_end_user(page, api)
    await open_tab(page, "What it knows")
    await page.evaluate("sessionStorage.clear(); localStorage.clear()")
    await page.reload()
    await expect(bubbles(page)).to_have_count(2)


async def test_welcome_takes_another_id_if_default_is_another_blueprints(page, api):
    async with Blueprint("Bob").open("default", store=api.app.state.host.store):
        pass
    await visit(page, api)
    await chat(page, "hi")
    assert [soul["id"] for soul in await items(api, "/souls")] == ["default-2"]
    assert ok(await api.get("/souls/default-2/zone")) == {"zone": "Europe/Oslo"}


async def test_zone_is_that_of_whoever_speaks_first(page, api):
    ok(await api.post("/souls", json={"id": "sam", "zone": "Asia/Tokyo"}))
    await visit_as_end_user(page, api)
    await chat(page, "hi")
    assert ok(await api.get("/souls/sam/zone")) == {"zone": "Europe/Oslo"}
    ok(await api.put("/souls/sam/zone", json={"zone": "Asia/Tokyo"}))
    await chat(page, "again")
    assert ok(await api.get("/souls/sam/zone")) == {"zone": "Asia/Tokyo"}


async def test_picker_finds_any_part_of_an_id_and_creates_in_the_browsers_zone(page, api):
    for id in ("ann", "class-7/Émile", "zoe"):
        ok(await api.post("/souls", json={"id": id}))
    await visit(page, api)
    await page.get_by_title("Switch soul").press("Enter")
    await page.keyboard.type("émi")
    await expect(page.locator(".souls span")).to_have_text(["class-7/Émile"])
    await page.keyboard.press("Enter")
    await expect(page.locator(".switcher")).to_have_text("class-7/Émile")
    await page.get_by_title("Switch soul").press("Enter")
    await page.keyboard.type("kim")
    await click(page, "New soul")
    await click(page, "Create")
    await expect(page.locator(".switcher")).to_have_text("kim")
    assert ok(await api.get("/souls/kim/zone")) == {"zone": "Europe/Oslo"}


async def test_status_is_not_live_once_the_server_has_stopped(page):
    async with serving() as api:
        await say(api, "hi")
        await visit(page, api)
        await expect(page.locator(".status")).to_have_text("Live")
    await expect(page.locator(".status")).to_have_text("Reconnecting")


async def test_status_is_not_live_once_the_server_has_fallen_silent(page, api):
    await say(api, "hi")
    await page.clock.install()
    await visit(page, api)
    await expect(page.locator(".status")).to_have_text("Live")
    await page.route("**/feed*", lambda route: None)  # It is never answered.
    await page.clock.fast_forward(20_000)
    await expect(page.locator(".status")).to_have_text("Reconnecting")
