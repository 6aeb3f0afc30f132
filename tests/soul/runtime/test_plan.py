"""Edits and merges: the turns that do not simply run one message on the newest mind."""

import asyncio

import pytest

from soulmem import ConflictError, UsageError
from soulmem.soul import Perception
from tests.support.souls import Gate, blueprint, echo, logged, note_and_echo, texts, until, value


async def test_edit_goes_back_to_before_the_message_and_answers(location):
    async with blueprint(note_and_echo).open(store=location) as soul:
        await soul.send("hi")
        await soul.send("I live in Olso", id="m", name="Sam", data={"via": "phone"})
        await soul.send("Got it?")
        await soul.edit_block("persona", "I am Ava.")
        reply = await soul.edit("m", "I live in Oslo")
        assert (reply.text, reply.revision) == ("re: I live in Oslo", soul.revision)
        assert texts(soul) == ["hi", "re: hi", "I live in Oslo", "re: I live in Oslo"]
        assert (value(soul, "human"), value(soul, "persona")) == ("hi\nI live in Oslo", "I am Ava.")
        event = (await soul.events.list(types=["conversation.user.message"]))[-1]
        assert (event.source, event.data) == ("Sam", {"via": "phone"})
        assert await soul.events.search("Olso") == []


async def test_edited_message_can_be_regenerated_and_edited_again():
    seen = []

    async def process(memory, turn):
        seen.append((turn.perception.id, turn.perception.replaces))
        return await echo(memory, turn)

    async with blueprint(process).open() as soul:
        await soul.send("one", id="m")
        second = await soul.edit("m", Perception("two", id="e"))
        assert await soul.edit("m", Perception("two", id="e")) == second
        assert (await soul.regenerate()).text == "re: two"
        await soul.edit("e", "three")
        async with soul.stream_edit("m", "four") as stream:
            assert [text async for text in stream] == ["re: four"]
        assert texts(soul) == ["four", "re: four"]
    assert seen[:3] == [("m", None), ("e", "m"), ("e", "m")]


async def test_edit_that_fails_after_speaking_takes_nothing_back():
    async def process(memory, turn):
        memory = await echo(memory, turn)
        if turn.perception.text == "bad":
            raise KeyError
        return memory

    async with blueprint(process).open() as soul:
        reply = await soul.send("good", id="m")
        with pytest.raises(KeyError):
            async with soul.stream_edit("m", "bad") as stream:
                await stream.result()
        assert (texts(soul), soul.revision) == (["good", "re: good"], reply.revision)

        with pytest.raises(KeyError):
            await soul.send("bad", id="failed")
        await soul.edit("failed", "better")
        assert texts(soul) == ["good", "re: good", "better", "re: better"]


async def test_edit_of_a_retried_message_also_takes_back_its_broken_reply():
    errors = [KeyError()]

    async def process(memory, turn):
        memory = await echo(memory, turn)
        if errors:
            raise errors.pop()
        return memory

    async with blueprint(process).open() as soul:
        with pytest.raises(KeyError):
            async with soul.stream("hi", id="m") as stream:
                await stream.result()
        await soul.send("hi", id="m")
        await soul.edit("m", "hello")
        assert texts(soul) == ["hello", "re: hello"]


async def test_edit_names_what_is_wrong_with_an_id():
    async with blueprint().open() as soul:
        await soul.send("hi", id="undone")
        await soul.undo()
        await soul.hear("cake", id="heard")
        for id, problem in [("x", "no message"), ("heard", "no message"), ("undone", "taken back")]:
            with pytest.raises(UsageError, match=problem):
                await soul.edit(id, "new")
        with pytest.raises(UsageError, match="nothing to send"):
            await soul.edit("undone", "")
        assert texts(soul) == ["cake"]


async def test_id_that_is_reused_for_other_content_is_reported(caplog):
    async with blueprint().open() as soul:
        first = await soul.send("hi", id="m")
        assert not (await soul.send("hi", id="m")).id_reused and not caplog.text
        again = await soul.send("bye", id="m")
        assert again == first and again.id_reused
        assert "already has another message with the id 'm'" in caplog.text
        for call in (soul.hear("bye", id="m"), soul.edit("m", Perception("bye", id="m"))):
            with pytest.raises(ConflictError, match="an id of its own"):
                await call
        assert texts(soul) == ["hi", "re: hi"]


def merging(gate=None, errors=()):
    errors = list(errors)

    async def process(memory, turn):
        if gate and turn.perception.text == "first":
            await gate.wait()
        await turn.say(text := "re: " + "+".join(p.text for p in turn.perceptions))
        assert turn.perception is turn.perceptions[-1]
        assert not {p.id for p in turn.pending} & {p.id for p in turn.perceptions}
        if errors:
            raise errors.pop()
        return memory.with_monologue(text)

    return blueprint(process, on_new_input="merge")


