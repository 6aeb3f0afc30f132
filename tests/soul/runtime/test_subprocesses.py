"""A subprocess that new input keeps putting off gets to finish."""

import asyncio

import anyio
import pytest

from soulmem.soul.runtime import work
from soulmem.soul.runtime.work import REPLY_WAITS_AFTER, STARVED_AFTER
from soulmem.store import open_store
from tests.support.souls import Gate, blueprint, echo, note_and_echo, texts, until, value


def reflecting(wait, process=None):
    """A blueprint whose subprocess awaits `wait()`, then notes how many records it had seen."""
    ada = blueprint(process)

    @ada.subprocess
    async def reflect(memory, turn):
        await wait()
        turn.data["seen"] = len(memory)
        return memory.with_blocks(memory.blocks.append("human", "reflected"))

    return ada


async def starve(soul, send=None):
    await soul.send("first")
    for n in range(STARVED_AFTER):
        await (send or soul.send)(str(n))


@pytest.mark.parametrize("how", ["send", "hear"])
async def test_starved_subprocess_runs_beside_new_input_and_no_reply_waits(location, how):
    gate, started = Gate(), []

    async def wait():
        started.append(soul.mind.put_off.get("reflect", 0))
        await (gate.wait() if len(soul.memory) <= seen else anyio.sleep_forever())

    seen = 2 + STARVED_AFTER * (2 if how == "send" else 1)
    async with reflecting(wait, note_and_echo).open(store=location) as soul:
        await starve(soul, getattr(soul, how))
        await until(lambda: STARVED_AFTER in started)
        for text in ("a", "b"):
            await soul.send(text)
        gate.open()
        await until(lambda: soul.mind.data)
        assert (soul.mind.data, soul.mind.put_off) == ({"seen": seen}, {})
        assert value(soul, "human").endswith("a\nb\nreflected")
        assert texts(soul)[-4:] == ["a", "re: a", "b", "re: b"]


async def test_starved_subprocess_commits_after_the_turn_that_is_running():
    gate = Gate()

    async def process(memory, turn):
        if turn.perception.text == "slow":
            gate.open()
            await anyio.sleep(0.03)
            turn.data["turn"] = "done"
        return await echo(memory, turn)

    async def wait():
        if soul.mind.put_off.get("reflect") != STARVED_AFTER:
            await anyio.sleep_forever()
        await gate.wait()

    async with reflecting(wait, process).open() as soul:
        await starve(soul)
        await gate.reached.wait()
        await soul.send("slow")
        await until(lambda: "seen" in soul.mind.data)
        assert soul.mind.data["turn"] == "done"


async def test_reply_waits_as_a_last_resort_for_a_subprocess_that_always_clashes():
    sent = 0

    async def process(memory, turn):
        turn.data["seen"] = -sent
        return memory

    async def wait():
        await until(lambda: sent > REPLY_WAITS_AFTER + 1)

    async with reflecting(wait, process).open() as soul:
        while sent <= REPLY_WAITS_AFTER + 1:
            assert value(soul, "human") == ""
            reply = await soul.send(str(sent := sent + 1))
        newest = await soul.history(before=reply.revision + 1, limit=2)
        assert [revision.kind for revision in newest] == ["subprocess", "turn"]


async def test_stuck_subprocess_holds_one_reply_for_half_its_timeout_at_most():
    async with reflecting(anyio.sleep_forever).open() as soul:
        for n in range(REPLY_WAITS_AFTER + 3):
            await soul.send(str(n), timeout=0.4 if n == REPLY_WAITS_AFTER + 1 else 60)
        assert len(soul.memory) == 2 * (REPLY_WAITS_AFTER + 3)
        await soul.rewind(0)  # Nothing is due then, so closing does not wait.


async def test_reply_that_waits_for_a_subprocess_can_be_interrupted():
    async def talk(memory, turn):
        return await (
            anyio.sleep_forever() if turn.perception.text == "held" else echo(memory, turn)
        )

    async with reflecting(anyio.sleep_forever, talk).open() as soul:
        for n in range(REPLY_WAITS_AFTER + 1):
            await soul.send(str(n))
        sending = asyncio.create_task(soul.send("held"))
        await anyio.sleep(0.01)
        assert await soul.interrupt()
        assert (await sending).interrupted
        await soul.rewind(0)


async def test_closing_waits_only_for_a_subprocess_that_is_starved(location):
    async def wait():
        await (anyio.sleep(0.02) if request == STARVED_AFTER else anyio.sleep_forever())

    ada = reflecting(wait)
    async with open_store(location) as store:
        for request in range(STARVED_AFTER + 1):
            async with ada.open("sam", store=store) as soul:
                await soul.send("hi")
            assert bool((await store.mind("sam")).data) == (request == STARVED_AFTER)


async def test_closing_gives_up_on_a_stuck_subprocess(monkeypatch):
    monkeypatch.setattr(work, "_FIRST_WAIT_SECONDS", 0.01)
    async with reflecting(anyio.sleep_forever).open() as soul:
        await starve(soul)
    assert soul.mind.put_off == {"reflect": STARVED_AFTER}


async def test_starved_subprocess_does_not_bring_back_what_was_undone():
    gate, ada = Gate(), blueprint()

    @ada.subprocess
    async def quote(memory, turn):
        await gate.wait()
        return memory.with_blocks(memory.blocks.append("human", memory[-1].text))

    async with ada.open() as soul:
        await starve(soul)
        await anyio.sleep(0.01)
        await soul.undo()
        gate.open()
        await soul.idle()
        assert value(soul, "human") == f"re: {STARVED_AFTER - 2}"
