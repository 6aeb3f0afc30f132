import asyncio
from datetime import timedelta

import anyio
import pytest

from soulmem import UsageError
from soulmem.soul.runtime import embedded
from soulmem.testing import FakeClock
from tests.support.souls import Gate, blueprint, echo, texts, until


def breaking(times):
    """A blueprint that fails after it has spoken, the first few times."""
    left = [KeyError()] * times

    async def process(memory, turn):
        memory = await echo(memory, turn)
        if left:
            raise left.pop()
        return memory

    return blueprint(process)


async def break_off(soul):
    with pytest.raises(KeyError):
        async with soul.stream("hi", id="m1") as stream:
            await stream.result()


@pytest.mark.parametrize("call", [lambda soul: soul.send("again"), lambda soul: soul.idle()])
async def test_process_that_waits_for_its_own_soul_is_told_so(call):
    async with blueprint(lambda memory, turn: call(soul)).open() as soul:
        with pytest.raises(UsageError, match="cannot wait for that soul"):
            await soul.send("hi")


async def test_task_that_is_cancelled_again_and_again_lets_go_of_the_soul(location):
    gate = Gate()

    async def process(memory, turn):
        if turn.perception.text == "stuck":
            await gate.wait()
        return await echo(memory, turn)

    async with blueprint(process).open(store=location) as soul:
        task = asyncio.create_task(soul.send("stuck"))
        await gate.reached.wait()
        while task.cancel():
            await asyncio.sleep(0)
        await soul.send("next", timeout=30)
        assert texts(soul) == ["next", "re: next"]


async def test_subprocess_of_a_deleted_soul_leaves_its_namesake_alone(location):
    ada, gate = blueprint(), Gate()

    @ada.subprocess
    async def reflect(memory, turn):
        await gate.wait()
        return memory

    async with ada.open("sam", store=location) as old:
        await old.send("a secret")
        await gate.reached.wait()
        await old.store.delete("sam")
        async with ada.open("sam", store=old.store) as new:
            gate.open()
            await old.idle()
            await new.refresh()
            assert texts(new) == []


async def test_open_soul_fires_a_timer_that_a_closed_one_set(location, monkeypatch):
    monkeypatch.setattr(embedded, "_TIMER_POLL_SECONDS", 0.01)

    def process(memory, turn):
        turn.schedule("nudge", after=60)
        return memory

    ada, clock = blueprint(process), FakeClock()
    ada.process(name="nudge")(lambda memory, turn: memory.with_monologue("Still there?"))
    async with ada.open(store=location, clock=clock) as soul:
        async with ada.open(store=location, clock=clock) as other:
            await other.send("hi")
        clock.advance(timedelta(minutes=1))
        with anyio.fail_after(30):
            await until(lambda: texts(soul) == ["hi", "Still there?"])


async def test_retry_adds_the_user_record_that_a_failed_integrator_had_not(location):
    ada, errors = blueprint(), [KeyError()]

    @ada.integrator
    async def integrate(memory, turn):
        if errors:
            await turn.say("One moment.")
            raise errors.pop()
        return memory.with_memory(turn.perception.to_memory())

    async with ada.open(store=location) as soul:
        await break_off(soul)
        await soul.send("hi", id="m1")
        assert texts(soul) == ["One moment.", "hi", "re: hi"]


async def test_retry_after_an_undone_retry_adds_no_second_user_record(location):
    async with breaking(2).open(store=location) as soul:
        await break_off(soul)
        await break_off(soul)
        await soul.undo()
        await soul.send("hi", id="m1")
        assert texts(soul).count("hi") == 1


async def test_id_whose_broken_reply_was_regenerated_is_answered(location):
    async with breaking(1).open(store=location) as soul:
        await break_off(soul)
        reply = await soul.regenerate()
        assert await soul.send("hi", id="m1") == reply


async def test_edit_that_is_refused_is_no_failed_turn():
    async with blueprint().open() as soul:
        await soul.send("a", id="a")
        await soul.undo()
        with pytest.raises(UsageError, match="taken back"):
            await soul.edit("a", "b")
        assert await soul.failures() == []
