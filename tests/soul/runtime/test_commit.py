import asyncio
from contextlib import suppress

import anyio
import pytest

from soulmem import Block, ConflictError, ProviderError, create_cognitive_step
from soulmem.soul import TurnTimeoutError
from soulmem.steps import external_dialog
from soulmem.testing import FakeModel
from tests.support.souls import Gate, blueprint, echo, logged, note_and_echo, texts, value


def touch_everything(memory, turn):
    blocks, _ = memory.blocks.append("human", "noted").propose("student", "Quick")
    turn.data["touched"] = True
    turn.schedule("main", after=600)
    turn.log("app.touched")
    return memory.with_blocks(blocks).with_monologue("thought")


def assert_untouched(soul):
    assert (value(soul, "human"), soul.memory.blocks.proposals) == ("", ())
    assert (soul.mind.data, soul.mind.timers) == ({}, ())


async def test_failed_turn_commits_nothing_and_the_soul_goes_on(location):
    async def process(memory, turn):
        if turn.perception.text == "bad":
            touch_everything(memory, turn)
            await turn.say("Nobody is listening to this.")
            raise KeyError("mine")
        return await echo(memory, turn)

    async with blueprint(process).open(store=location) as soul:
        with pytest.raises(KeyError, match="mine"):
            await soul.send("bad")
        assert_untouched(soul)
        assert (soul.revision, await soul.events.list()) == (0, [])
        await soul.send("good")
        assert texts(soul) == ["good", "re: good"]


async def test_delivered_speech_outlives_a_failure_and_a_retry_adds_no_user_record(location):
    failures = [ProviderError("down")]

    async def process(memory, turn):
        if failures:
            touch_everything(memory, turn)
            await turn.say("Well,")
            raise failures.pop()
        return await echo(memory, turn)

    async with blueprint(process).open(store=location) as soul:
        with pytest.raises(ProviderError):
            async with soul.stream("hi", id="m1") as stream:
                await stream.result()
        assert [(r.text, r.incomplete) for r in soul.memory] == [("hi", False), ("Well,", True)]
        assert_untouched(soul)
        assert (await soul.history())[-1].error == "ProviderError: down"

        await soul.send("hi", id="m1")
        await soul.regenerate()
        assert texts(soul) == ["hi", "Well,", "re: hi"]
        assert await logged(soul, "conversation.user.message") == ["hi"]


async def test_leaving_a_stream_keeps_exactly_what_was_read(location):
    async def process(memory, turn):
        memory = touch_everything(memory, turn)
        return (await turn.say(external_dialog.stream(memory)))[0]

    model = FakeModel(["Once upon a time there was a soul."])
    async with blueprint(process).open(store=location, model=model) as soul:
        async with soul.stream("A story?") as stream:
            read = await anext(stream) + await anext(stream)
            await anyio.sleep(0.05)
        assert [(r.text, r.incomplete) for r in soul.memory] == [("A story?", False), (read, True)]
        assert read == "Once upo"
        assert_untouched(soul)


@pytest.mark.parametrize("how", ["blueprint", "send", "task", "scope"])
async def test_turn_that_times_out_or_is_cancelled_commits_nothing(location, how):
    gate = Gate()

    async def process(memory, turn):
        if turn.perception.text == "slow":
            touch_everything(memory, turn)
            await gate.wait()
        return memory

    ada = blueprint(process, timeout=0.3 if how == "blueprint" else None)
    async with ada.open(store=location) as soul:
        if how == "task":
            task = asyncio.create_task(soul.send("slow"))
            await gate.reached.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        elif how == "scope":
            async with anyio.create_task_group() as group:
                group.start_soon(soul.send, "slow")
                await gate.reached.wait()
                group.cancel_scope.cancel()
        else:
            with pytest.raises(TurnTimeoutError):
                await soul.send("slow", timeout=0.3 if how == "send" else None)
        await soul.send("next")
    async with ada.open(store=location) as soul:
        assert texts(soul) == ["next"]
        assert_untouched(soul)


async def test_cancelling_at_any_moment_leaves_whole_turns(location):
    async with blueprint(note_and_echo).open(store=location) as soul:
        for n in range(60):
            task = asyncio.create_task(soul.send(str(n)))
            await asyncio.sleep(n / 5000)
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
        await soul.send("last")
        noted = value(soul, "human").split("\n")
        assert texts(soul) == [text for n in noted for text in (n, f"re: {n}")]


async def test_id_sent_again_gives_the_first_reply_and_runs_nothing(location):
    runs = []

    async def process(memory, turn):
        runs.append(turn.perception.text)
        turn.emit("nod", {"times": 2})
        return await echo(memory, turn)

    ada = blueprint(process)
    async with ada.open(store=location) as soul:
        first, twin = await asyncio.gather(soul.send("hi", id="m1"), soul.send("hi", id="m1"))
        await soul.rewind(0)
    async with ada.open(store=location) as soul:
        assert await soul.send("other", id="m1") == first == twin
        async with soul.stream("hi", id="m1") as stream:
            assert [text async for text in stream] == ["re: hi"]
        assert (runs, texts(soul)) == (["hi"], [])


