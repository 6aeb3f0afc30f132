import asyncio
import json
import pickle
import threading
from enum import Enum

import anthropic
import anyio
import instructor
import openai
import pytest
from pydantic import BaseModel

import soulmem
from soulmem import ImagePart, InstructorModel, Memory, create_cognitive_step, use_tools
from tests.support.wire_server import completion, failure, streamed

KEY = "private-0123456789"
ADA = {"name": "Ada", "age": 36}


class Person(BaseModel):
    name: str
    age: int


class Mood(Enum):
    CALM = "calm"


say = create_cognitive_step(command="Speak.")
who = create_cognitive_step(command="Who?", schema=Person)


def message(*blocks, stop="end_turn"):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 4, "output_tokens": 4}
    head = {"id": "m", "type": "message", "role": "assistant", "model": "claude", "usage": usage}
    return {"json": head | {"content": blocks, "stop_reason": stop}}


def text(words):
    return {"type": "text", "text": words}


def tool(arguments, stop="tool_use"):
    return message({"type": "tool_use", "id": "a", "name": "Person", "input": arguments}, stop=stop)


def named(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


OPENING = [
    named("message_start", message=message(stop=None)["json"]),
    named("content_block_delta", delta={"type": "thinking_delta", "thinking": "Hm."}),
    named("content_block_start", content_block=text("")),
    named("ping"),
    named("content_block_delta", delta={"type": "text_delta", "text": "Hel"}),
    named("content_block_delta", delta={"type": "text_delta", "text": "lo"}),
]
ENDING = [
    named("message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": 7}),
    named("message_stop"),
]


@pytest.fixture
def claude(serve, monkeypatch):
    def claude(*replies):
        server, memory = serve(*replies)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        return server, memory.with_model(InstructorModel("anthropic/claude"))

    return claude


async def test_a_text_step_is_a_valid_anthropic_request(claude):
    server, memory = claude(message({"type": "thinking", "thinking": "Hm."}, text("Hello")))
    image = ImagePart("data:image/png;base64,AAAA")
    records = [Memory("system", "Be Bob."), Memory("user", ["{{ 7*7 }}", image], name="Sam")]
    step = say.with_options(temperature=0, extra={"top_k": 3}, headers={"X-A": "b"})
    memory, value = await step(memory.replace(records))

    assert (value, memory[-1].reasoning, memory.usage) == ("Hello", "Hm.", soulmem.Usage(9, 4, 1))
    assert memory.usage.cached_tokens == 4
    source = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    content = [text("{{ 7*7 }}"), {"type": "image", "source": source}, text("Speak.")]
    assert server.bodies[0] == {
        "model": "claude",
        "max_tokens": 4096,
        "temperature": 0,
        "top_k": 3,
        "system": [text("Be Bob.")],
        "messages": [{"role": "user", "content": content}],
    }
    assert server.headers[0]["X-A"] == "b"


async def test_a_value_is_the_users_own_class_and_a_wrong_one_is_asked_for_again(claude):
    server, memory = claude(tool({"name": "Ada"}), tool(ADA))
    memory, person = await who(memory)
    assert type(person) is Person
    assert pickle.loads(pickle.dumps(person)) == Person(**ADA)
    assert memory.usage == soulmem.Usage(18, 8, 2)
    assert server.bodies[0]["tools"][0]["input_schema"]["required"] == ["name", "age"]


@pytest.mark.parametrize(
    ("schema", "sent", "value"),
    [(list[str], ["a", "b"], ["a", "b"]), (Mood, "calm", Mood.CALM), (bool, False, False)],
)
async def test_bare_types_work_when_streamed(claude, schema, sent, value):
    _, memory = claude(tool({"value": sent}))
    async with create_cognitive_step(command="Go.", schema=schema).stream(memory) as stream:
        assert [partial async for partial in stream.partials()] == [sent]
        assert (await stream.result())[1] == value


