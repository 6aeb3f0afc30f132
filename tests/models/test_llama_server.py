"""Steps and souls on a real llama-server, in each format. Its tiny model can show only plumbing."""

from typing import Annotated, Literal

import instructor
import pytest
from pydantic import BaseModel, Field

from soulmem import (
    AnthropicModel,
    ContextOverflowError,
    InstructorModel,
    Memory,
    OpenAIModel,
    StepLimitError,
    ToolCall,
    TruncatedError,
    WorkingMemory,
    create_cognitive_step,
    use_tools,
)
from soulmem.soul import Blueprint
from tests.support.llama_server import CONTEXT, llama_server

pytestmark = pytest.mark.model_server

Word = Annotated[str, Field(max_length=12)]


class Pet(BaseModel):
    name: Word
    kind: Literal["cat", "dog"]


def step(schema=None, max_tokens=100):
    made = create_cognitive_step(command="Describe a pet.", schema=schema)
    return made.with_options(temperature=0, max_tokens=max_tokens)


@pytest.fixture(scope="module")
def url():
    with llama_server() as url:
        yield url


def memory_on(url, api):
    records = [Memory("system", "You are Bob."), Memory("user", "Hi!")]
    if api == "messages":
        return WorkingMemory("Bob", records, model=AnthropicModel("smol", base_url=url))
    return WorkingMemory("Bob", records, model=OpenAIModel("smol", base_url=url, api=api))


@pytest.fixture(params=["chat", "responses", "messages"])
def memory(url, request):
    return memory_on(url, request.param)


@pytest.fixture
def chat(url):
    return memory_on(url, "chat")


async def test_text_arrives_whole_or_in_pieces_with_its_usage(memory):
    whole, text = await step(max_tokens=6)(memory)
    async with step(max_tokens=6).stream(memory) as stream:
        pieces = [piece async for piece in stream]
        streamed, value = await stream.result()
    assert text and len(pieces) > 1 and "".join(pieces) == value
    for after in (whole, streamed):
        assert after[-1].incomplete
        assert after.usage.input_tokens > 10 and after.usage.output_tokens == 6


@pytest.mark.parametrize(("schema", "kind"), [(Pet, Pet), (bool, bool), (Literal["a", "b"], str)])
async def test_typed_steps_give_their_type(chat, schema, kind):
    after, value = await step(schema)(chat)
    assert type(value) is kind
    assert after.usage.calls == 1


async def test_a_list_streams_as_partial_lists(chat):
    async with step(Annotated[list[Word], Field(min_length=3, max_length=3)]).stream(chat) as s:
        partials = [partial async for partial in s.partials()]
        _, words = await s.result()
    assert len(partials) > 1 and partials[-1] == words and len(words) == 3


async def test_a_cut_object_and_an_overflow_are_errors(memory):
    with pytest.raises(TruncatedError):
        await step(Pet, max_tokens=3)(memory)
    flooded = memory.with_memory(Memory("user", "word " * 2 * CONTEXT))
    with pytest.raises(ContextOverflowError):
        await step()(flooded)
    with pytest.raises(ContextOverflowError):
        async with step().stream(flooded) as stream:
            await stream.result()


async def test_instructor_gives_a_typed_value(chat, url):
    mode = instructor.Mode.JSON_SCHEMA
    model = InstructorModel("openai/smol", base_url=url, api_key="none", mode=mode)
    assert type((await step(Pet)(chat.with_model(model)))[1]) is Pet


async def test_a_typed_step_works_though_the_responses_route_ignores_its_schema(url):
    after, value = await step(Literal["cat", "dog"])(memory_on(url, "responses"))
    assert value in ("cat", "dog")
    assert after.usage.calls == 1


async def test_a_soul_talks_and_the_server_caches_its_history(memory):
    brief = create_cognitive_step(command="Reply.").with_options(temperature=0, max_tokens=12)
    ada = Blueprint("Ada", memories=memory[:1], zone="Europe/Oslo")

    @ada.process
    async def reply(memory, turn):
        return (await turn.say(brief.stream(memory)))[0]

    async with ada.open(model=memory.model) as soul:
        for text in ("I grow roses.", "They are yellow.", "Why?"):
            async with soul.stream(text, name="Sam") as stream:
                pieces = [piece async for piece in stream]
        usage = (await soul.history())[-1].usage
        assert len(pieces) > 1 and "".join(pieces) == soul.memory[-1].text
    assert 0 < usage.cached_tokens < usage.input_tokens


async def test_the_server_says_its_context_and_that_it_takes_no_tools(memory):
    await memory.model.prepare()
    assert (memory.model.context_window, memory.model.native_tools) == (CONTEXT, False)


async def test_a_tool_is_called_with_no_setting_though_the_template_has_none(chat):
    def pick(kind: Literal["cat", "dog"]) -> str:
        """Pick a pet."""
        return kind

    loop = use_tools.with_options(temperature=0, max_tokens=60)
    with pytest.raises(StepLimitError) as stopped:
        await loop(chat, tools=[pick], first_tool="pick", max_steps=1)
    assert stopped.value.memory[-1].text in ("cat", "dog")


async def test_past_calls_of_another_provider_are_accepted(memory):
    call = ToolCall("ping", id="functions.ping:0", provider_data={"extra_content": {"a": "b"}})
    past = [
        Memory("assistant", "", tool_calls=[call], provider_data={"origin": "x", "items": []}),
        Memory("tool", "Pong.", tool_call_id=call.id),
    ]
    _, text = await step(max_tokens=4)(memory + past)
    assert text