async def test_perceptions_are_taken_one_at_a_time_in_order(location):
    running = []

    async def process(memory, turn):
        running.append(turn)
        await anyio.sleep(0.002)
        assert running == [turn]
        running.clear()
        return memory

    ada = blueprint(process)
    async with ada.open(store=location) as one, ada.open(store=location) as two:
        sends = [s.send(f"{name}{n}") for n in range(12) for name, s in [("a", one), ("b", two)]]
        await asyncio.gather(*sends)
        await one.refresh()
        for name in "ab":
            assert [t for t in texts(one) if t[0] == name] == [f"{name}{n}" for n in range(12)]


async def during_a_turn(soul, gate, action):
    sending = asyncio.create_task(soul.send("hi"))
    await gate.reached.wait()
    await action
    gate.open()
    return await sending


async def test_approval_and_edit_in_the_middle_of_a_turn_are_kept(location):
    gate = Gate()

    async def process(memory, turn):
        if turn.perception.text == "hi":
            await gate.wait()
        blocks, _ = memory.blocks.propose("student", f"Said {turn.perception.text}")
        return await note_and_echo(memory.with_blocks(blocks), turn)

    async with blueprint(process).open(store=location) as soul:
        await soul.send("first")
        (proposal,) = await soul.proposals()

        async def settle():
            await soul.approve(proposal.id)
            await soul.edit_block("human", "Name: Sam")

        await during_a_turn(soul, gate, settle())
        assert (value(soul, "student"), value(soul, "human")) == ("Said first", "Name: Sam\nhi")
        assert [p.content for p in await soul.proposals()] == ["Said hi"]
        with pytest.raises(ConflictError, match="already approved"):
            await soul.approve(proposal.id)


async def test_turns_edit_that_clashes_with_a_persons_becomes_a_proposal(location):
    gate = Gate()

    async def process(memory, turn):
        await gate.wait()
        return memory.with_blocks(memory.blocks.set("persona", "I am the turn's."))

    async with blueprint(process).open(store=location) as soul:
        await during_a_turn(soul, gate, soul.edit_block("persona", "I am yours."))
        assert value(soul, "persona") == "I am yours."
        assert [p.content for p in await soul.proposals()] == ["I am the turn's."]


WORLD = Block("world", "Count: 0", shared=True, id="world-1")


async def test_shared_block_is_one_block_and_a_rewind_leaves_it_alone(location):
    async def process(memory, turn):
        await turn.say(memory.blocks["world"].value)
        return memory.with_blocks(memory.blocks.append("world", turn.perception.text))

    ada = blueprint(process, WORLD)
    async with ada.open("a", store=location) as a, ada.open("b", store=location) as b:
        await a.send("from a")
        assert (await b.send("from b")).text == "Count: 0\nfrom a"
        await a.rewind(0)
        assert value(a, "world") == "Count: 0\nfrom a\nfrom b"
        assert (await a.store.get_block("world-1")).value == value(a, "world")
        assert a.memory.blocks["human"].id != b.memory.blocks["human"].id
    async with ada.open("c", store=location) as c:
        assert value(c, "world") == value(a, "world")


async def test_same_line_of_a_shared_block_changed_twice_is_refused(location):
    gate = Gate()

    async def process(memory, turn):
        if turn.soul_id == "a":
            await gate.wait()
        return memory.with_blocks(memory.blocks.replace("world", "0", "1"))

    ada = blueprint(process, WORLD)
    async with ada.open("a", store=location) as a, ada.open("b", store=location) as b:
        with pytest.raises(ConflictError, match='shared block "world"'):
            await during_a_turn(a, gate, b.send("go"))
        assert (texts(a), value(a, "world")) == ([], "Count: 1")


async def test_edit_of_a_shared_block_keeps_what_the_editor_had_not_seen(location):
    ada = blueprint(None, WORLD)
    async with ada.open("a", store=location) as a, ada.open("b", store=location) as b:
        await a.edit_block("world", "Count: 0\nRain")
        assert (await b.edit_block("world", "Count: 5")).value == "Count: 5\nRain"
        with pytest.raises(ConflictError, match="changed since you read it"):
            await a.edit_block("world", "Count: 7\nRain")
        assert (await a.edit_block("world", "Count: 7\nRain")).value == "Count: 7\nRain"


async def test_speech_cut_off_stays_said_when_the_process_recovers(location):
    def refuse(memory, reply):
        raise ProviderError("Lost")

    async def process(memory, turn):
        step = create_cognitive_step(command="Talk", post_process=refuse)
        with suppress(ProviderError):
            await turn.say(step.stream(memory))
        await turn.say("Sorry.")
        return memory

    async with blueprint(process).open(store=location, model=FakeModel(["Well, I"])) as soul:
        async with soul.stream("hi") as stream:
            reply = await stream.result()
        assert reply.text == stream.text == "Well, I\n\nSorry."
        said = await soul.events.list(types=["conversation.agent.message"])
        assert [event.data for event in said] == [{"incomplete": True}, {}]


def test_soul_closes_after_a_shutdown_cancelled_every_task():
    async def main():
        async with blueprint().open() as soul, soul.stream("hi"):
            for task in asyncio.all_tasks() - {asyncio.current_task()}:
                task.cancel()
        return soul.revision

    assert asyncio.run(main()) == 0
