"""A real Ollama, whose context is set so small that a short conversation overflows it."""

from typing import Literal

import pytest
from openai import AsyncOpenAI

from soulmem import (
    ContextOverflowError,
    Memory,
    OpenAIModel,
    WorkingMemory,
    create_cognitive_step,
    observe,
)
from soulmem.models import model_from_name
from soulmem.soul import Blueprint
from tests.support.ollama_server import CONTEXT, ollama_server

pytestmark = pytest.mark.model_server

# About 1,200 tokens. A digit is a token of its own, so the text is at least that long.
LINES = [Memory(("user", "assistant")[n % 2], f"Line {n}: {'1234567890' * 4}") for n in range(23)]
DIGITS = sum(letter.isdigit() for record in LINES for letter in record.text)
say = create_cognitive_step(command="Reply.").with_options(max_tokens=3, temperature=0)


@pytest.fixture(scope="module")
def url():
    with ollama_server() as url:
        yield url


@pytest.fixture
def model(url, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", url)
    return model_from_name("ollama/smol")


async def test_its_compatible_route_drops_messages_that_ours_reports(url):
    async with AsyncOpenAI(base_url=f"{url}/v1", api_key="none") as sdk:
        messages = [record.to_message() for record in LINES]
        plain = await sdk.chat.completions.create(model="smol", messages=messages, max_tokens=1)
    assert plain.usage.prompt_tokens <= CONTEXT

    fixed = OpenAIModel("smol", base_url=f"{url}/v1", context_window=CONTEXT)
    with pytest.raises(ContextOverflowError):
        await say(WorkingMemory("Bob", LINES, model=fixed))


async def test_a_model_learns_its_context_and_gives_a_typed_value(model):
    await model.prepare()
    assert (model.context_window, model.native_tools) == (CONTEXT, False)
    pick = create_cognitive_step(command="Pick one.", schema=Literal["cat", "dog"])
    assert (await pick(WorkingMemory("Bob", model=model)))[1] in ("cat", "dog")


async def test_a_soul_with_a_long_past_is_read_in_full(model):
    ada, traces = Blueprint("Ada", memories=LINES[:-1]), []

    @ada.process
    async def reply(memory, turn):
        with observe(traces.append):
            return (await turn.say(say.stream(memory)))[0]

    async with ada.open(model=model) as soul:
        assert (await soul.send(LINES[-1].text)).text
    (trace,) = traces
    assert trace.usage.input_tokens > max(DIGITS, CONTEXT)
    assert model.context_window == 2 * CONTEXT
