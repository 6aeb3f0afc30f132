import enum
import re
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soulmem import InvalidOutputError, ToolCall, WorkingMemory
from soulmem.steps import decision
from soulmem.testing import FakeModel, Raw


class Move(enum.Enum):
    QUIZ = "quiz"
    REST = 2


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


@dataclass
class Door:
    colour: str


class Plain:
    def __init__(self, name):
        self.name = name


async def teach(memory): ...


async def decide(choices, *replies):
    return await decision(WorkingMemory("Bobby", model=FakeModel(replies)), "Which?", choices)


@pytest.mark.parametrize(
    "choices",
    [
        Move,
        Level,
        ["only"],
        [Door("red"), Door("red"), Door("blue")],
        [{"a": 1}, {"a": 1}, [1], None],
        [1, True, 1.0, "1", "1 (2)"],
        [Plain("a"), Plain("a"), object()],
        [teach, print, lambda: 1, lambda: 2, Door],
        [KeyError, ValueError("x"), ToolCall("look")],
        ["", " ", 'say "hi"', "say 'hi'", "x" * 200 + "a", "x" * 200 + "b", "\0"],
    ],
)
async def test_each_choice_comes_back_as_the_callers_own_object(choices):
    for choice in choices:
        assert (await decide(iter(choices), choice))[1] is choice


async def test_an_equal_object_or_a_label_in_the_script_still_gives_the_callers_own():
    doors = [Door("red"), Door("blue")]
    assert (await decide(doors, Door("blue")))[1] is doors[1]
    assert (await decide(Move, "quiz"))[1] is Move.QUIZ
    assert (await decide(Level, Raw('"HIGH"')))[1] is Level.HIGH
    assert (await decide(doors, lambda request: doors[1]))[1] is doors[1]


@pytest.mark.parametrize(
    "reply", ["maybe", Door("red"), ["yes"], Raw("0"), Raw("null"), Raw("yes")]
)
async def test_nothing_else_can_come_back(reply):
    with pytest.raises(InvalidOutputError):
        await decide(["yes", "no"], reply, reply, reply)


async def test_the_model_sees_each_choice_in_full_and_no_address():
    long = "Open the gate. " * 20
    memory, _ = await decide([Plain("ivy"), teach, Level.LOW, long], teach)
    prompt = memory.model.requests[0].messages[-1].text
    assert "- Plain(name='ivy')\n- teach\n- LOW\n" in prompt
    assert long in prompt


@settings(deadline=None, max_examples=60)
@given(st.lists(st.text(max_size=90) | st.integers(0, 2), min_size=2, max_size=6))
async def test_every_choice_has_a_label_of_its_own_that_strict_providers_take(choices):
    memory, _ = await decide(choices, choices[0])
    labels = memory.model.requests[0].json_schema["enum"]
    assert len(set(labels)) == len(choices)
    assert not re.search(r'["\\\n]', "".join(labels))
    for label, choice in zip(labels, choices, strict=True):
        assert (await decide(choices, Raw(f'"{label}"')))[1] is choice