async def test_waiting_messages_are_answered_in_one_turn_and_each_sender_gets_the_reply(location):
    async def stream(text):
        async with soul.stream(text) as stream:
            assert "".join([piece async for piece in stream]) == "re: a+cake+b"
            return await stream.result()

    gate = Gate()
    async with merging(gate).open(store=location) as soul:
        tasks = [asyncio.create_task(soul.send("first"))]
        await gate.reached.wait()
        for call in (soul.send("a", id="a"), soul.hear("cake"), stream("b"), soul.hear("late")):
            tasks.append(asyncio.create_task(call))
            await until(lambda: len(soul._runtime._queue.waiting) == len(tasks))
        gate.open()
        _, a, cake, b, _ = await asyncio.gather(*tasks)
        assert a == b == await soul.send("a", id="a") and cake == a.revision
        expected = ["first", "re: first", "a", "cake", "b", "re: a+cake+b", "late"]
        assert texts(soul) == await logged(soul, "conversation.") == expected
        await soul.regenerate()
        assert texts(soul) == expected


async def test_message_of_a_burst_can_be_edited_and_the_burst_undone():
    async with merging().open() as soul:
        await asyncio.gather(*(soul.send(text, id=text) for text in "abc"))
        (turn,) = await soul.alternatives()
        assert (turn.perception_id, turn.merged_ids) == ("a", ("b", "c"))
        await soul.edit("b", "B")
        assert texts(soul) == ["a", "B", "re: a+B"]
        await soul.undo()
        assert texts(soul) == []


async def test_merge_stops_at_another_conversation_and_at_a_command():
    async with merging().open() as soul:
        a, b = soul.send("a"), soul.send("b", conversation="other")
        await asyncio.gather(a, b, soul.undo(), soul.send("c", conversation="other"))
        assert texts(soul) == ["a", "re: a", "c", "re: c"]


async def test_merged_turn_that_fails_leaves_the_other_messages_to_be_answered():
    async def stream(text):
        async with soul.stream(text) as stream:
            return await stream.result()

    async with merging(errors=[KeyError()]).open() as soul:
        a, b, c = await asyncio.gather(*map(stream, "abc"), return_exceptions=True)
        assert isinstance(a, KeyError) and b == c
        assert texts(soul) == ["a", "re: a+b+c", "b", "c", "re: b+c"]
        assert await logged(soul, "conversation.user.") == ["a", "b", "c"]


@pytest.mark.parametrize(("show", "read"), [(False, "hi"), (True, '[data {"mood": "sad"}] hi')])
async def test_data_reaches_the_model_if_the_blueprint_asks(show, read):
    async with blueprint(show_data=show).open() as soul:
        await soul.send("hi", data={"mood": "sad"})
        await soul.send("plain")
        assert texts(soul)[::2] == [read, "plain"]
        assert await logged(soul, "conversation.user.") == ["hi", "plain"]


def test_unknown_way_of_taking_new_input_is_refused():
    with pytest.raises(UsageError, match="on_new_input must be one of 'queue', 'merge'"):
        blueprint(on_new_input="drop")


async def test_redone_turn_does_not_recall_what_it_replaces(location):
    found = []

    async def recall(memory, turn):
        hits = await turn.events.search("live")
        found.append({hit.event.text for hit in hits} | {e.text for e in await turn.events.list()})
        return await echo(memory, turn)

    async with blueprint(recall).open(store=location) as soul:
        await soul.send("I live.")
        await soul.send("I live in Olso", id="m")
        await soul.regenerate()
        await soul.send("I live well.")
        await soul.edit("m", "I live in Oslo")
    assert {"I live.", "re: I live."} <= found[2] & found[4]
    assert not any("Olso" in text or "well" in text for text in found[2] | found[4])


async def test_edit_is_refused_if_the_conversation_has_moved(location):
    async with blueprint().open(store=location) as soul:
        seen = (await soul.send("Olso", id="m")).revision
        await soul.edit("m", "Osol", if_revision=seen)
        for outdated in (0, seen):
            with pytest.raises(ConflictError):
                await soul.edit("m", "Oslo", if_revision=outdated)
        assert texts(soul) == ["Osol", "re: Osol"]
        assert await soul.failures() == []  # A refusal is no failed turn, to be sent again.
        await soul.regenerate()
        assert (await soul.edit("m", "Oslo")).text == "re: Oslo"
