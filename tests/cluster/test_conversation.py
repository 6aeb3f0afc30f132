"""Interrupting, merging, editing and starved subprocesses, where a worker runs the turns."""

import asyncio

import anyio
import pytest

from soulmem import ConflictError
from soulmem.cluster import open_worker
from soulmem.soul import TurnTimeoutError
from soulmem.soul.runtime.work import STARVED_AFTER
from tests.support.souls import Gate, blueprint, echo, texts, until


async def test_interrupted_turn_keeps_what_the_client_read(postgres_url):
    gate = Gate()

    async def talk(memory, turn):
        if turn.perception.text == "short":
            return await echo(memory, turn)
        for text in ("one", "two", "three"):
            await turn.say(text)
        return await gate.wait()

    ada = blueprint(talk, on_new_input="interrupt")
    async with (
        open_worker(ada, store=postgres_url),
        ada.open(store=postgres_url, workers=True) as soul,
    ):
        for stop in (soul.interrupt, lambda: soul.send("short")):
            async with soul.stream("long") as stream:
                assert await anext(stream) == "one"
                assert await stop()
                reply = await stream.result()
            assert (reply.text, reply.interrupted, stream.text) == ("one", True, "one")
        assert texts(soul) == ["long", "one", "long", "one", "short", "re: short"]

        with pytest.raises(TurnTimeoutError):
            await soul.send("long", timeout=1)
        assert [failure.heard for failure in await soul.failures()] == ["long"]


async def test_messages_are_merged_heard_edited_and_chosen(postgres_url):
    gate = Gate()

    async def talk(memory, turn):
        if turn.perception.text == "first":
            await gate.wait()
            await until(lambda: len(turn.pending) == 2)
        return await echo(memory, turn)

    ada = blueprint(talk, on_new_input="merge")
    async with (
        open_worker(ada, store=postgres_url),
        ada.open(store=postgres_url, workers=True) as soul,
    ):
        first = asyncio.create_task(soul.send("first"))
        await gate.reached.wait()
        gate.open()
        _, a, b = await asyncio.gather(first, soul.send("a"), soul.send("b", id="b"))
        assert a == b and (await soul.send("other", id="b")).id_reused
        edited = await soul.edit("b", "B")
        await soul.hear("rain")
        await soul.regenerate()
        with pytest.raises(ConflictError, match="not where it was"):
            await soul.choose(edited.revision, if_revision=edited.revision)
        await soul.choose(edited.revision)
        assert texts(soul) == ["first", "re: first", "a", "B", "re: B", "rain"]


async def test_starved_subprocess_runs_beside_the_turns(postgres_url):
    gate, ada = Gate(), blueprint()

    @ada.subprocess
    async def reflect(memory, turn):
        if len(memory) < 2 * (STARVED_AFTER + 1):
            await anyio.sleep_forever()
        await gate.wait()
        turn.data.setdefault("seen", len(memory))
        return memory

    async with (
        open_worker(ada, store=postgres_url),
        ada.open(store=postgres_url, workers=True) as soul,
    ):
        for n in range(STARVED_AFTER + 1):
            await soul.send(str(n))
        await gate.reached.wait()
        await soul.send("beside")
        gate.open()
        await soul.idle()
        assert soul.mind.data == {"seen": 2 * (STARVED_AFTER + 1)}
        assert texts(soul)[-1] == "re: beside"
