"""Talking on the page, with a slow model and a failing one."""

import pytest
from playwright.async_api import expect

from soulmem import ProviderError, ToolCall
from soulmem.soul import Blueprint
from soulmem.testing import FakeModel, Raw
from soulmem.tools import Tool
from tests.server.serving import TOKEN, items, ok, say, serving, transcript
from tests.server.static.browsing import (
    PHONE,
    SlowModel,
    box,
    bubbles,
    button,
    click,
    fits_the_screen,
    open_tab,
    press,
    visit,
    visit_as_end_user,
    write,
)
from tests.support.browser import SHARED_LOOP
from tests.support.shop import REFUND, clerk
from tests.support.souls import Gate

pytestmark = SHARED_LOOP

DOWN = ProviderError("The provider is down.")
HOSTILE = (
    "<script>alert(1)</script><img src=x onerror=alert(1)> [a](javascript:alert(1)) "
    "![b](https://example.com/b.png)\n\n```<b id=injected>\n</pre><b id=injected>\n```"
)


def standard(model, **options):
    return serving(Blueprint("Ada"), model=model, **options)


async def test_markdown_is_rendered_while_it_streams_and_fits_a_phone(page):
    table = "\n\n| " + " | ".join(["heading"] * 9) + "\n" + "|-" * 9
    model = SlowModel(f"**Steps**\n\n3. Boil\n4. Pour\n\n```py\n{'x' * 200}|\n```{table}")
    await page.set_viewport_size(PHONE)
    async with standard(model) as api:
        await visit(page, api)
        await write(page, "**Tea?**")
        await expect(page.locator(".speaking ol[start='3'] li")).to_have_text(["Boil", "Pour"])
        await expect(page.locator(".speaking pre")).to_have_text("x" * 200)
        model.gate.open()
        await expect(bubbles(page).locator("th")).to_have_count(9)
        await expect(bubbles(page).locator("strong")).to_have_text(["Steps"])
        assert await fits_the_screen(page)


async def test_hostile_markdown_and_names_stay_text(page):
    name, model = "<b id=injected>Ada</b>", SlowModel(f"{HOSTILE}|", "Fine.")
    async with serving(Blueprint(name), model=model) as api:
        await visit(page, api)
        await write(page, HOSTILE)
        for reply in (page.locator(".speaking .bubble"), bubbles(page).last):
            await expect(reply).to_contain_text("<img src=x onerror=alert(1)> [a](javascript:")
            await expect(reply.locator("a")).to_have_attribute("href", "https://example.com/b.png")
            await expect(page.locator("#injected, .bubble :is(img, script)")).to_have_count(0)
            model.gate.open()
        await say(api, "hi", soul="default", name=name)
        await expect(page.locator("h1, .speaker")).to_have_text([name, name])
        await page.get_by_role("button", name="Why?").first.click()
        await page.locator(".step > summary").click()
        await page.locator(".prompt > summary").click()
        await expect(page.locator(".prompt ol")).to_contain_text("<script>")
        await expect(page.locator("#injected")).to_have_count(0)


@pytest.mark.parametrize("said", ["Once upon", ""])
async def test_stop_ends_a_reply_that_hangs_and_keeps_what_was_said(page, said):
    model = SlowModel(f"{said}| a time", "Next.")
    await page.set_viewport_size(PHONE)
    async with standard(model) as api:
        await visit(page, api)
        await write(page, "A story")
        await model.gate.reached.wait()
        await expect(page.locator(".speaking .bubble")).to_have_text(said)
        await (click(page, "Stop") if said else page.keyboard.press("Escape"))
        await expect(page.locator(".message .tag")).to_have_text(["stopped"])
        await write(page, "Go on")
        await expect(bubbles(page)).to_have_text(
            ["A story", *filter(None, [said]), "Go on", "Next."]
        )


async def test_waiting_message_and_draft_survive_a_reload_and_another_soul(page):
    model = SlowModel("|At last.")
    async with standard(model) as api:
        for id in ("a", "b"):
            ok(await api.post("/souls", json={"id": id}))
        await visit(page, api)
        await write(page, "Are you there?")
        await model.gate.reached.wait()
        await box(page).fill("Half a thou")
        await page.reload()
        await expect(page.locator(".unsettled .user")).to_have_text("Are you there?")
        await page.evaluate("location.hash = 'soul=b'")
        await expect(page.get_by_text("No messages yet")).to_be_visible()
        await expect(box(page)).to_have_value("")
        await page.go_back()
        await expect(button(page, "Stop")).to_be_visible()
        await expect(box(page)).to_have_value("Half a thou")
        model.gate.open()
        await expect(page.locator(".bubble")).to_have_text(["Are you there?", "At last."])
        assert len(model.requests) == 1


