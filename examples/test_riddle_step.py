"""A step and its unit tests, which need no model and no network.

Run them with: pytest examples/test_riddle_step.py
"""

import pytest
from pydantic import BaseModel

from soulmem import (
    Memory,
    RateLimitError,
    Retry,
    StepSpec,
    WorkingMemory,
    create_cognitive_step,
)
from soulmem.testing import Raw

pytestmark = pytest.mark.asyncio


class Riddle(BaseModel):
    question: str
    answer: str


@create_cognitive_step
def pose_riddle(topic: str) -> StepSpec[Riddle]:
    """Ask a riddle, and keep its answer out of the conversation."""

    def remember(memory: WorkingMemory, riddle: Riddle) -> tuple[Memory, Riddle]:
        if riddle.answer.lower() in riddle.question.lower():
            raise Retry("The question gives the answer away.")
        return Memory("assistant", riddle.question, metadata={"answer": riddle.answer}), riddle

    return StepSpec(f"Make up a riddle about {topic}.", schema=Riddle, post_process=remember)


# A working memory cannot change, so all the tests can share one.
MEMORY = WorkingMemory("Bobby", [Memory("user", "Riddle me!")])
GOOD = Riddle(question="What has eyes but cannot see?", answer="A potato")


async def test_the_question_is_said_and_the_answer_is_not(fake_model):
    fake_model.add(GOOD)

    memory, riddle = await pose_riddle(MEMORY, "vegetables")

    assert riddle == GOOD
    assert memory[-1].text == GOOD.question
    assert memory[-1].metadata == {"answer": "A potato"}
    assert "vegetables" in fake_model.requests[0].messages[-1].text


async def test_a_riddle_that_gives_itself_away_is_asked_for_again(fake_model):
    fake_model.add(Riddle(question="What is a potato?", answer="Potato"), GOOD)

    _, riddle = await pose_riddle(MEMORY, "vegetables")

    assert riddle == GOOD
    assert "gives the answer away" in fake_model.requests[1].messages[-1].text


async def test_broken_json_costs_a_call_and_leaves_no_record(fake_model):
    fake_model.add(Raw("Sure! Here is a riddle:"), GOOD)

    memory, _ = await pose_riddle(MEMORY, "vegetables")

    assert (memory.usage.calls, len(memory)) == (2, 2)


async def test_a_providers_error_reaches_the_caller(fake_model):
    fake_model.add(RateLimitError("Slow down."))

    with pytest.raises(RateLimitError):
        await pose_riddle(MEMORY, "vegetables")
