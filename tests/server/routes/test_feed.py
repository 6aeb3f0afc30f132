from contextlib import asynccontextmanager

from tests.server.serving import frames, items, ok, say, serving
from tests.support.souls import blueprint


@asynccontextmanager
async def feed(api, **options):
    async with api.stream("GET", "/souls/sam/feed", **options) as response:
        yield frames(response)


async def events_until(frames, text):
    seen = []
    async for frame in frames:
        seen += [] if "event" in frame else [frame["data"]]
        if frame["data"].get("text") == text:
            return seen
    raise AssertionError(f"The feed ended before {text!r}.")


async def test_feed_resumes_with_no_gap_and_no_repeat(location):
    async with serving(store=location) as api:
        await say(api, "before")
        async with feed(api) as live:
            start = int((await anext(live))["id"])
            await say(api, "one")
            first = await events_until(live, "one")
        await say(api, "two")
        headers = {"Last-Event-ID": str(first[-1]["id"])}
        async with feed(api, headers=headers, params={"after": 0}) as live:
            await say(api, "three")
            rest = await events_until(live, "You said three")
        logged = (await items(api, "/souls/sam/events"))[::-1]
        assert first + rest == [event for event in logged if event["id"] > start]
        assert first[0]["text"] == "one"


async def test_revision_that_logs_nothing_is_announced(monkeypatch):
    monkeypatch.setattr("soulmem.server.routes.feed._POLL_SECONDS", 0.02)
    async with serving(blueprint()) as api:
        await say(api, "hi")
        async with feed(api) as live:
            assert (await anext(live))["data"]["revision"] == 1
            ok(await api.put("/souls/sam/blocks/persona", json={"value": "I am Ada."}))
            frame = await anext(live)
            assert (frame["event"], frame["data"]["revision"]) == ("soul", 2)


async def test_feed_ends_with_its_soul_and_shows_nothing_of_a_new_one(api):
    await say(api, "hi")
    async with feed(api) as live:
        await anext(live)
        await api.delete("/souls/sam")
        for _ in range(3):
            await say(api, "someone else")
        assert [frame.get("event") async for frame in live] == ["deleted"]
