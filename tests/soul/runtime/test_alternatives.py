"""Hearing, other replies to one message, and the revision that a caller may name."""

import asyncio
import itertools

import pytest

from soulmem import ConflictError, UsageError
from tests.support.souls import blueprint, logged, texts, value


def trying(failing=(), endless=()):
    """A blueprint whose nth turn says, notes, proposes and schedules "try n"."""
    tries = itertools.count(1)

    async def process(memory, turn):
        await turn.say(text := f"try {next(tries)}")
        if text in failing:
            raise KeyError
        if text in endless:
            await asyncio.Event().wait()
        turn.schedule("main", after=600, key=text)
        blocks, _ = memory.blocks.append("human", text).propose("student", text)
        return memory.with_blocks(blocks).with_monologue(text)

    return blueprint(process)


async def test_chosen_reply_comes_back_with_the_mind_that_it_left(location):
    async with trying().open(store=location) as soul:
        assert await soul.alternatives() == []
        await soul.send("earlier")
        await soul.send("hi")
        await soul.regenerate()
        await soul.regenerate()
        tries = await soul.alternatives()
        assert [(t.said, t.live) for t in tries] == [(f"try {n}", n == 4) for n in (2, 3, 4)]

        assert await soul.choose(tries[0].number) == soul.revision
        assert texts(soul) == ["earlier", "try 1", "hi", "try 2"]
        assert await logged(soul, "conversation.") == texts(soul)
        assert value(soul, "human") == "try 1\ntry 2"
        assert [p.content for p in await soul.proposals()] == ["try 2"]
        assert [timer.key for timer in soul.mind.timers] == ["try 1", "try 2"]
        assert [t.live for t in await soul.alternatives()] == [True, False, False]

        revision = soul.revision
        assert await soul.choose(tries[0].number) == revision
        with pytest.raises(UsageError, match="Its replies are: 2, 4, 6"):
            await soul.choose(1)


async def test_choosing_keeps_a_persons_edits_and_runs_no_subprocess_again():
    ada, runs = trying(), []

    @ada.subprocess
    def reflect(memory, turn):
        runs.append(turn.data.setdefault("about", memory[-1].text))
        return memory

    async with ada.open() as soul:
        first = await soul.send("hi")
        await soul.idle()
        await soul.edit_block("persona", "I am Ada.\nOne")
        second = await soul.regenerate()
        await soul.idle()
        await soul.edit_block("persona", "I am Ada.\nOne\nTwo")
        for reply in (first, second, first):
            await soul.choose(reply.revision)
            await soul.idle()
            assert soul.mind.data == {"about": reply.text}
            assert value(soul, "persona") == "I am Ada.\nOne\nTwo"
        await soul.undo()
        assert (texts(soul), value(soul, "persona")) == ([], "I am Ada.\nOne\nTwo")
    assert runs == ["try 1", "try 2"]


async def test_regenerate_that_fails_or_is_left_after_speaking_leaves_the_good_reply(location):
    async with trying(failing=["try 2"], endless=["try 3"]).open(store=location) as soul:
        reply = await soul.send("hi")
        with pytest.raises(KeyError):
            async with soul.stream_regenerate() as stream:
                await stream.result()
        async with soul.stream_regenerate() as stream:
            assert await anext(stream) == "try 3"
        assert (texts(soul), soul.revision) == (["hi", "try 1"], reply.revision)
        assert len(await soul.alternatives()) == 1


@pytest.mark.parametrize("name", ["undo", "regenerate", "choose"])
async def test_double_click_acts_once(name):
    async with trying().open() as soul:
        await soul.send("earlier")
        first = await soul.send("hi")
        seen = (await soul.regenerate()).revision
        arguments = [first.revision] if name == "choose" else []
        clicks = [getattr(soul, name)(*arguments, if_revision=seen) for _ in range(2)]
        _, second = await asyncio.gather(*clicks, return_exceptions=True)
        assert isinstance(second, ConflictError) and f"at revision {seen}" in str(second)
        expected = {"undo": [], "regenerate": ["hi", "try 4"], "choose": ["hi", "try 2"]}
        assert texts(soul) == ["earlier", "try 1", *expected[name]]


async def test_only_the_conversation_outdates_a_revision_that_was_seen():
    ada = trying()
    ada.subprocess(name="quiet")(lambda memory, turn: memory)
    async with ada.open() as soul:
        reply = await soul.send("hi")
        await soul.idle()
        await soul.edit_block("persona", "I am Ava.")
        reply = await soul.regenerate(if_revision=reply.revision)
        await soul.hear("cake")
        for seen in (reply.revision, 999):
            with pytest.raises(ConflictError):
                await soul.undo(if_revision=seen)
        with pytest.raises(UsageError, match="if_revision must be a whole number"):
            await soul.undo(if_revision="3")


async def test_heard_message_is_remembered_and_logged_and_runs_no_process(location):
    ada = trying()
    ada.subprocess(name="quiet")(lambda memory, turn: memory)
    async with ada.open(store=location) as soul:
        revision = await soul.hear("I brought cake.", name="Mira", id="h")
        assert await soul.hear("I brought cake.", name="Mira", id="h") == revision
        await soul.idle()
        assert [(r.name, r.text) for r in soul.memory] == [("Mira", "I brought cake.")]
        assert [hit.event.source for hit in await soul.events.search("cake")] == ["Mira"]
        assert [r.kind for r in await soul.history()] == ["created", "heard"]
        await soul.undo()
        assert texts(soul) == await logged(soul, "conversation.") == []


async def test_what_was_heard_since_outlasts_another_reply_and_stays_redacted(location):
    ada = trying()

    @ada.integrator
    def redact(memory, turn):
        return memory.with_memory({"role": "user", "content": turn.perception.text.split(":")[0]})

    async with ada.open(store=location) as soul:
        first = await soul.send("hi")
        await soul.hear("pin:1234", name="Mira")
        await soul.hear("cake")
        second = await soul.regenerate()
        assert texts(soul) == ["hi", "try 2", "pin", "cake"]
        await soul.choose(first.revision, if_revision=second.revision)
        assert texts(soul) == ["hi", "try 1", "pin", "cake"]
        assert await logged(soul, "conversation.") == ["hi", "try 1", "pin:1234", "cake"]
        for_model = await soul.events.for_model().list(types=["conversation."])
        assert [event.text for event in for_model] == texts(soul)


async def test_choosing_does_not_bring_back_an_edit_that_was_rewound():
    async with blueprint().open() as soul:
        first = await soul.send("hi")
        await soul.edit_block("persona", "A mistake")
        await soul.rewind(first.revision)
        await soul.regenerate()
        await soul.choose(first.revision)
        assert value(soul, "persona") == "I am Ada."
