"""Stopping a turn, from this soul object or another, and by new input."""

import asyncio
import threading

import anyio
import pytest

from soulmem import ToolCall, UsageError
from soulmem.soul import Blueprint, Turn
from soulmem.soul.run import interruption
from soulmem.steps import external_dialog
from soulmem.testing import FakeClock, FakeModel
from tests.support.souls import Gate, blueprint, echo, logged, texts, until


def stalling(gate, **options):
    """A blueprint that echoes, and then waits at the gate if the message says "stall"."""

    async def process(memory, turn):
        memory = await echo(memory, turn)
        if "stall" in turn.perception.text:
            await gate.wait()
        return memory

    return blueprint(process, **options)


async def test_reader_keeps_what_it_read_and_its_stream_ends(location):
    async def process(memory, turn):
        return (await turn.say(external_dialog.stream(memory)))[0]

    model = FakeModel(["Once upon a time there was a soul."])
    async with blueprint(process).open(store=location, model=model) as soul:
        assert not await soul.interrupt()
        async with soul.stream("A story?", id="m") as stream:
            read = await anext(stream) + await anext(stream)
            assert await soul.interrupt()
            assert [text async for text in stream] == []
            reply = await stream.result()
        assert (reply.text, reply.interrupted) == (read, True)
        assert [(r.text, r.incomplete) for r in soul.memory] == [("A story?", False), (read, True)]
        assert await soul.send("A story?", id="m") == reply
        revision = (await soul.history())[-1]
        assert (revision.interrupted, revision.error, await soul.failures()) == (True, None, [])


async def test_another_process_can_interrupt(location):
    gate = Gate()
    ada = stalling(gate)
    async with ada.open(store=location) as soul, ada.open(store=location) as other:
        sending = asyncio.create_task(soul.send("stall"))
        await gate.reached.wait()
        waiting = asyncio.create_task(soul.send("next"))
        assert await other.interrupt()
        assert texts(other)[:2] == ["stall", "re: stall"]
        assert [(await task).interrupted for task in (sending, waiting)] == [True, False]


async def test_standard_agent_keeps_finished_calls_and_not_what_it_recalled():
    gate = Gate()

    def remind(turn: Turn) -> str:
        """Set a reminder."""
        turn.data["reminded"] = True
        return "Set."

    async def slow() -> str:
        """Take a long time."""
        await gate.wait()

    note = ToolCall("archival_memory_insert", {"content": "Likes trams"})
    model = FakeModel(["Hm.", [note, ToolCall("remind", {}), ToolCall("slow", {})]])
    async with Blueprint("Ada", tools=[remind, slow]).open(model=model) as soul:
        await soul.events.append("memory.note", "Sam once rode the trams of Lisbon.")
        await soul.send("Hello")
        sending = asyncio.create_task(soul.send("About those trams"))
        await gate.reached.wait()
        assert any("Lisbon" in record.text for record in model.requests[-1].messages)
        await soul.interrupt()
        assert (await sending).text == ""
        assert [r.role for r in soul.memory[2:]] == ["user", "assistant", "tool", "tool"]
        assert await logged(soul, "conversation.tool.call") == [note.name, "remind"]
        assert "Likes trams" in await logged(soul, "memory.note")
        assert soul.mind.data == {"reminded": True}


async def test_new_input_interrupts_and_only_the_last_message_of_a_burst_is_answered(location):
    gate = Gate()
    async with stalling(gate, on_new_input="interrupt").open(store=location) as soul:
        first = asyncio.create_task(soul.send("stall"))
        await gate.reached.wait()
        heard = asyncio.create_task(soul.hear("rain"))
        await anyio.sleep(0.01)
        assert not first.done()
        replies = await asyncio.gather(first, soul.send("stall too"), soul.send("well?"))
        await heard
        assert [reply.interrupted for reply in replies] == [True, True, False]
        assert [r.text for r in soul.memory if r.role == "user"] == [
            *("stall", "rain", "stall too", "well?")
        ]
        assert replies[-1].text == texts(soul)[-1] == "re: well?"


async def test_integrator_finishes_so_that_an_interrupted_message_is_still_redacted():
    gate, ada = Gate(), blueprint()

    @ada.integrator
    async def redact(memory, turn):
        gate.reached.set()
        await turn.say("Nobody reads this.")
        return memory.with_memory({"role": "user", "content": "[redacted]"})

    async with ada.open() as soul, soul.stream("My pin is 1234") as stream:
        await gate.reached.wait()
        assert await soul.interrupt()
        assert (texts(soul), (await stream.result()).text) == (["[redacted]"], "")


async def test_interrupted_regenerate_leaves_the_reply_and_an_interrupted_edit_stands():
    gate, calls = Gate(), []

    async def process(memory, turn):
        calls.append(turn)
        await turn.say(f"try {len(calls)}")
        if len(calls) > 1:
            await gate.wait()
        return memory.with_monologue(f"try {len(calls)}")

    async with blueprint(process).open() as soul:
        await soul.send("hi", id="m")
        for stream, kept in [
            (soul.stream_regenerate(), ["hi", "try 1"]),
            (soul.stream_edit("m", "hello"), ["hello", "try 3"]),
        ]:
            async with stream:
                await anext(stream)
                assert await soul.interrupt()
                assert (await stream.result()).interrupted
            assert texts(soul) == kept


async def test_timer_stops_when_told_to_but_not_for_new_input():
    gate, clock = Gate(), FakeClock()

    async def process(memory, turn):
        if turn.perception.kind == "timer":
            await gate.wait()
        elif turn.perception.text == "remind me":
            turn.schedule("main", after=60)
        return memory

    async with blueprint(process, on_new_input="interrupt").open(clock=clock) as soul:
        await soul.send("remind me")
        clock.advance(60)
        await gate.reached.wait()
        sending = asyncio.create_task(soul.send("hi"))
        await anyio.sleep(0.01)
        assert not sending.done()
        assert await soul.interrupt()
        await until(sending.done)
        assert soul.mind.timers == ()


async def test_process_cannot_interrupt_its_own_turn():
    async with blueprint(lambda memory, turn: soul.interrupt()).open() as soul:
        with pytest.raises(UsageError, match="cannot wait for that soul"):
            await soul.send("hi")


async def test_stream_that_was_only_just_entered_is_interrupted(location):
    async with stalling(Gate()).open(store=location) as soul, soul.stream("stall") as stream:
        assert await soul.interrupt()
        assert ((await stream.result()).interrupted, texts(soul)) == (True, ["stall"])


@pytest.mark.parametrize("finishes", [True, False])
async def test_sync_tool_that_is_running_gets_a_moment_to_finish(finishes, monkeypatch):
    monkeypatch.setattr(interruption, "_GRACE_SECONDS", 60 if finishes else 0.01)
    started, may_end = threading.Event(), threading.Event()

    def book() -> str:
        """Book a table."""
        started.set()
        may_end.wait(60)
        return "Booked."

    model = FakeModel([ToolCall("book", {})])
    async with Blueprint("Ada", tools=[book]).open(model=model) as soul:
        sending = asyncio.create_task(soul.send("A table"))
        await until(started.is_set)
        stopping = asyncio.create_task(soul.interrupt())
        await asyncio.wait([stopping], timeout=0.1 if finishes else 60)
        may_end.set()
        assert await stopping and (await sending).interrupted
        assert any("Booked." in text for text in texts(soul)) == finishes
        assert len(model.requests) == 1
