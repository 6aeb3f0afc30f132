import pytest
from hypothesis import given, settings

from soulmem import WorkingMemory
from soulmem.steps import external_dialog, internal_monologue
from soulmem.steps.speech import speech_filter
from soulmem.testing import FakeModel
from tests.support.chunks import chunkings, texts_of, through

ADA = WorkingMemory("Ada")


def spoken(pieces):
    return through(speech_filter(ADA), pieces)


@pytest.mark.parametrize(
    ("reply", "speech"),
    [
        ("\nHello.", "Hello."),
        (" \r\n\n Hello.\n\nSit down.", "Hello.\n\nSit down."),
        ('\n"Hello."\n', "Hello."),
        ("“She said “no” twice.”", "She said “no” twice."),
        ('"She said "no" twice."', 'She said "no" twice.'),
        ("«Привет!»", "Привет!"),
        ("「こんにちは」", "こんにちは"),
        ('"Cut sho', "Cut sho"),
        ("\n**Ada:** Hello.", "Hello."),
        ('Ada replied: "Hello."', "Hello."),
        ('Ada thought: "He is "lost" again."\n\n"Hello."', "Hello."),
        ('Ada thought: "He is lost." Ada said: "Hello."', "Hello."),
        ('Ada thought: "He is lost.\nPoor man." Hello.', "Hello."),
        ('Ada silently judged "He lies" to be true.\nAda: Hello.', "Hello."),
        ("Ada privately noted about the user:\n- Lies\n- Often\n\nHello.", "Hello."),
        ('Hello.\nAda thought: "He is lost."', "Hello.\n"),
        ('Ada silently decided, on "What now?": lie', ""),
    ],
)
def test_only_the_words_are_spoken(reply, speech):
    assert spoken([reply]) == spoken(reply) == speech


@pytest.mark.parametrize(
    "reply",
    [
        '"Emma" is a novel.',
        '"Emma" or "Persuasion"',
        'Read "Emma"',
        "Ada silently closes the door.",
        "Hello.\nAda th",
        'You wrote that Ada thought: "no".',
    ],
)
def test_other_quotations_and_prose_are_left_alone(reply):
    assert spoken([reply]) == spoken(reply) == reply


def test_plain_speech_is_not_held_back():
    speech = speech_filter(ADA)
    assert [speech.feed(piece) for piece in ["\n", "Hel", "lo.\nSit"]] == ["", "Hel", "lo.\nSit"]


@settings(deadline=None, max_examples=500, derandomize=True)
@given(chunkings(texts_of("Ada", " thought:", " said:", " silently judged ", '"', "\n", " ", "a")))
def test_chunking_changes_nothing(pieces):
    assert spoken(pieces) == spoken(["".join(pieces)])


@pytest.mark.parametrize("step", [external_dialog, internal_monologue])
async def test_a_step_streams_and_returns_the_same_words(step):
    memory = ADA.with_model(FakeModel(['\n"Hello there."'] * 2, chunk_size=1))
    async with step.stream(memory) as stream:
        assert "".join([text async for text in stream]) == "Hello there."
    assert (await step(memory))[1] == "Hello there."
