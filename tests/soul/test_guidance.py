import pytest

from soulmem import Block, ChatMemory, ContextOverflowError, CoreMemory, Memory, Reply, ToolCall
from soulmem.soul import Blueprint
from soulmem.testing import FakeModel, RecordedModel
from tests.support.recall import prompt
from tests.support.souls import logged, texts, value

SAVE = ToolCall("core_memory_append", {"label": "human", "content": "Plays the oboe."})


def small_model(*replies, **options):
    model = FakeModel(replies, **options)
    model.calls_as_text = True
    return model


def ada(**options):
    return Blueprint("Ada", **{"blocks": ChatMemory(persona="I am Ada.")} | options)


async def test_a_small_model_is_offered_few_memory_tools():
    def roll() -> int:
        """Roll a die."""

    model = small_model("Hello!")
    async with ada(tools=[roll]).open(model=model) as soul:
        await soul.send("Hi")
    offered = [tool.name for tool in model.requests[0].tools]
    assert offered == ["core_memory_append", "core_memory_replace", "roll", "search_memory"]


@pytest.mark.parametrize("chunk_size", [1, 100])
async def test_labels_are_shown_to_the_model_and_never_spoken_or_stored(chunk_size):
    model = small_model(Reply("Saving:", [SAVE]), "Lovely!", "Bye.", chunk_size=chunk_size)
    async with ada().open(model=model) as soul:
        async with soul.stream("I play the oboe") as stream:
            assert "".join([text async for text in stream]) == "Lovely!"
        await soul.send("Bye")
        assert texts(soul) == ["I play the oboe", "", "Done.", "Lovely!", "Bye", "Bye."]
        assert value(soul, "human") == "Plays the oboe."
        assert await logged(soul, "conversation.tool") == ["core_memory_append"]
    assert [m.text for m in model.requests[-1].messages if m.tool_calls] == ["Saving:"]


@pytest.mark.parametrize("speech", ["Checking: 7 x 8 is 56.", "Saving", "I am in the U.S"])
async def test_speech_that_resembles_a_label_is_kept(speech):
    async with ada().open(model=small_model(speech, chunk_size=1)) as soul:
        assert (await soul.send("Hi")).text == speech


async def test_the_guidance_follows_the_blocks_and_stays_out_of_a_summary():
    model = small_model(by_step={"use_tools": ["Yes.", ContextOverflowError]}, auto=True)
    async with ada(memories=[Memory("system", "Be kind.")]).open(model=model) as soul:
        for _ in range(2):
            await soul.send("word " * 400)
        assert "bees" not in "".join(texts(soul))
    first, _, summary, last = model.requests
    assert "I am Ada." in first.messages[0].text and "bees" in first.messages[2].text
    assert "bees" not in prompt(summary)
    assert [m.text for m in last.messages[:3]] == [m.text for m in first.messages[:3]]


@pytest.mark.parametrize(
    ("blocks", "label"),
    [
        (CoreMemory(Block("persona"), Block("student")), "student"),
        (ChatMemory(Block("human", edits="never")), None),
        (None, None),
    ],
)
async def test_the_examples_write_only_to_a_block_that_may_hold_facts(blocks, label):
    model = small_model("Hello!")
    async with ada(blocks=blocks).open(model=model) as soul:
        await soul.send("Hi")
    sent = prompt(model.requests[0])
    assert f'"label": "{label}"' in sent if label else "core_memory_append" not in sent


async def test_a_guided_conversation_is_recorded_and_replayed(tmp_path):
    for model in [small_model(Reply("Saving:", [SAVE]), "Lovely!", "Bye."), None]:
        async with ada().open(model=RecordedModel(tmp_path / "talk.json", model)) as soul:
            replies = [(await soul.send(text)).text for text in ("I play the oboe", "Bye")]
        assert replies == ["Lovely!", "Bye."]
