"""The official client, talking to a soul."""

import openai
import pytest

from soulmem import ChatMemory, ProviderError, Reply, Usage
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog
from soulmem.testing import FakeModel
from tests.server.serving import TOKEN, client_of, ok, say, serving, transcript
from tests.support.local import local_model
from tests.support.souls import blueprint, echo

HI = [{"role": "user", "content": "hi"}]


def client(api, key=TOKEN):
    url = str(api.base_url.join("/v1"))
    return openai.AsyncOpenAI(base_url=url, api_key=key, http_client=client_of(url))


def text_of(chunks):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


async def test_model_is_the_blueprint(api):
    async with client(api) as ai:
        assert [model.id async for model in ai.models.list()] == ["Ada"]
        assert (await ai.models.retrieve("Ada")).id == "Ada"


async def test_only_the_newest_user_message_is_perceived(api):
    messages = [
        {"role": "system", "content": "Be someone else."},
        {"role": "user", "content": "old"},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "user", "content": [{"type": "text", "text": "new"}]},
    ]
    async with client(api) as ai:
        done = await ai.chat.completions.create(model="Ada", messages=messages, temperature=0)
    openai.types.chat.ChatCompletion.model_validate(done.to_dict())
    assert done.choices[0].message.content == "You said new"
    assert done.usage.total_tokens == done.usage.prompt_tokens + done.usage.completion_tokens > 0
    assert await transcript(api, "default") == ["new", "You said new"]


async def test_stream_has_the_chunks_that_openai_sends(api):
    options = {"stream": True, "stream_options": {"include_usage": True}, "user": "sam"}
    async with client(api) as ai:
        stream = await ai.chat.completions.create(model="Ada", messages=HI, **options)
        chunks = [chunk async for chunk in stream]
    for chunk in chunks:
        type(chunk).model_validate(chunk.to_dict())
    assert chunks[0].choices[0].delta.role == "assistant"
    assert chunks[-2].choices[0].finish_reason == "stop"
    assert chunks[-1].usage.completion_tokens > 0
    assert await transcript(api) == ["hi", text_of(chunks)]


async def test_cached_tokens_are_reported_by_both_apis():
    class Caching(FakeModel):
        async def complete(self, request):
            return Reply("Hi.", usage=Usage(90, 2, 1, cached_tokens=60, cache_write_tokens=20))

    async def twice(memory, turn):
        for _ in range(2):
            memory, _ = await external_dialog(memory)
        return memory

    async with serving(blueprint(twice), model=Caching()) as api, client(api) as ai:
        done = await ai.chat.completions.create(model="Ada", messages=HI)
        revision = ok(await api.get("/souls/default/history/1"))
    assert (done.usage.prompt_tokens, done.usage.prompt_tokens_details.cached_tokens) == (180, 120)
    usages = [revision["usage"], revision["steps"][0]["usage"]]
    assert [(u["cached_tokens"], u["cache_write_tokens"]) for u in usages] == [(120, 40), (60, 20)]


async def test_end_users_key_picks_their_soul_and_a_repeat_runs_once(api):
    await say(api, "first")
    async with client(api, ok(await api.post("/souls/sam/token"))["token"]) as ai:
        for _ in range(2):
            headers = {"Idempotency-Key": "k1"}
            await ai.chat.completions.create(model="Ada", messages=HI, extra_headers=headers)
    assert (await transcript(api))[2:] == ["hi", "You said hi"]


@pytest.mark.parametrize(
    ("key", "fields", "error", "param"),
    [
        ("wrong", {}, openai.AuthenticationError, None),
        (TOKEN, {"model": "gpt"}, openai.NotFoundError, "model"),
        (TOKEN, {"messages": []}, openai.BadRequestError, "messages"),
        (TOKEN, {"messages": "hi"}, openai.BadRequestError, "messages"),
        (TOKEN, {"n": 2}, openai.BadRequestError, "n"),
        (TOKEN, {"user": "x" * 501}, openai.BadRequestError, None),
    ],
)
async def test_refusals_are_the_clients_own_errors(api, key, fields, error, param):
    async with client(api, key) as ai:
        with pytest.raises(error) as raised:
            await ai.chat.completions.create(**{"model": "Ada", "messages": HI} | fields)
    assert raised.value.param == param


async def test_failed_turn_is_not_repeated_by_the_client():
    model = FakeModel([ProviderError("down")] * 3)
    async with serving(model=model) as api, client(api) as ai:
        with pytest.raises(openai.InternalServerError, match="down"):
            await ai.chat.completions.create(model="Ada", messages=HI, stream=True)
    assert len(model.requests) == 1


async def test_failure_in_mid_stream_raises_in_the_client():
    async def broken(memory, turn):
        await echo(memory, turn)
        raise ProviderError("cut off")

    async with serving(blueprint(broken)) as api, client(api) as ai:
        stream = await ai.chat.completions.create(model="Ada", messages=HI, stream=True)
        with pytest.raises(openai.APIError, match="cut off"):
            async for _ in stream:
                pass


@pytest.mark.real_model
async def test_streamed_conversation_on_the_real_local_model():
    ada = Blueprint("Ada", blocks=ChatMemory(persona="I am Ada, a tutor.", human=""))

    @ada.process
    async def talk(memory, turn):
        brief = external_dialog.with_options(max_tokens=24, temperature=0)
        memory, _ = await turn.say(brief.stream(memory, "Reply in one sentence."))
        return memory

    messages = []
    async with serving(ada, model=local_model()) as api, client(api) as ai:
        for question in ("Hello, I am Sam. Who are you?", "What is a fraction?"):
            messages.append({"role": "user", "content": question})
            stream = await ai.chat.completions.create(model="Ada", messages=messages, stream=True)
            chunks = [chunk async for chunk in stream]
            assert len(chunks) > 3
            messages.append({"role": "assistant", "content": text_of(chunks)})
        assert await transcript(api, "default") == [message["content"] for message in messages]
