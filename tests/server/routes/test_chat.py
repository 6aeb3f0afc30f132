import asyncio
from urllib.parse import quote

import pytest

from soulmem import RateLimitError
from soulmem.testing import FakeModel
from tests.server.serving import eventually, frames, items, ok, refusal, say, serving, transcript
from tests.support.souls import Gate, blueprint, echo


async def streamed(api, path="/souls/sam/messages", **body):
    async with api.stream("POST", path, json={"stream": True, **body}) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        return [(frame["event"], frame["data"]) async for frame in frames(response)]


async def test_first_message_creates_the_soul(location):
    async with serving(store=location) as api:
        assert refusal(await api.get("/souls/sam/messages")) == (404, "soul_not_found")
        reply = await say(api, "hi")
        assert (reply["text"], reply["revision"]) == ("You said hi", 1)
        assert await transcript(api) == ["hi", "You said hi"]


async def test_reply_arrives_while_the_turn_is_still_running():
    gate = Gate()

    async def slow(memory, turn):
        await turn.say("One\u2028line\n\ndata: two")
        turn.emit("smile", {"wide": True})
        await gate.wait()
        return memory

    body = {"content": "hi", "stream": True}
    async with (
        serving(blueprint(slow)) as api,
        api.stream("POST", "/souls/sam/messages", json=body) as response,
    ):
        events = frames(response)
        assert await anext(events) == {
            "event": "text",
            "data": {"text": "One\u2028line\n\ndata: two"},
        }
        assert (await anext(events))["data"] == {"name": "smile", "data": {"wide": True}}
        gate.open()
        assert (await anext(events))["event"] == "done"
        assert (await items(api, "/souls/sam/messages"))[0]["action"]["name"] == "smile"


async def test_turn_that_runs_again_tells_the_client_to_start_over():
    gate = Gate()

    async def slow(memory, turn):
        await turn.say("Let me see.")
        await gate.wait()
        return memory

    async with serving(blueprint(slow)) as api:
        ok(await api.post("/souls/sam/hear", json={"content": "A secret"}))
        sending = asyncio.create_task(streamed(api, content="hi"))
        await gate.reached.wait()
        ok(await api.post("/souls/sam/forget", json={"text": "secret"}))
        gate.open()
        assert [kind for kind, _ in await sending] == ["text", "start_over", "text", "done"]


async def test_client_that_hangs_up_loses_nothing():
    gate = Gate()

    async def slow(memory, turn):
        await turn.say("First.")
        await gate.wait()
        await turn.say("Second.")
        return memory

    async with serving(blueprint(slow)) as api:
        body = {"content": "hi", "stream": True, "id": "m1"}
        async with api.stream("POST", "/souls/sam/messages", json=body) as response:
            await anext(frames(response))
        ok(await api.get("/health"))  # By now the server has seen the connection close.
        gate.open()
        await eventually(lambda: transcript(api))
        assert await transcript(api) == ["hi", "First.", "Second."]
        assert (await say(api, "hi", id="m1"))["messages"] == ["First.", "Second."]
        assert len(await transcript(api)) == 3


async def test_messages_sent_at_once_each_get_their_own_reply():
    async with serving(blueprint()) as api:
        replies = await asyncio.gather(*(say(api, str(n)) for n in range(12)))
        assert [reply["text"] for reply in replies] == [f"re: {n}" for n in range(12)]
        said = await transcript(api)
        assert [f"re: {text}" for text in said[::2]] == said[1::2]


@pytest.mark.parametrize("stream", [False, True])
async def test_failure_before_any_speech_sets_the_status(stream):
    async with serving(model=FakeModel([RateLimitError("slow down")])) as api:
        response = await api.post("/souls/sam/messages", json={"content": "hi", "stream": stream})
        assert refusal(response) == (429, "rate_limit_exceeded")
        assert "slow down" in response.text
        assert await transcript(api) == []


async def test_failure_after_speech_ends_the_stream_with_an_error():
    async def broken(memory, turn):
        await echo(memory, turn)
        raise KeyError("oops")

    async with serving(blueprint(broken)) as api:
        (_, spoken), (kind, data) = await streamed(api, content="hi")
        assert (spoken["text"], kind, data["error"]["code"]) == ("re: hi", "error", "turn_failed")
        assert (await items(api, "/souls/sam/messages"))[0]["incomplete"]


async def test_undo_and_regenerate(api):
    await say(api, "one")
    await say(api, "two")
    ok(await api.post("/souls/sam/undo"))
    assert ok(await api.post("/souls/sam/regenerate"))["text"] == "You said one"
    *pieces, _ = await streamed(api, "/souls/sam/regenerate")
    assert "".join(data["text"] for _, data in pieces) == "You said one"
    assert await transcript(api) == ["one", "You said one"]
    ok(await api.post("/souls/sam/undo"))
    for route in ("undo", "regenerate"):
        assert refusal(await api.post(f"/souls/sam/{route}")) == (400, "invalid_request")


async def test_messages_come_in_pages(api):
    for n in range(3):
        await say(api, str(n))
    first = ok(await api.get("/souls/sam/messages", params={"limit": 4}))
    rest = ok(await api.get("/souls/sam/messages", params={"limit": 4, "before": first["next"]}))
    assert [m["text"] for m in first["items"] + rest["items"]] == (await transcript(api))[::-1]
    assert rest["next"] is None


@pytest.mark.parametrize("id", ["a/b", "a%2Fb", "../x", "né 日本?#", "a/messages", "two\nlines"])
async def test_any_text_can_be_an_id(api, id):
    await say(api, "hi", soul=quote(id, safe=""))
    assert [soul["id"] for soul in await items(api, "/souls")] == [id]
    assert ok(await api.get(f"/souls/{quote(id, safe='')}/export"))["id"] == id


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b"{}",
        b"\xff\xfe\xfd",
        b'{"text": "hi"}',
        b'{"content": 5}',
        b'{"content": [{"type": "video"}]}',
        b'{"content": "hi", "id": "soulmem:x"}',
        b'{"content": "hi", "data": {"n": NaN}}',
        b'{"content": "hi", "\\ud800": 1}',
        b'{"content": "hi", "conversation": ""}',
        pytest.param(b'{"content": "hi", "data": ' + b"[" * 9999 + b"]" * 9999 + b"}", id="deep"),
    ],
)
async def test_bad_message_is_refused_and_creates_nothing(api, body):
    headers = {"Content-Type": "application/json"}
    response = await api.post("/souls/sam/messages", content=body, headers=headers)
    assert refusal(response) == (400, "invalid_request")
    assert await items(api, "/souls") == []


async def test_text_that_cannot_be_stored_is_mended(api):
    body, headers = b'{"content": "a\\u0000b\\ud800"}', {"Content-Type": "application/json"}
    reply = ok(await api.post("/souls/sam/messages", content=body, headers=headers))
    assert reply["text"] == "You said a\ufffdb\ufffd"
