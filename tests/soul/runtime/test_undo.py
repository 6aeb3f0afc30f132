import json
from datetime import timedelta

import pytest

from soulmem import Block, ConflictError, UsageError
from soulmem.store import open_store
from soulmem.testing import FakeClock
from tests.support.souls import blueprint, logged, note_and_echo, texts, value


async def busy(memory, turn):
    text = turn.perception.text
    blocks, _ = memory.blocks.propose("student", f"Said {text}")
    turn.data["last"] = text
    turn.schedule("nudge", after=timedelta(minutes=len(text)), key=text)
    return await note_and_echo(memory.with_blocks(blocks), turn)


def busy_blueprint(process=busy):
    ada = blueprint(process)
    ada.process(name="nudge")(lambda memory, turn: memory.with_monologue("Still there?"))
    return ada


def whole(mind):
    return mind.memory, mind.data, mind.invocation_count, [(t.key, t.due) for t in mind.timers]


async def test_rewind_brings_back_the_whole_mind_and_erases_nothing(location):
    async with busy_blueprint().open(store=location) as soul:
        first = await soul.send("tea")
        then = whole(soul.mind)
        second = await soul.send("chess")
        later = whole(soul.mind)

        assert await soul.rewind(first.revision) == second.revision + 1
        assert whole(soul.mind) == then
        assert await soul.events.search("chess") == []
        assert [r.live for r in await soul.history()] == [True, True, False, True]

        await soul.rewind(second.revision)
        assert whole(soul.mind) == later
        assert len(await soul.events.search("chess")) >= 2
        with pytest.raises(UsageError, match="Use one from 0 to 4"):
            await soul.rewind(99)


async def test_rewind_drops_overdue_timers(location):
    clock = FakeClock()
    async with busy_blueprint().open(store=location, clock=clock) as soul:
        await soul.send("a")
        reply = await soul.send("much later")
        clock.advance(timedelta(minutes=2))
        await soul.idle()
        await soul.rewind(reply.revision)
        await soul.idle()
        assert [timer.key for timer in soul.mind.timers] == ["much later"]
        assert "Still there?" not in texts(soul)


async def test_regenerate_takes_back_what_the_soul_noted(location):
    notes = iter(["first try", "second try", KeyError(), "third try"])

    async def process(memory, turn):
        if isinstance(note := next(notes), Exception):
            raise note
        await turn.say(note)
        return memory.with_blocks(memory.blocks.append("human", note)).with_monologue(note)

    async with blueprint(process).open(store=location) as soul:
        with pytest.raises(UsageError, match="no turn to take back"):
            await soul.regenerate()
        await soul.send("hi")
        assert (await soul.regenerate()).text == "second try"
        with pytest.raises(KeyError):
            await soul.regenerate()
        assert (texts(soul), value(soul, "human")) == (["hi", "second try"], "second try")
        async with soul.stream_regenerate() as stream:
            assert [text async for text in stream] == ["third try"]
        assert await logged(soul, "conversation.") == ["hi", "third try"]


async def test_regenerate_keeps_what_a_person_did_since(location):
    async with busy_blueprint().open(store=location) as soul:
        await soul.send("tea")
        await soul.reject((await soul.proposals())[0].id, "private")
        await soul.send("chess")
        (approved,) = await soul.proposals()
        await soul.approve(approved.id)
        await soul.edit_block("persona", "I am Ava.")
        for _ in range(2):
            await soul.regenerate()
            assert (value(soul, "student"), value(soul, "persona")) == ("Said chess", "I am Ava.")
            assert value(soul, "human") == "tea\nchess"
        with pytest.raises(ConflictError):
            await soul.approve(approved.id)
        await soul.undo()
        await soul.undo()
        assert (texts(soul), value(soul, "human")) == ([], "")
        assert (value(soul, "student"), value(soul, "persona")) == ("Said chess", "I am Ava.")
        assert "private" in soul.memory.blocks.compile()