async def test_messages_sent_while_it_speaks_are_shown_once_when_they_are_merged(page):
    model = SlowModel("|One.", "Both.")
    async with serving(Blueprint("Ada", on_new_input="merge"), model=model) as api:
        await visit(page, api)
        await write(page, "a")
        await model.gate.reached.wait()
        for text in "bc":
            async with page.expect_request("**/messages"):
                await write(page, text)
        await expect(page.locator(".unsettled .user")).to_have_text(["a", "b", "c"])
        await page.wait_for_timeout(300)  # The server tells nobody that it has stored a message.
        model.gate.open()
        await expect(button(page, "Stop")).to_be_hidden()
        await expect(page.locator(".bubble")).to_have_text(["a", "One.", "b", "c", "Both."])


async def test_failed_send_is_offered_again_and_leaves_the_turn_before_alone(page):
    await page.set_viewport_size(PHONE)
    async with standard(FakeModel(["First.", DOWN, "Second."])) as api:
        await say(api, "one")
        await visit(page, api)
        await write(page, "two")
        for reload in (False, True):
            if reload:
                await page.reload()
            await expect(bubbles(page)).to_have_count(2)
            words = "Ada could not reply. The model did not answer."
            await expect(page.get_by_role("alert")).to_have_text(words)
            await expect(box(page)).to_have_value("two")
            await expect(button(page, "Regenerate")).to_be_disabled()
        await click(page.locator(".problem"), "Why?")
        await expect(page.get_by_role("dialog")).to_contain_text("The provider is down.")
        await expect(page.locator("dialog .step > summary")).to_contain_text("failed")
        await page.keyboard.press("Escape")
        await press(page, button(page, "Send again"), "Shift+Tab")
        await expect(bubbles(page)).to_have_text(["one", "First.", "two", "Second."])
        await expect(page.get_by_role("alert")).to_have_count(0)
        await expect(box(page)).to_have_value("")
        await open_tab(page, "Timeline")
        await expect(page.locator(".revisions > li").nth(1)).to_contain_text("failed")


async def test_reply_that_fails_midway_is_marked_and_its_message_is_not_doubled(page):
    model = SlowModel("Half|", "Whole.", error=DOWN)
    async with standard(model, token=TOKEN) as api:
        ok(await api.post("/souls", json={"id": "sam"}))
        await visit_as_end_user(page, api)
        await write(page, "hi")
        await expect(page.locator(".speaking .bubble")).to_have_text("Half")
        model.gate.open()
        await expect(page.locator(".message .tag")).to_have_text("cut short")
        await click(page, "Send again")
        await expect(bubbles(page)).to_have_text(["hi", "Half", "Whole."])
        await expect(box(page)).to_have_value("")


async def test_error_goes_when_the_conversation_goes_on_elsewhere(page):
    async with standard(FakeModel([DOWN, "Back."])) as api:
        await visit(page, api)
        await write(page, "one")
        await expect(page.get_by_role("alert")).to_be_visible()
        await say(api, "two", soul="default")
        await expect(page.get_by_role("alert")).to_have_count(0)
        await expect(box(page)).to_have_value("one")


async def test_message_written_offline_is_sent_when_the_connection_is_back(page, api):
    await say(api, "one")
    await visit(page, api)
    await page.route("**/sam/messages", lambda route: route.abort())
    await write(page, "two")
    await expect(page.get_by_text("Waiting for the connection")).to_be_visible()
    await page.unroute_all()
    await expect(bubbles(page)).to_have_text(["one", "You said one", "two", "You said two"])


async def test_double_click_on_undo_takes_back_one_turn(page, api):
    await say(api, "one")
    await say(api, "two")
    await visit(page, api)
    await expect(bubbles(page)).to_have_count(4)
    await click(page, "Undo")
    await expect(bubbles(page)).to_have_count(2)
    await expect(page.locator("[aria-busy]")).to_have_count(0)
    await page.mouse.down(click_count=2)  # The second click comes after the first has finished.
    await page.mouse.up(click_count=2)
    await write(page, "three")
    await expect(bubbles(page).last).to_have_text("You said three")
    assert (await transcript(api))[::2] == ["one", "three"]


