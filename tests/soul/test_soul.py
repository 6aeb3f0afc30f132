import asyncio

import anyio
import pytest
from pydantic import BaseModel, Field

from soulmem import (
    Block,
    CoreMemory,
    LogEntry,
    Memory,
    TaskMemory,
    Usage,
    UsageError,
    WorkingMemory,
    create_cognitive_step,
    observe,
    override_model,
)
from soulmem.soul import Action, Blueprint, Perception
from soulmem.steps import external_dialog, internal_monologue, mental_query
from soulmem.testing import FakeModel, ToolCall
from soulmem.tools import use_tools
from tests.support.souls import Gate, blueprint, echo, logged, texts, until, value


class Quiz(BaseModel):
    topic: str
    asked: int = 0


async def test_soul_resumes_after_a_restart(location):
    ada = blueprint(memories=[Memory("system", "Be kind.")])
    async with ada.open("sam", store=location) as soul:
        reply = await soul.send("hi")
        before = soul.memory
    async with ada.open("sam", store=location) as soul:
        assert soul.memory == before
        assert (reply.text, reply.revision) == ("re: hi", soul.revision)
        await soul.send("again")
        assert texts(soul) == ["Be kind.", "hi", "re: hi", "again", "re: again"]


def test_soul_runs_under_trio(tmp_path):
    ada = blueprint()

    @ada.subprocess
    async def reflect(memory, turn):
        return memory.with_monologue("hm")

    async def main():
        async with ada.open(store=tmp_path / "a.db") as soul:
            async with soul.stream("hi") as stream:
                assert [text async for text in stream] == ["re: hi"]
            await soul.idle()
            return texts(soul)

    assert anyio.run(main, backend="trio") == ["hi", "re: hi", "hm"]


async def test_only_speech_and_actions_reach_the_client():
    async def process(memory, turn):
        memory, _ = await internal_monologue(memory)
        await external_dialog(memory, "a draft that loses")
        turn.emit("smile", {"wide": True})
        memory, _ = await turn.say(external_dialog.stream(memory))
        await turn.say("Bye.")
        return memory

    model = FakeModel(["secret", "draft", "Hello there."])
    async with blueprint(process).open(model=model) as soul:
        async with soul.stream("hi") as stream:
            items = [item async for item in stream.items()]
            reply = await stream.result()
        assert items[0] == Action("smile", {"wide": True})
        assert "".join(items[1:]) == stream.text == reply.text == "Hello there.\n\nBye."
        assert reply.messages == ("Hello there.", "Bye.")
        assert texts(soul) == ["hi", 'Ada thought: "secret"', "Hello there."]


async def test_turn_logs_what_was_heard_thought_done_and_said(location):
    async def process(memory, turn):
        await internal_monologue(memory.with_log_entry(LogEntry("app.lost")))
        memory, _ = await internal_monologue(memory)
        turn.log("app.mood", "glad", tags=["mood"])
        memory, _ = await turn.say(use_tools.stream(memory))
        return memory.with_log_entry(LogEntry("app.kept", "note"))

    call = ToolCall("core_memory_append", {"label": "human", "content": "Likes tea"})
    model = FakeModel(["discarded", "A tea drinker.", call, "Noted."])
    async with blueprint(process).open(store=location, model=model) as soul:
        await soul.send("I like tea", name="Sam")
        assert [(e.type, e.text, e.source) for e in await soul.events.list()] == [
            ("conversation.user.message", "I like tea", "Sam"),
            ("conversation.agent.thought", "A tea drinker.", "Ada"),
            ("app.mood", "glad", "Ada"),
            ("conversation.tool.call", "core_memory_append", "Ada"),
            ("conversation.agent.message", "Noted.", "Ada"),
            ("app.kept", "note", ""),
            ("memory.block.changed", "", "Ada"),
        ]
        assert soul.memory.outbox == ()


async def test_each_step_is_kept_with_its_turn(location):
    async def process(memory, turn):
        memory, _ = await mental_query(memory, "Sam is ready")
        memory, _ = await turn.say(external_dialog.stream(memory, "Give one hint"))
        return memory

    async with blueprint(process).open(store=location, model=FakeModel([True, "Try 6."])) as soul:
        await soul.send("hi")
        turn = (await soul.history())[-1]
        assert [(s.name, s.reply, s.value) for s in turn.steps] == [
            ("mental_query", "true", True),
            ("external_dialog", "Try 6.", "Try 6."),
        ]
        assert "Give one hint" in turn.steps[1].command
        assert turn.usage == soul.memory.usage != Usage()
        assert (turn.kind, turn.process, turn.heard, turn.said) == ("turn", "main", "hi", "Try 6.")
        changes = await soul.store.changes(soul.id, turn.number)
        assert (changes.added, changes.removed) == (soul.memory.memories, ())


