"""Run from the project's folder: pytest examples/test_tutor.py"""

import pytest

from examples.tutor import PATIENCE, Observation, tutor
from soulmem.testing import FakeClock, FakeModel

SEEN = Observation(note="Adds the denominators", evidence="Said that 1/2 + 1/3 is 2/5.")


@pytest.fixture
def model():
    thoughts = ["They add the denominators."] * 3
    speech = ["First.", "Second.", "Third."]
    return FakeModel(
        by_step={"internal_monologue": thoughts, "external_dialog": speech, "extract": [SEEN]}
    )


async def said(soul):
    await soul.idle()
    return [event.text for event in await soul.events.list(types=["conversation.agent.message"])]


async def test_the_thought_shapes_the_hint_and_is_not_said(model):
    async with tutor.open(model=model) as soul:
        reply = await soul.send("Is 1/2 + 1/3 = 2/5?")
    assert reply.text == "First."
    assert "They add the denominators." in model.requests[1].messages[-1].text


async def test_the_report_changes_only_with_approval(model):
    async with tutor.open(model=model) as soul:
        for message in ["Hi", "What is 1/2 + 1/3?", "2/5?"]:
            assert await soul.proposals() == ()
            await soul.send(message)
            await soul.idle()
        [proposal] = await soul.proposals()
        assert proposal.reasoning == SEEN.evidence
        assert soul.memory.blocks["report"].value == ""
        await soul.approve(proposal.id)
        assert soul.memory.blocks["report"].value == SEEN.note


async def test_a_silent_student_is_nudged_once(model):
    clock = FakeClock()
    async with tutor.open(model=model, clock=clock) as soul:
        await soul.send("Hi")
        for _ in range(2):
            clock.advance(PATIENCE)
            assert await said(soul) == ["First.", "Second."]
    assert "gone quiet" in model.requests[-1].messages[-1].text


async def test_an_answer_puts_the_nudge_off(model):
    clock = FakeClock()
    async with tutor.open(model=model, clock=clock) as soul:
        for message in ["Hi", "Let me think"]:
            await soul.send(message)
            clock.advance(PATIENCE * 0.9)
        assert await said(soul) == ["First.", "Second."]