@pytest.mark.parametrize(
    ("reply", "error", "requests"),
    [
        (tool({"name": "Ada", "age": 3}, stop="max_tokens"), soulmem.TruncatedError, 1),
        ({"text": '{"id": "m"', "then": "close"}, soulmem.TruncatedError, 1),
        (message(stop="refusal"), soulmem.RefusalError, 1),
        (message(text("I would rather chat.")), soulmem.InvalidOutputError, 3),
        (failure(401, f"invalid x-api-key {KEY}"), soulmem.AuthError, 1),
        (failure(400, "Your credit balance is too low"), soulmem.AuthError, 1),
        (failure(400, "prompt is too long"), soulmem.ContextOverflowError, 1),
        (failure(429, "Slow down", type="rate_limit_error"), soulmem.RateLimitError, 3),
        (failure(529, "Overloaded", type="overloaded_error"), soulmem.ProviderError, 3),
        (failure(200, "Something broke"), soulmem.ProviderError, 1),
    ],
)
async def test_failures_are_our_errors(claude, reply, error, requests, caplog):
    server, memory = claude(reply)
    with pytest.raises(error) as raised:
        await who(memory)
    assert len(server.bodies) == requests
    assert KEY not in f"{raised.value} {raised.value.__context__} {caplog.text}"


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_text_streams_in_pieces(claude, backend):
    server, memory = claude({"sse": OPENING + ENDING})

    async def main():
        async with say.stream(memory) as stream:
            assert [piece async for piece in stream] == ["Hel", "lo"]
            return (await stream.result())[0]

    after = anyio.run(main, backend=backend)
    assert (after[-1].reasoning, after.usage) == ("Hm.", soulmem.Usage(9, 7, 1))
    assert server.left_open() == 0


@pytest.mark.parametrize(
    ("ending", "error"),
    [
        ([], soulmem.TruncatedError),
        ([named("error", error={"message": "Oops"})], soulmem.ProviderError),
    ],
)
async def test_a_stream_that_ends_early_has_no_result(claude, ending, error):
    _, memory = claude({"sse": OPENING + ending})
    with pytest.raises(error):
        async with say.stream(memory) as stream:
            await stream.result()


async def test_leaving_a_stream_early_closes_its_connection(claude):
    server, memory = claude({"sse": OPENING, "then": "hang"})
    async with say.stream(memory) as stream:
        await anext(stream)
    await anyio.sleep(0.01)
    assert server.left_open() == 0


async def test_tools_are_called_as_json(claude):
    def double(number: int) -> int:
        """Double a number."""
        return number * 2

    call = {"tool": "double", "arguments": {"number": 21}}
    server, memory = claude(tool({"value": call}), tool({"value": {"reply": "Done."}}))
    assert (await use_tools(memory, tools=[double]))[1] == "Done."
    assert "42" in server.bodies[1]["messages"][-1]["content"]


@pytest.mark.parametrize("mode", ["JSON", "JSON_SCHEMA", "PARALLEL_TOOLS"])
async def test_a_sync_anthropic_client_works_in_each_mode(serve, mode):
    server, memory = serve(tool(ADA) if "TOOLS" in mode else message(text(json.dumps(ADA))))
    with anthropic.Anthropic(base_url=server.url, api_key=KEY) as sdk:
        client = instructor.from_anthropic(sdk, mode=instructor.Mode[mode])
        _, person = await who(memory.with_model(InstructorModel(client, model="claude")))
    assert person == Person(**ADA)
    assert "age" in str(server.bodies[0])


FUNCTION = {"name": "Person", "arguments": json.dumps(ADA)}
CALLED = completion(None, "tool_calls", tool_calls=[{"id": "a", "function": FUNCTION}])
RESPONDED = {"status": "completed", "output": [{"type": "function_call", **FUNCTION}]}


@pytest.mark.parametrize(
    ("mode", "reply"),
    [
        ("TOOLS", CALLED),
        ("PARALLEL_TOOLS", CALLED),
        ("JSON", completion(json.dumps(ADA))),
        ("JSON_SCHEMA", completion(json.dumps(ADA))),
        ("MD_JSON", completion(f"Here you are:\n```json\n{json.dumps(ADA)}\n```")),
        ("RESPONSES_TOOLS", {"json": RESPONDED}),
    ],
)
async def test_an_openai_client_works_in_each_mode(serve, mode, reply):
    server, memory = serve(reply)
    async with openai.AsyncOpenAI(base_url=server.base_url, api_key=KEY) as sdk:
        client = instructor.from_openai(sdk, mode=instructor.Mode[mode], model="m")
        _, person = await who(memory.with_model(InstructorModel(client)))
    assert person == Person(**ADA)
    assert len(server.bodies) == 1
    assert "'age'" in str(server.bodies[0]).replace('"', "'")