async def test_fork_is_a_soul_of_its_own_with_no_timers(location):
    ada = busy_blueprint()
    async with ada.open("sam", store=location) as soul:
        first = await soul.send("tea")
        await soul.send("chess")
        await soul.fork("twin", revision=first.revision)
        with pytest.raises(ConflictError, match="already a soul 'twin'"):
            await soul.fork("twin")
        async with ada.open("twin", store=soul.store) as twin:
            assert (texts(twin), twin.mind.timers) == (["tea", "re: tea"], ())
            assert await twin.events.search("tea") and not await twin.events.search("chess")
            await twin.edit_block("human", "Twin")
            for each, text in [(soul, "tea\nchess"), (twin, "Twin")]:
                assert (await soul.store.get_block(each.memory.blocks["human"].id)).value == text
        assert len(soul.mind.timers) == 2


async def test_export_from_sqlite_imports_whole(location):
    ada = busy_blueprint()
    async with ada.open("sam") as soul:
        reply = await soul.send("thé 茶", id="m1")
        await soul.send("chess")
        await soul.undo()
        await soul.approve((await soul.proposals())[0].id)
        await soul.events.append("app.note", "by the app", tags=["x"], data={"n": [1]})
        export = json.loads(json.dumps(await soul.export()))
        history, events = await soul.history(), await soul.events.list()
    async with open_store(location) as store:
        assert await store.import_soul(export) == "sam"
        assert await store.export_soul("sam") == export
        async with ada.open("sam", store=store) as copy:
            assert copy.mind == soul.mind
            assert (await copy.history(), await copy.events.list()) == (history, events)
            assert await copy.send("again", id="m1") == reply
            await copy.rewind(2)
            assert texts(copy)[-1] == "re: chess"


async def test_edit_beside_a_turns_note_does_not_keep_that_note(location):
    async with blueprint(note_and_echo).open(store=location) as soul:
        await soul.send("tea")
        await soul.send("chess")
        await soul.edit_block("human", "Name: Sam\ntea\nchess")
        await soul.regenerate()
        assert value(soul, "human") == "Name: Sam\ntea\nchess"
        await soul.edit_block("human", "Name: Sam\ngreen tea\nchess")
        await soul.undo()
        assert value(soul, "human") == "Name: Sam\ngreen tea"
        await soul.undo()  # The second edit rests on this turn's note, and still it stands.
        assert value(soul, "human").startswith("Name: Sam\ngreen tea")


async def test_regenerate_passes_over_input_that_was_dropped(location):
    ada = blueprint()

    @ada.integrator
    async def ignore_actions(memory, turn):
        return None if turn.perception.action else memory.with_memory(turn.perception.to_memory())

    async with ada.open(store=location) as soul:
        await soul.send("hi")
        await soul.send(action="typing")
        assert (await soul.regenerate()).text == "re: hi"
        assert texts(soul) == ["hi", "re: hi"]


async def test_rewind_to_before_a_block_was_shared_leaves_it_alone(location):
    async with blueprint().open(store=location) as soul:
        reply = await soul.send("hi")
    news = Block("news", "No news.", shared=True, id="news")
    async with blueprint(None, news).open(store=location) as soul:
        await soul.edit_block("news", "We have moved.")
        await soul.rewind(reply.revision)
        assert value(soul, "news") == (await soul.store.get_block("news")).value == "We have moved."


async def test_fork_that_goes_back_gets_none_of_the_originals_timers(location):
    ada = busy_blueprint()
    async with ada.open("sam", store=location) as soul:
        await soul.send("tea")
        await soul.send("chess")
        await soul.fork("twin")
        async with ada.open("twin", store=soul.store) as twin:
            reply = await twin.regenerate()
            await twin.send("more")
            await twin.rewind(reply.revision)
            assert [timer.key for timer in twin.mind.timers] == ["chess"]
