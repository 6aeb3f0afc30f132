"""LocalModel on the real starter model. These check the form of a reply, not its quality."""

import json
import pickle
from datetime import date
from typing import Annotated, Any, Literal

import anyio
import pytest
from pydantic import BaseModel, Field, TypeAdapter

from soulmem import (
    AudioPart,
    ContextOverflowError,
    ImagePart,
    LocalModel,
    Memory,
    Options,
    Request,
    TruncatedError,
    UsageError,
    WorkingMemory,
    create_cognitive_step,
)
from soulmem.steps.tokens import context_window_of
from tests.support.local import edit_json, local_model
from tests.support.loops import on_both_loops

pytestmark = pytest.mark.real_model


class Person(BaseModel):
    name: str
    age: int
    height: float


class Search(BaseModel):
    tool: Literal["search"]
    about: Person


class Answer(BaseModel):
    tool: Literal["answer"]
    text: str


class Tree(BaseModel):
    tall: bool
    branches: list["Tree"]


def ask(content, schema=None, **options):
    options = Options(**{"max_tokens": None if schema else 8, "temperature": 0} | options)
    return Request((Memory("user", content),), schema, options=options)


@on_both_loops
async def test_stream_adds_up_to_the_reply_and_counts_usage():
    *pieces, reply = [item async for item in local_model().stream(ask("Tell a long story."))]
    assert len(pieces) > 1
    assert "".join(pieces) == reply.text
    assert reply.incomplete
    assert (reply.usage.output_tokens, reply.usage.calls) == (8, 1)
    assert reply.usage.input_tokens > 5


@pytest.mark.parametrize(
    "schema",
    [
        bool,
        int,
        date,
        Annotated[float, Field(gt=0, le=1)],
        Literal["tea", "tea with milk", "é"],
        list[str],
        set[Literal["a", "b"]],
        tuple[bool, int],
        dict[str, bool],
        dict[str, Any],
        Person,
        Search | Answer,
        Annotated[Search | Answer, Field(discriminator="tool")],
        Tree,
    ],
    ids=lambda schema: str(schema)[:40],
)
async def test_reply_follows_the_schema(schema):
    reply = await local_model().complete(ask("Describe Ada, who is 36 and likes tea.", schema))
    assert not reply.incomplete
    TypeAdapter(schema).validate_json(reply.text)


@pytest.mark.parametrize("schema", [str, int, float, list[bool], Answer])
async def test_typed_reply_ends_even_if_the_model_never_would(schema):
    space, newline, seven, comma, word = 216, 198, 39, 28, 260
    bias = dict.fromkeys([space, newline], 30.0) if schema in (int, float) else {word: 90.0}
    bias |= {seven: 80.0, comma: 70.0}
    # Token ids are whole numbers, and JSON keys are text.
    extra = {"logit_bias": {str(token): weight for token, weight in bias.items()}}
    reply = await local_model().complete(ask("Go on for ever.", schema, extra=extra))
    assert not reply.incomplete
    assert len(reply.text) < 300
    TypeAdapter(schema).validate_json(reply.text)


async def test_schema_keeps_its_own_larger_limit():
    schema = Annotated[list[bool], Field(min_length=9)]
    assert len(json.loads((await local_model().complete(ask("Flip coins.", schema))).text)) == 9


async def test_cut_object_is_an_error():
    step = create_cognitive_step(command="Who?", schema=Person).with_options(max_tokens=3)
    with pytest.raises(TruncatedError):
        await step(WorkingMemory("Bobby", model=local_model()))


@on_both_loops
async def test_concurrent_calls_each_get_their_own_reply():
    replies = {}

    async def say(word):
        replies[word] = json.loads((await local_model().complete(ask("Hi", Literal[word]))).text)

    async with anyio.create_task_group() as group:
        for word in ("one", "two two", "three three three"):
            group.start_soon(say, word)
    assert len(replies) == 3
    assert all(word == reply for word, reply in replies.items())


@pytest.mark.parametrize("token", ["<|im_end|>", "<|im_start|>", "<|endoftext|>", "<repo_name>"])
async def test_control_token_in_text_stays_text(token):
    plain = await local_model().complete(ask("Say ", max_tokens=1))
    tagged = await local_model().complete(ask(["Say ", token], max_tokens=1))
    assert tagged.usage.input_tokens - plain.usage.input_tokens > 3


async def test_start_that_a_recent_prompt_shared_counts_as_cached():
    first = await local_model().complete(ask("Bees visit tulips. " * 5 + "Why?", max_tokens=1))
    second = await local_model().complete(ask("Bees visit tulips. " * 5 + "When?", max_tokens=1))
    assert first.usage.cached_tokens + 15 < second.usage.cached_tokens < second.usage.input_tokens


async def test_context_window_is_that_of_the_loaded_model(folder):
    edit_json(folder / "config.json", max_position_embeddings=300)
    model = LocalModel(folder)
    assert await context_window_of(model) == 300
    assert (await model.complete(ask("word " * 250, max_tokens=100))).usage.output_tokens < 50


async def test_prompt_that_does_not_fit_is_an_overflow():
    with pytest.raises(ContextOverflowError, match="8,192 tokens"):
        await local_model().complete(ask("word " * 9000))


@pytest.mark.parametrize(
    ("part", "named"),
    [(ImagePart("data:image/png;base64,AA=="), "an image"), (AudioPart("AA=="), "audio")],
)
async def test_image_and_audio_are_refused(part, named):
    with pytest.raises(UsageError, match=f"only text.*{named}"):
        await local_model().complete(ask(["What is this?", part]))


async def test_unknown_extra_field_is_named():
    with pytest.raises(UsageError, match="top_q"):
        await local_model().complete(ask("Hi", extra={"top_q": 1}))


async def test_switch_forbids_requests(monkeypatch):
    monkeypatch.setenv("SOULMEM_NO_REAL_MODELS", "1")
    with pytest.raises(UsageError, match="forbids"):
        await local_model().complete(ask("Hi"))


def test_only_the_default_is_the_starter():
    assert pickle.loads(pickle.dumps(local_model())).is_starter
    assert not LocalModel("HuggingFaceTB/SmolLM3-3B").is_starter


@pytest.mark.parametrize("name", ["", " ", None, 3])
def test_name_must_be_text_or_a_path(name):
    with pytest.raises(UsageError, match="does not name a model"):
        LocalModel(name)