async def test_an_openai_compatible_provider_streams_text(serve):
    server, memory = serve(streamed("Hel", "lo"))
    model = InstructorModel("together/m", base_url=server.base_url, api_key=KEY)
    async with say.stream(memory.with_model(model)) as stream:
        assert [piece async for piece in stream] == ["Hel", "lo"]
        assert (await stream.result())[0].usage == soulmem.Usage(9, 4, 1)


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
async def test_a_body_is_read_after_a_gateways_comments_unless_it_is_cut(serve, kind):
    hello, ada = (json.dumps(reply["json"]) for reply in (completion("Hello"), CALLED))
    server, memory = serve(
        *(
            {"text": f": WAIT\n\n: WAIT\r\n{body}", "headers": {"content-type": kind}}
            for body in (hello, ada, hello[:-1])
        )
    )
    memory = memory.with_model(InstructorModel("together/m", base_url=server.base_url, api_key=KEY))
    assert (await say(memory))[1] == "Hello"
    assert (await who(memory))[1] == Person(**ADA)
    with pytest.raises(soulmem.ProviderError):
        await say(memory)


def gemini(finish):
    parts = [{"text": "Hm.", "thought": True}, {"text": "Hello"}]
    usage = {"prompt_token_count": 9, "candidates_token_count": 3, "thoughts_token_count": 1}
    candidate = {"content": {"parts": parts}, "finish_reason": finish}
    return {"candidates": [candidate], "usage_metadata": usage}


def bedrock(finish):
    output = {"message": {"content": [{"text": "Hello"}]}}
    return {"output": output, "stopReason": finish, "usage": {"inputTokens": 9, "outputTokens": 4}}


def cohere(finish):
    usage = {"tokens": {"input_tokens": 9.0, "output_tokens": 4.0}}
    return {"message": {"content": [text("Hello")]}, "finish_reason": finish, "usage": usage}


@pytest.mark.parametrize("finish", ["STOP", "MAX_TOKENS"])
@pytest.mark.parametrize("shape", [gemini, bedrock, cohere])
async def test_other_providers_replies_are_read(shape, finish):
    async def create(**_):
        return shape(finish)

    model = InstructorModel(instructor.from_litellm(create), model="m")
    memory, value = await say(soulmem.WorkingMemory("Bob", model=model))
    assert (value, memory.usage) == ("Hello", soulmem.Usage(9, 4, 1))
    assert memory[-1].incomplete is (finish == "MAX_TOKENS")


async def test_mistakes_name_their_fix(claude, monkeypatch):
    server, memory = claude(message(text("Hello")))
    with pytest.raises(soulmem.UsageError, match="Jinja"):
        await say.with_options(extra={"context": {}})(memory)
    with pytest.raises(soulmem.UsageError, match="Supported providers"):
        await say(memory.with_model("antropic/claude"))
    with pytest.raises(soulmem.UsageError, match="from_anthropic"):
        InstructorModel(object())
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(soulmem.AuthError, match="API key"):
        await say(memory.with_model(InstructorModel("anthropic/claude")))
    assert not server.bodies


async def test_bedrocks_async_client_does_not_block_the_event_loop():
    loop_ran = threading.Event()

    async def create(**_):  # Like instructor's own, it calls a blocking SDK without awaiting.
        assert loop_ran.wait(20)
        return bedrock("end_turn")

    client = instructor.from_litellm(create)
    client.provider = instructor.Provider.BEDROCK
    asyncio.get_running_loop().call_soon(loop_ran.set)
    memory = soulmem.WorkingMemory("Bob", model=InstructorModel(client, model="m"))
    assert (await say(memory))[1] == "Hello"


@pytest.mark.parametrize(
    ("chosen", "sent"),
    [
        ({}, []),
        ({"safety_settings": {"HATE": "LOW"}}, [{"category": "HATE", "threshold": "LOW"}]),
        ({"config": {"safety_settings": ["own"]}}, ["own"]),
    ],
)
async def test_geminis_safety_filters_change_only_as_the_user_asks(chosen, sent):
    seen = {}

    async def create(**arguments):
        seen.update(arguments)
        return gemini("STOP")

    client = instructor.from_litellm(create)
    client.provider = instructor.Provider.GENAI
    await say(soulmem.WorkingMemory("Bob", model=InstructorModel(client, model="m", **chosen)))
    assert seen["safety_settings"] == sent  # Only for a list does instructor add no "OFF".