async def test_regenerate_that_is_stopped_fails_or_is_cut_leaves_the_good_reply(page):
    model = SlowModel("Good.", "Wor|se", DOWN, Raw("Cut in the", incomplete=True))
    async with standard(model) as api:
        await say(api, "hi")
        await visit(page, api)
        await click(page, "Regenerate")
        await expect(page.locator(".bubble")).to_have_text(["hi", "Wor"])
        await click(page, "Stop")
        await expect(page.locator(".bubble")).to_have_text(["hi", "Good."])
        for cause in ("The model did not answer.", "cut the new reply short."):
            await click(page, "Regenerate")
            await expect(page.get_by_role("alert")).to_contain_text(f"{cause} The earlier reply")
            await expect(page.locator(".bubble")).to_have_text(["hi", "Good."])
        await click(page, "Next reply")
        await expect(page.locator(".message .tag")).to_have_text("cut short by the token limit")


async def test_keyboard_alone_steps_through_alternatives_and_edits(page):
    await page.set_viewport_size(PHONE)
    async with standard(FakeModel(["A", "B", "C", DOWN, "D"])) as api:
        await say(api, "I live in Bergen")
        await say(api, "Guess")
        await visit(page, api)
        await press(page, button(page, "Regenerate"))
        await expect(page.locator(".alternatives")).to_have_text("2 / 2")
        await press(page, button(page, "Previous reply"))
        await expect(bubbles(page).last).to_have_text("B")
        await expect(button(page, "Previous reply")).to_be_focused()
        await press(page, button(page, "Edit this message").first, "Shift+Tab")
        await page.keyboard.type(" no more")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("alert")).to_contain_text("The conversation is as it was.")
        await expect(page.get_by_label("Your message")).to_have_value("I live in Bergen no more")
        assert await fits_the_screen(page)
        await press(page, button(page, "Save and send"), "Shift+Tab")
        await expect(bubbles(page)).to_have_text(["I live in Bergen no more", "D"])


async def test_tool_is_seen_at_work_and_why_pairs_it_with_its_result(page):
    gate = Gate()

    async def weather(city: str) -> str:
        """Look up the weather."""
        await gate.wait()
        return f"Rain in {city}"

    calls = [ToolCall("weather", {"city": city}) for city in ("Oslo", "Rome")]
    ada = Blueprint("Ada", tools=[Tool(weather)], instructions="Speak as a librarian.")
    async with serving(ada, model=FakeModel([calls, "Take a coat."])) as api:
        await visit(page, api)
        await write(page, "Weather?")
        await expect(page.get_by_role("status", name="Running").first).to_be_visible()
        gate.open()
        await click(page, "Why?")
        await expect(page.locator(".message .tool pre").last).to_have_text("Rain in Rome")
        step = page.locator(".step").first
        await expect(step.locator("summary").first).to_contain_text("FakeModel")
        await expect(step.locator("summary").first).to_contain_text("0% cached")
        await step.locator("summary").first.click()
        paired = [f'weather({{ "city": "{city}" }})Rain in {city}' for city in ("Oslo", "Rome")]
        await expect(step.locator(".called")).to_have_text(paired)
        await step.locator(".prompt > summary").click()
        await expect(step.locator(".prompt li").first).to_contain_text("Speak as a librarian.")


async def test_call_that_waits_is_approved_once_or_rejected_with_a_reason(page):
    refunds = []
    model = FakeModel([REFUND, "Asked.", "Paid.", REFUND, "Asked.", "Sorry."])
    await page.set_viewport_size(PHONE)
    async with serving(clerk(deps=lambda _: refunds), model=model) as api:
        await visit(page, api)
        await write(page, "Refund 17")
        await expect(page.get_by_role("article", name="Call of refund")).to_contain_text("order17")
        await button(page, "Approve").dblclick()
        await expect(bubbles(page).last).to_have_text("Paid.")
        await write(page, "Again")
        await press(page, button(page, "Reject"), "Shift+Tab")
        await page.keyboard.type("Paid already")
        await page.keyboard.press("Enter")
        await expect(bubbles(page).last).to_have_text("Sorry.")
        assert (len(refunds), await items(api, "/souls/default/calls")) == (1, [])
        assert any("Paid already" in message.text for message in model.requests[-1].messages)


@pytest.mark.parametrize(("allowed", "cards"), [([], 0), (["refund"], 1)])
async def test_end_user_sees_a_call_only_if_they_may_decide_it(page, allowed, cards):
    options = {"model": FakeModel([REFUND, "Asked."]), "token": TOKEN, "user_approves": allowed}
    async with serving(clerk(), **options) as api:
        ok(await api.post("/souls", json={"id": "sam"}))
        await visit_as_end_user(page, api)
        await write(page, "Refund 17")
        await expect(button(page, "Undo")).to_be_enabled()
        await expect(page.locator(".call, .tool")).to_have_count(cards)
