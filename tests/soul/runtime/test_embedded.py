import asyncio
from datetime import timedelta

import anyio
from pydantic import BaseModel

from soulmem.soul import Blueprint
from soulmem.testing import FakeClock
from tests.support.souls import Gate, blueprint, echo, logged, texts, until, value

MINUTE = timedelta(minutes=1)


def noting(memory, text):
    return memory.with_blocks(memory.blocks.append("human", text))


async def test_subprocess_runs_after_the_reply_in_a_commit_of_its_own(location):
    ada = blueprint()
    ada.subprocess(every=2, name="count")(lambda memory, turn: noting(memory, str(len(memory))))
    async with ada.open(store=location) as soul:
        for n in range(5):
            await soul.send(str(n))
            await soul.idle()
        assert value(soul, "human") == "4\n8"
        kinds = [revision.kind for revision in await soul.history()]
        assert kinds == ["created", *["turn", "turn", "subprocess"] * 2, "turn"]


async def test_new_input_cancels_a_subprocess_which_runs_again_later(location):
    gate, ada = Gate(), blueprint()

    @ada.subprocess(every=2)
    async def reflect(memory, turn):
        if len(memory) == 4:
            await gate.wait()
        return noting(memory, f"saw {len(memory)}")

    for name in ("here", "elsewhere"):
        gate = Gate()
        async with ada.open(name, store=location) as soul, ada.open(name, store=location) as other:
            await soul.send("1")
            await soul.send("2")
            await gate.reached.wait()
            await (soul if name == "here" else other).send("3")
            await soul.idle()
            assert value(soul, "human") == "saw 6"


async def test_subprocess_cut_off_by_closing_runs_at_the_next_open(location):
    gate, ada = Gate(), blueprint()

    @ada.subprocess
    async def reflect(memory, turn):
        await gate.wait()
        return noting(memory, "done")

    async with ada.open(store=location) as soul:
        await soul.send("hi")
        await gate.reached.wait()
    gate.open()
    async with ada.open(store=location) as soul:
        await until(lambda: value(soul, "human") == "done")


async def test_failing_subprocess_is_logged_and_harms_nothing(location, caplog):
    ada = blueprint()

    @ada.subprocess
    async def broken(memory, turn):
        turn.data["half"] = "done"
        raise KeyError("oops")

    ada.subprocess(name="fine")(lambda memory, turn: noting(memory, "fine"))
    async with ada.open(store=location) as soul:
        await soul.send("hi")
        await soul.idle()
        assert (value(soul, "human"), soul.mind.data) == ("fine", {})
        assert [r.error for r in await soul.history() if r.error] == ["KeyError: 'oops'"]
    assert "Subprocess 'broken'" in caplog.text


async def test_edit_during_a_subprocess_is_kept(location):
    gate, ada = Gate(), blueprint()

    @ada.subprocess
    async def reflect(memory, turn):
        await gate.wait()
        return noting(memory, "reflected")

    async with ada.open(store=location) as soul:
        await soul.send("hi")
        await gate.reached.wait()
        await soul.edit_block("human", "Name: Sam")
        gate.open()
        await soul.idle()
        assert value(soul, "human") == "Name: Sam\nreflected"


class Count(BaseModel):
    n: int = 0


def nudging(gate=None):
    ada = Blueprint("Ada")

    @ada.process(state=Count)
    async def main(memory, turn):
        turn.state.n += 1
        if turn.perception.text == "cancel":
            await gate.wait() if gate else None
            assert turn.cancel("nudge")
        else:
            turn.schedule(nudge, after=5 * MINUTE, key="nudge", data={"to": turn.perception.text})
        return memory

    @ada.process(state=Count)
    async def nudge(memory, turn):
        turn.state.n = 99
        if turn.perception.data["to"] == "fail":
            raise KeyError
        if turn.perception.data["to"] == "slow":
            await gate.wait()
        await turn.say(f"{turn.perception.data['to']}?")
        return memory

    return ada


async def said(soul):
    await soul.idle()
    return await logged(soul, "conversation.agent.message")


async def test_timer_is_replaced_by_key_and_leaves_the_process_alone(location):
    clock = FakeClock()
    async with nudging().open(store=location, clock=clock) as soul:
        await soul.send("one")
        clock.advance(4 * MINUTE)
        await soul.send("two")
        clock.advance(4 * MINUTE)
        assert await said(soul) == []
        feed = soul.events.subscribe()
        clock.advance(MINUTE)
        with anyio.fail_after(60):
            assert (await anext(feed)).text == "two?"
        clock.advance(60 * MINUTE)
        assert await said(soul) == ["two?"]
        mind = soul.mind
        assert (mind.process, mind.state, mind.invocation_count) == ("main", {"n": 2}, 2)


async def test_timer_fires_once_across_a_restart_and_two_processes(location):
    clock, ada = FakeClock(), nudging()
    async with ada.open(store=location, clock=clock) as soul:
        await soul.send("hi")
    clock.advance(10 * MINUTE)
    for _ in range(2):
        async with (
            ada.open(store=location, clock=clock) as one,
            ada.open(store=location, clock=clock) as two,
        ):
            assert await asyncio.gather(said(one), said(two)) == [["hi?"], ["hi?"]]


async def test_timer_cut_off_by_closing_fires_at_the_next_open(location):
    clock, gate = FakeClock(), Gate()
    async with nudging(gate).open(store=location, clock=clock) as soul:
        await soul.send("slow")
        clock.advance(5 * MINUTE)
        await gate.reached.wait()
    gate.open()
    async with nudging(gate).open(store=location, clock=clock) as soul:
        assert await said(soul) == ["slow?"]


async def test_timer_that_comes_due_during_the_turn_that_cancels_it_stays_silent(location):
    clock, gate = FakeClock(), Gate()
    async with nudging(gate).open(store=location, clock=clock) as soul:
        await soul.send("hi")
        sending = asyncio.create_task(soul.send("cancel"))
        await gate.reached.wait()
        clock.advance(5 * MINUTE)
        await anyio.sleep(0.1)
        gate.open()
        await sending
        assert await said(soul) == []


async def test_failing_timer_is_logged_and_used_up(location, caplog):
    clock = FakeClock()
    async with nudging().open(store=location, clock=clock) as soul:
        await soul.send("fail")
        clock.advance(5 * MINUTE)
        assert (await said(soul), soul.mind.timers) == ([], ())
    assert caplog.text.count("Timer 'nudge'") == 1


async def test_timer_runs_on_the_real_clock():
    async def process(memory, turn):
        turn.schedule("later", after=0.05)
        return memory

    ada = blueprint(process)
    ada.process(name="later")(echo)
    async with ada.open() as soul:
        await soul.send("hi")
        await until(lambda: texts(soul) == ["hi", "re: "])


async def test_conversation_ends_after_thirty_idle_minutes(location):
    clock = FakeClock()
    async with blueprint().open(store=location, clock=clock) as soul:
        for minutes, conversation in [(0, None), (29, None), (31, None), (0, "mine")]:
            clock.advance(minutes * MINUTE)
            await soul.send("hi", conversation=conversation)
        a, b, c, d = [e.conversation for e in await soul.events.list()][::2]
        assert a == b != c != d == "mine"