async def test_transition_starts_state_afresh_while_data_lasts(location):
    seen = []
    ada = Blueprint("Ada")

    @ada.process
    async def teach(memory, turn):
        seen.append(("teach", turn.invocation_count, turn.previous_process, turn.state))
        turn.data["turns"] = turn.data.get("turns", 0) + 1
        if turn.perception.text == "quiz":
            return turn.goto(quiz, memory, state=Quiz(topic="sums"), now=True)
        return memory

    @ada.process(state=Quiz)
    async def quiz(memory, turn):
        seen.append(("quiz", turn.invocation_count, turn.previous_process, turn.state.asked))
        turn.state.asked += 1
        if turn.perception.text == "skip":
            return turn.stay(memory, state=Quiz(topic="sums", asked=9))
        return turn.goto(teach, memory) if turn.perception.text == "stop" else memory

    for text in ["hi", "quiz", "4", "skip", "stop", "bye"]:
        async with ada.open(store=location) as soul:
            await soul.send(text)
    assert seen == [
        ("teach", 0, None, None),
        ("teach", 1, None, None),
        ("quiz", 0, "teach", 0),
        ("quiz", 1, "teach", 1),
        ("quiz", 2, "teach", 2),
        ("quiz", 3, "teach", 9),
        ("teach", 0, "quiz", None),
    ]
    assert soul.mind.data == {"turns": 3}


async def test_integrator_may_drop_a_perception_or_pick_the_process():
    ada = blueprint()

    @ada.process
    async def calm(memory, turn):
        await turn.say("Breathe.")
        return memory

    @ada.integrator
    async def integrate(memory, turn):
        if turn.perception.text == "spam":
            return None
        memory = memory.with_memory(Memory("user", turn.perception.text.lower()))
        return turn.goto(calm, memory) if turn.perception.text.isupper() else memory

    async with ada.open() as soul:
        replies = [(await soul.send(text)).text for text in ["spam", "Hi", "HELP"]]
        assert replies == ["", "re: Hi", "Breathe."]
        assert texts(soul) == ["hi", "re: Hi", "help"]
        assert await logged(soul, "conversation.user.message") == ["Hi", "HELP"]


