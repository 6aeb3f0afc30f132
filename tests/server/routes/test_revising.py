"""Interrupting, hearing, editing and choosing over HTTP, mostly with a soul's own token."""

import asyncio
from contextlib import asynccontextmanager

import anyio
import pytest

from soulmem.cluster import open_worker
from soulmem.steps import external_dialog, internal_monologue
from soulmem.testing import FakeModel, Raw
from tests.server.serving import (
    THOUGHT,
    TOKEN,
    client_of,
    frames,
    items,
    ok,
    refusal,
    say,
    serving,
    transcript,
)
from tests.support.souls import blueprint

SAM = "/souls/sam"


@asynccontextmanager
async def both(made, **options):
    """The developer's client and Sam's."""
    async with serving(made, token=TOKEN, **options) as api:
        ok(await api.post("/souls", json={"id": "sam"}))
        async with client_of(api.base_url, ok(await api.post(f"{SAM}/token"))["token"]) as user:
            yield api, user


def counting():
    """A blueprint that numbers its replies, and notes each one."""
    numbers = iter(range(1, 100))

    async def count(memory, turn):
        await turn.say(text := f"Reply {next(numbers)}")
        turn.emit("nod")
        return memory.with_blocks(memory.blocks.set("human", text))

    return blueprint(count)


async def post(client, route, **body):
    return await client.post(f"{SAM}/{route}", json=body)


async def test_interrupted_reply_is_kept_and_marked_everywhere():
    class Stalling(FakeModel):
        async def stream(self, request):
            yield "Once upon"
            await anyio.sleep_forever()

    async def tell(memory, turn):
        return (await turn.say(external_dialog.stream(memory)))[0]

    async with both(blueprint(tell), model=Stalling()) as (api, user):
        assert ok(await post(user, "interrupt")) == {"interrupted": False}
        body = {"content": "A story", "stream": True}
        async with user.stream("POST", f"{SAM}/messages", json=body) as response:
            events = frames(response)
            assert (await anext(events))["data"] == {"text": "Once upon"}
            assert ok(await post(user, "interrupt")) == {"interrupted": True}
            done = (await anext(events))["data"]
        assert (done["text"], done["interrupted"]) == ("Once upon", True)
        marks = [(m["incomplete"], m["interrupted"]) for m in await items(user, f"{SAM}/messages")]
        assert marks == [(True, True), (False, True)]
        assert (await items(api, f"{SAM}/history"))[0]["interrupted"]
        async with user.stream("GET", f"{SAM}/feed?after=0") as response:
            async for frame in frames(response):
                if frame["data"].get("text") == "Once upon":
                    break
        assert frame["data"]["data"] == {"incomplete": True}


async def test_reply_at_the_token_limit_is_marked():
    async def tell(memory, turn):
        return (await turn.say(external_dialog.stream(memory)))[0]

    model = FakeModel([Raw("Once upon", incomplete=True), "The end."])
    async with serving(blueprint(tell), model=model) as api:
        await say(api, "A story")
        await say(api, "Go on")
        assert [m["text"] for m in await items(api, f"{SAM}/messages") if m["truncated"]] == [
            "Once upon"
        ]


async def test_heard_message_creates_the_soul_and_gets_no_reply():
    async with serving(blueprint()) as api:
        cake = {"content": "I brought cake.", "name": "Mira", "id": "m1"}
        assert ok(await post(api, "hear", **cake)) == ok(await post(api, "hear", **cake))
        (message,) = await items(api, f"{SAM}/messages")
        assert (message["name"], message["heard"], message["message_id"]) == ("Mira", True, None)
        assert refusal(await post(api, "hear", content="Pie", id="m1")) == (409, "conflict")
        assert refusal(await post(api, "hear")) == (400, "invalid_request")


async def test_listed_message_can_be_edited_again_and_again(location):
    async with both(blueprint(), store=location) as (_, user):
        await say(user, "I live in Olso")
        await say(user, "Nice here")
        id = (await items(user, f"{SAM}/messages"))[-1]["message_id"]
        for city in ("Oslo", "Bergen"):
            assert ok(await post(user, "edit", id=id, content=city))["text"] == f"re: {city}"
            listed = [(m["text"], m["message_id"]) for m in await items(user, f"{SAM}/messages")]
            assert listed == [(f"re: {city}", None), (city, id)]
        missing = await post(user, "edit", id="other", content="x")
        assert refusal(missing) == (400, "invalid_request")
        assert "no message with the id 'other'" in missing.text
        assert refusal(await post(user, "edit", id=id, content="")) == (400, "invalid_request")
        assert refusal(await post(user, "edit", id="", content="x")) == (400, "invalid_request")


async def test_each_message_of_a_merged_turn_has_its_own_id():
    made = blueprint(on_new_input="merge")

    @made.integrator
    def drop_spam(memory, turn):
        is_spam = turn.perception.text == "spam"
        return None if is_spam else memory.with_memory(turn.perception.to_memory())

    async with serving(made) as api:
        ok(await api.post("/souls", json={"id": "sam"}))
        async with api.app.state.host.soul("sam") as soul:
            sent = {"a": "ha", "b": "spam", "c": "ha", "d": "ho"}
            replies = await asyncio.gather(*(soul.send(text, id=id) for id, text in sent.items()))
        assert {reply.revision for reply in replies} == {1}
        listed = await items(api, f"{SAM}/messages")
        assert [m["message_id"] for m in listed[::-1] if m["role"] == "user"] == ["a", "c", "d"]


