"""Steps against a real server. Its model is tiny, so these check shapes and never wit."""

from typing import Annotated, Literal

import instructor
import pytest
from pydantic import BaseModel, Field

from soulmem import (
    ContextOverflowError,
    InstructorModel,
    Memory,
    OpenAIModel,
    TruncatedError,
    WorkingMemory,
    create_cognitive_step,
)
from tests.support.llama_server import CONTEXT, llama_server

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


@pytest.fixture
def memory(url):
    records = [Memory("system", "You are Bob."), Memory("user", "Hi!")]
    return WorkingMemory("Bob", records, model=OpenAIModel("smol", base_url=url))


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
async def test_typed_steps_give_their_type(memory, schema, kind):
    after, value = await step(schema)(memory)
    assert type(value) is kind
    assert after.usage.calls == 1


async def test_a_list_streams_as_partial_lists(memory):
    async with step(Annotated[list[Word], Field(min_length=3, max_length=3)]).stream(memory) as s:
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


async def test_instructor_gives_a_typed_value(memory, url):
    mode = instructor.Mode.JSON_SCHEMA
    model = InstructorModel("openai/smol", base_url=url, api_key="none", mode=mode)
    assert type((await step(Pet)(memory.with_model(model)))[1]) is Pet