async def test_perception_may_be_parts_or_an_action(location):
    parts = ["Look", {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]
    async with blueprint().open(store=location) as soul:
        await soul.send(parts)
        await soul.send(action="gives", data={"item": "rosé"})
        await soul.send(Perception("{{ x }}\0", name="Sam"))
        await soul.regenerate()
        heard = [record for record in soul.memory if record.role == "user"]
        assert heard[0].content == Memory("user", parts).content
        assert [r.text for r in heard[1:]] == ['[gives {"item": "rosé"}]', "{{ x }}\ufffd"]
        assert heard[2].name == "Sam"


async def test_pending_shows_input_that_arrives_during_the_turn(location):
    gate, seen = Gate(), []

    async def process(memory, turn):
        if turn.perception.text == "first":
            assert turn.pending == ()
            await gate.wait()
            await until(lambda: len(turn.pending) == 2)
            seen.extend(sorted(p.text for p in turn.pending))
        return memory

    ada = blueprint(process)
    async with ada.open(store=location) as soul, ada.open(store=location) as elsewhere:
        first = asyncio.create_task(soul.send("first"))
        await gate.reached.wait()
        gate.open()
        await asyncio.gather(first, soul.send("here"), elsewhere.send("there"))
    assert seen == ["here", "there"]


async def test_turns_and_subprocesses_see_the_senders_override():
    async def process(memory, turn):
        return (await turn.say(external_dialog.stream(memory)))[0]

    ada = blueprint(process)

    @ada.subprocess
    async def reflect(memory, turn):
        return (await internal_monologue(memory))[0]

    async with ada.open() as soul:
        with override_model(FakeModel(["Hello.", "Hm."])):
            async with soul.stream("hi") as stream:
                await stream.result()
        await until(lambda: len(soul.memory) == 3)
        assert texts(soul)[1:] == ["Hello.", 'Ada thought: "Hm."']


async def test_stored_soul_follows_its_blueprint(location):
    old = Blueprint("Ada", blocks=CoreMemory(Block("human", "x" * 50), Block("gone", "kept")))
    old.process(name="main")(echo)
    async with old.open(store=location) as soul:
        await soul.send("hi")

    blocks = TaskMemory(persona="New.").with_block(Block("human", limit=10, edits="approval"))
    new = Blueprint("Ava", blocks=blocks, stored_as="Ada")
    new.process(name="main")(lambda memory, turn: memory)
    async with new.open(store=location) as soul:
        assert type(soul.memory.blocks) is TaskMemory
        assert (soul.memory.soul_name, value(soul, "persona")) == ("Ava", "New.")
        human = soul.memory.blocks["human"]
        assert (len(human.value), human.limit, human.edits) == (50, 10, "approval")
        await soul.edit_block("human", "x" * 40)
        await soul.rewind(1)
        assert list(soul.memory.blocks) == ["human", "gone", "persona", "tasks"]
        revision = soul.revision
    async with new.open(store=location) as soul:
        assert soul.revision == revision


async def test_soul_of_another_blueprint_is_refused(tmp_path):
    async with blueprint().open("sam", store=tmp_path / "a.db"):
        pass
    with pytest.raises(UsageError, match="belongs to the blueprint 'Ada'"):
        async with Blueprint("Bob").open("sam", store=tmp_path / "a.db"):
            pass


async def test_renamed_process_is_named_in_the_error(tmp_path):
    async with blueprint().open(store=tmp_path / "a.db") as soul:
        await soul.send("hi")
    renamed = Blueprint("Ada")
    renamed.process(echo)
    async with renamed.open(store=tmp_path / "a.db") as soul:
        with pytest.raises(UsageError, match=r'process\(name="main"\)'):
            await soul.send("hi")


async def test_mistake_of_a_client_is_explained():
    async with blueprint().open() as soul:
        for content, options, message in [
            ("", {}, "nothing to send"),
            (3, {}, "content must be"),
            ("hi", {"id": 3}, "A message's id must be text"),
            ("hi", {"id": "soulmem:x"}, "soulmem's own"),
            ("hi", {"conversation": ""}, "A conversation's id"),
        ]:
            with pytest.raises(UsageError, match=message):
                await soul.send(content, **options)
    with pytest.raises(UsageError, match="is closed"):
        await soul.send("hi")


async def test_error_in_the_open_block_is_not_wrapped():
    with pytest.raises(KeyError):
        async with blueprint().open():
            raise KeyError


@pytest.fixture
async def soul():
    async with blueprint().open() as soul:
        yield soul


async def test_soul_can_be_a_fixture(soul):
    assert (await soul.send("hi")).text == "re: hi"


async def test_state_with_aliases_lasts():
    class Count(BaseModel):
        seen: int = Field(0, serialization_alias="Seen")
        said: int = Field(0, validation_alias="Said")

    ada = Blueprint("Ada")

    @ada.process(state=Count)
    async def count(memory, turn):
        turn.state.seen += 1
        turn.state.said += 1
        return memory

    async with ada.open() as soul:
        await soul.send("one")
        await soul.send("two")
        assert soul.mind.state == {"seen": 2, "said": 2}


async def test_tracing_a_step_does_not_use_up_its_value():
    words = create_cognitive_step(
        command="Talk", post_process=lambda _, text: (None, iter(text.split()))
    )

    async def process(memory, turn):
        memory, found = await words(memory)
        await turn.say("-".join(found))
        return memory

    async with blueprint(process).open(model=FakeModel(["a b"])) as soul:
        assert (await soul.send("hi")).text == "a-b"


async def test_name_is_the_souls_own_until_the_blueprint_changes_it(tmp_path):
    def rename(memory, turn):
        return WorkingMemory("Mira", memory, blocks=memory.blocks)

    async with blueprint(rename).open(store=tmp_path / "a.db") as soul:
        await soul.send("hi")
    async with blueprint().open(store=tmp_path / "a.db") as soul:
        assert soul.memory.soul_name == "Mira"
    async with Blueprint("Ava", stored_as="Ada").open(store=tmp_path / "a.db") as soul:
        assert soul.memory.soul_name == "Ava"


async def test_a_soul_that_is_called_in_a_turn_keeps_its_steps_but_observers_see_all():
    async def think(memory, turn):
        return (await internal_monologue(memory))[0]

    async def ask(memory, turn):
        async with inner.stream("Well?") as stream:
            await stream.result()
        await inner.idle()
        return await think(memory, turn)

    async def replies(soul):
        return [step.reply for revision in await soul.history() for step in revision.steps]

    witness, seen = blueprint(think), []
    witness.subprocess(think)
    async with (
        witness.open(model=FakeModel(["Secret.", "Later."])) as inner,
        blueprint(ask).open(model=FakeModel(["Mine."])) as outer,
    ):
        with observe(lambda step: seen.append(step.value)):
            await outer.send("Ask.")
        assert (await replies(inner), await replies(outer)) == (["Secret.", "Later."], ["Mine."])
    assert seen == ["Secret.", "Later.", "Mine."]
