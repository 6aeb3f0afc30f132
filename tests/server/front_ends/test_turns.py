"""Chats that meet a running turn, another server, or workers."""

import asyncio

import pytest

from soulmem.cluster import open_worker
from soulmem.server.front_ends import turns
from soulmem.soul import Blueprint
from tests.server.front_ends.chatting import front_end, in_chat, numbering
from tests.server.serving import refusal, say, transcript
from tests.support.souls import Gate, blueprint, echo, until


def pausing(gate):
    async def talk(memory, turn):
        if turn.perception.text == "Slow.":
            await gate.wait()
        return await echo(memory, turn)

    return blueprint(talk)


@pytest.fixture
def seen(monkeypatch):
    """The pending perceptions that requests have looked at."""
    found, redoes = [], turns._redoes
    monkeypatch.setattr(turns, "_redoes", lambda chat, p: found.append(p) or redoes(chat, p))
    return found


@pytest.mark.slow
@pytest.mark.parametrize(("text", "headers"), [("Slow.", {}), ("Edited.", in_chat("c1"))])
async def test_running_turn_is_redone_from_another_server(location, seen, text, headers):
    ada = pausing(gate := Gate())
    async with front_end(ada, store=location) as one, front_end(ada, store=location) as other:
        chat = await one.talk("Hello.", headers=headers)
        stopped = asyncio.create_task(one.send(*chat, "Slow.", headers=headers))
        await gate.reached.wait()
        stopped.cancel()
        again = asyncio.create_task(other.send(*chat, text, headers=headers))
        await until(lambda: seen)
        gate.open()
        assert await again == f"re: {text}"
        assert await one.heard() == ["Hello.", text]


@pytest.mark.parametrize("earlier", [2, 4], ids=["edit", "second message"])
async def test_nothing_is_taken_back_while_another_message_runs(seen, earlier):
    async with front_end(pausing(gate := Gate())) as front:
        chat = await front.talk("Hello.", "A joke?")
        slow = asyncio.create_task(front.send(*chat, "Slow."))
        await gate.reached.wait()
        other = asyncio.create_task(front.send(*chat[:earlier], "A poem?"))
        await until(lambda: seen)
        gate.open()
        await asyncio.gather(slow, other)
        assert await front.heard() == ["Hello.", "A joke?", "Slow.", "A poem?"]


@pytest.mark.parametrize("text", ["A joke?", "A poem?"])
async def test_message_that_arrives_just_after_the_match_is_kept(front, monkeypatch, text):
    chat, going_back = await front.talk("Hello.", "A joke?"), turns._going_back

    async def overtaken(*arguments):
        operation = await going_back(*arguments)
        await say(front.api, "Meanwhile.", "default")
        return operation

    monkeypatch.setattr(turns, "_going_back", overtaken)
    assert refusal(await front.post(*chat[:2], text)) == (409, "conflict")
    assert await front.heard() == ["Hello.", "A joke?", "Meanwhile."]


async def test_chat_is_regenerated_edited_and_titled_on_workers(postgres_url):
    ada, model = Blueprint("Ada"), numbering()
    async with (
        open_worker(ada, store=postgres_url, model=model),
        front_end(ada, model, store=postgres_url, workers=True) as front,
    ):
        first = await front.talk("Hello.", "A joke?")
        assert await front.send("A title?", headers={"X-OpenWebUI-Task": "title_generation"})
        assert await front.send(*first[:3], stream=True) != first[3]
        await front.send(*first, "Ha.")
        chat = await front.talk("Ha ha.", "Bye.", after=first, stream=True)
        assert await transcript(front.api, "default") == chat