async def test_chosen_reply_comes_back_with_its_notes():
    async with both(counting()) as (_, user):
        assert await items(user, f"{SAM}/alternatives") == []
        await say(user, "hi")
        ok(await post(user, "regenerate"))
        first, second = await items(user, f"{SAM}/alternatives")
        assert (first["text"], first["live"], second["live"]) == ("Reply 1", False, True)
        assert first["actions"] == [{"name": "nod", "data": {}}]
        ok(await post(user, "choose", revision=first["revision"]))
        assert await transcript(user) == ["hi", "Reply 1", ""]
        assert ok(await user.get(f"{SAM}/blocks/human"))["value"] == "Reply 1"
        assert refusal(await post(user, "choose", revision=0)) == (400, "invalid_request")


@pytest.mark.parametrize("route", ["undo", "regenerate", "choose"])
async def test_double_click_acts_once(route):
    async with both(counting()) as (_, user):
        await say(user, "one")
        first = (await say(user, "two"))["revision"]
        body = {"if_revision": ok(await post(user, "regenerate"))["revision"]}
        body |= {"revision": first} if route == "choose" else {}
        clicks = await asyncio.gather(post(user, route, **body), post(user, route, **body))
        done, refused = sorted(clicks, key=lambda response: response.status_code)
        assert refusal(refused) == (409, "conflict")
        assert ok(await user.get(SAM))["revision"] == ok(done)["revision"]


async def test_reused_id_is_reported():
    async with serving(blueprint()) as api:
        assert not (await say(api, "one", id="m"))["id_reused"]
        again = await say(api, "two", id="m")
        assert (again["text"], again["id_reused"]) == ("re: one", True)


async def test_end_user_learns_which_message_failed_but_not_why():
    async def fail(memory, turn):
        await internal_monologue(memory, "Think")
        raise KeyError("private cause")

    made = blueprint(fail)
    made.job(name="tidy")(fail)
    async with both(made, model=FakeModel([THOUGHT] * 2)) as (api, user):
        assert refusal(await post(user, "messages", content="hi", id="m")) == (500, "turn_failed")
        async with api.app.state.host.soul("sam") as soul:
            await made.run_job("tidy", store=soul.store, model=FakeModel([THOUGHT]))
        job, message = await items(api, f"{SAM}/failures")
        assert (job["kind"], message["error"]) == ("job", "KeyError: 'private cause'")
        assert message["steps"][0]["reply"] == THOUGHT
        assert await items(user, f"{SAM}/failures") == [message | {"error": None, "steps": []}]
        assert (message["heard"], message["perception_id"]) == ("hi", "m")


async def test_end_user_is_not_told_why_an_integrator_failed():
    made = blueprint()
    made.integrator(lambda memory, turn: memory.blocks["private cause"])
    async with both(made) as (_, user):
        response = await post(user, "hear", content="hi")
        assert response.json()["error"]["message"] == "Ada could not reply."


async def test_zone_is_set_at_creation_by_a_message_and_later():
    async def tell_zone(memory, turn):
        await turn.say(str(turn.zone))
        return memory

    async with both(blueprint(tell_zone, zone="UTC")) as (api, user):
        ok(await api.post("/souls", json={"id": "kim", "zone": "Asia/Tokyo"}))
        assert (await say(api, "hi", "kim"))["text"] == "Asia/Tokyo"
        assert (await say(api, "hi", "lee", zone="Asia/Seoul"))["text"] == "Asia/Seoul"
        ok(await user.put(f"{SAM}/zone", json={"zone": "Europe/Oslo"}))
        assert ok(await user.get(f"{SAM}/zone")) == {"zone": "Europe/Oslo"}
        assert ok(await user.put(f"{SAM}/zone", json={"zone": None})) == {"zone": "UTC"}


async def test_unknown_zone_creates_no_soul():
    async with serving(blueprint()) as api:
        for path, body in [("/souls", {"id": "sam"}), (f"{SAM}/messages", {"content": "hi"})]:
            response = await api.post(path, json=body | {"zone": "Oslo"})
            assert refusal(response) == (400, "invalid_request")
        assert await items(api, "/souls") == []


async def test_interruption_and_refusals_come_through_from_a_worker(postgres_url):
    async def stall(memory, turn):
        await turn.say("Let me see")
        await anyio.sleep_forever()

    made = blueprint(stall)
    async with (
        open_worker(made, store=postgres_url),
        both(made, store=postgres_url, workers=True) as (_, user),
    ):
        assert "no turn to take back" in (await post(user, "regenerate")).text
        body = {"content": "hi", "stream": True}
        async with user.stream("POST", f"{SAM}/messages", json=body) as response:
            events = frames(response)
            await anext(events)
            assert ok(await post(user, "interrupt")) == {"interrupted": True}
            assert (await anext(events))["data"]["interrupted"]
        assert refusal(await post(user, "regenerate", if_revision=0)) == (409, "conflict")
        assert await transcript(user) == ["hi", "Let me see"]
