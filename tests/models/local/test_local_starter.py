"""The simpler prompts that the starter model gets."""

from functools import partial

from soulmem import Memory, WorkingMemory, create_cognitive_step, use_tools
from soulmem.models.local.starter import simplified
from soulmem.steps import external_dialog, internal_monologue, mental_query
from soulmem.testing import FakeModel

PERSONA, HEARD = Memory("system", "Be patient."), Memory("user", 'Ada thought: "Is it 56?"')


async def last_request(step, *records):
    """Run a thought, a query and the step, and return the step's request."""
    model = FakeModel(["He is far behind.", True, "Yes."])
    memory, _ = await internal_monologue(WorkingMemory("Ada", records, model=model))
    memory, _ = await mental_query(memory, "He needs help")
    await step(memory)
    return model.requests[-1]


async def test_speech_sees_no_thought_and_ends_on_the_users_message():
    system, *rest = simplified(await last_request(external_dialog, PERSONA, HEARD)).messages
    assert system.text == "Be patient.\n\nYou are Ada."
    assert [record.text for record in rest] == [HEARD.text]


async def test_the_callers_instructions_stay_last():
    request = await last_request(partial(external_dialog, instructions="Praise him."), HEARD)
    texts = [record.text for record in simplified(request).messages]
    assert texts == ["You are Ada.", f'The user says: "{HEARD.text}"', "Praise him."]


async def test_tool_loop_sees_no_thought_and_keeps_its_command():
    request = await last_request(partial(use_tools, instructions="Be kind."), HEARD)
    assert [record.text for record in simplified(request).messages] == [HEARD.text, "Be kind."]


async def test_a_users_own_step_is_sent_as_it_is():
    request = await last_request(create_cognitive_step(command="Sum up your thoughts."), HEARD)
    assert simplified(request) is request
