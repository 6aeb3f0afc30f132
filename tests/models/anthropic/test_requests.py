import asyncio

import anthropic
import pytest
from pydantic import BaseModel, Field

from soulmem import (
    AnthropicModel,
    AudioPart,
    AuthError,
    ChatMemory,
    ImagePart,
    Memory,
    ToolCall,
    UsageError,
    create_cognitive_step,
    use_tools,
)
from soulmem.models import model_from_name
from tests.support.wire_formats import MESSAGES, Call, Text, Thought
from tests.support.wire_server import completion, failure

KEY = "private-0123456789"
say = create_cognitive_step(command="Speak.")
OK = MESSAGES.whole(Text("Fine."))
THINKS_AND_CALLS = MESSAGES.streamed(Thought("H", "m."), Text("Wait."), Call("ping", [""]))
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "sealed"}


def ping() -> str:
    """Check the line."""
    return "Pong."


def blocks(message):
    return [
        {k: v for k, v in block.items() if k != "cache_control"} for block in message["content"]
    ]


def text(words):
    return {"type": "text", "text": words}


async def test_a_request_has_its_system_text_apart_and_no_blank_block(serve):
    server, memory = serve(OK, format="messages")
    image = ImagePart("data:image/png;base64,AAAA")
    records = [("system", "Be Bob."), ("user", " \n"), ("assistant", "Yes?"), ("user", ["", image])]
    memory, _ = await say(memory.replace(Memory(*record) for record in records))
    source = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    (body,) = server.bodies
    assert body["system"] == [text("Be Bob.")]
    assert [message["role"] for message in body["messages"]] == ["user", "assistant", "user"]
    assert body["messages"][-1]["content"] == [{"type": "image", "source": source}, text("Speak.")]
    usage = memory.usage
    assert (usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens) == (9, 5, 2)
    with pytest.raises(UsageError, match="transcript"):
        await say(memory.replace([Memory("user", [AudioPart("AA==")])]))


async def test_thinking_goes_back_unchanged_while_all_before_it_is(serve):
    server, memory = serve(THINKS_AND_CALLS, OK, format="messages")
    memory, _ = await use_tools(memory, tools=[ping])
    asked, answered = server.bodies[1]["messages"][-2:]
    call = {"type": "tool_use", "id": "a", "name": "ping", "input": {}}
    assert blocks(asked) == [THOUGHT, text("Wait."), call]
    assert blocks(answered) == [
        {"type": "tool_result", "tool_use_id": "a", "content": [text("Pong.")]}
    ]

    await use_tools(memory.with_blocks(ChatMemory()), tools=[ping])
    assert blocks(server.bodies[2]["messages"][1]) == [text("Wait."), call]


async def test_a_model_that_insists_on_its_thinking_gets_it_after_a_change(serve):
    def older(body):
        lacks = len(body["messages"]) > 1 and THOUGHT not in body["messages"][1]["content"]
        return failure(400, "Expected `thinking` or `redacted_thinking`.") if lacks else OK

    server, memory = serve(THINKS_AND_CALLS, older, format="messages")
    assert (await use_tools(memory, "Be quick.", tools=[ping]))[1] == "Wait.\n\nFine."
    result, command = blocks(server.bodies[-1]["messages"][-1])
    assert (result["type"], command) == ("tool_result", text("Be quick."))


async def test_calls_of_other_servers_get_legal_ids_of_their_own(serve):
    server, memory = serve(OK, format="messages")
    for _ in range(2):
        memory += [
            Memory("assistant", " ", tool_calls=[ToolCall("ping", id="functions.ping:0")]),
            Memory("tool", "", tool_call_id="functions.ping:0", metadata={"error": True}),
        ]
    await use_tools(memory, tools=[ping])
    (first,), (result,), (second,), (last,) = map(blocks, server.bodies[0]["messages"][1:])
    assert first["id"].isalnum() and first["id"] != second["id"] == last["tool_use_id"]
    assert result == {"type": "tool_result", "tool_use_id": first["id"], "is_error": True}


async def test_past_calls_go_as_text_when_no_tools_are_offered(serve):
    server, memory = serve(THINKS_AND_CALLS, OK, format="messages")
    memory, _ = await use_tools(memory, tools=[ping])
    await say(memory)
    sent = str(server.bodies[-1]["messages"])
    assert "Pong." in sent and "'tool_use'" not in sent and "'tool_result'" not in sent


async def test_a_schema_goes_in_the_prompt_if_the_api_would_change_its_meaning(serve):
    class Pet(BaseModel):
        age: int = Field(ge=1)

    replies = [MESSAGES.whole(Text(each)) for each in ('{"age": 2}', '{"cats": 2}')]
    server, memory = serve(*replies, format="messages")
    assert (await create_cognitive_step(command="Go.", schema=Pet)(memory))[1] == Pet(age=2)
    assert (await create_cognitive_step(command="Go.", schema=dict[str, int])(memory))[1] == {
        "cats": 2
    }
    closed, open_ = server.bodies
    assert "minimum" not in closed["output_config"]["format"]["schema"]["properties"]["age"]
    assert "output_config" not in open_ and "JSON Schema" in str(open_["messages"])


async def test_the_context_window_comes_from_the_models_entry(serve):
    _, memory = serve(OK, format="messages", pages={"/v1/models/m": {"max_input_tokens": 200_000}})
    await memory.model.prepare()
    assert memory.model.context_window == 200_000


async def test_the_environments_key_goes_only_to_its_own_server(serve, monkeypatch):
    server, memory = serve(OK, format="messages")
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"X-Token: {KEY}")
    await say(memory)
    assert KEY not in str(server.headers[0])

    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    await say(memory.with_model("anthropic/claude"))
    assert KEY in str(server.headers[1])


@pytest.mark.parametrize("provider", ["ANTHROPIC", "OPENAI", "GROQ"])
def test_a_new_key_never_goes_to_the_server_that_was_set_before(serve, monkeypatch, provider):

    reply = OK if provider == "ANTHROPIC" else completion("Fine.")
    (old, memory), (new, _) = serve(reply), serve(reply)
    name, made = f"{provider.lower()}/m", []
    for server, key in [(old, "old-key"), (new, "new-key")]:
        monkeypatch.setenv(f"{provider}_BASE_URL", server.base_url)
        monkeypatch.setenv(f"{provider}_API_KEY", key)
        made.append(model_from_name(name))
        for model in (name, made[0]):
            asyncio.run(say(memory.with_model(model)))
    assert [("old-key" in str(headers)) for headers in old.headers] == [True] * 3
    assert ["new-key" in str(headers) for headers in (*old.headers, *new.headers)] == [
        False
    ] * 3 + [True]


async def test_keys_appear_in_no_repr_log_or_error(serve, caplog):
    caplog.set_level("DEBUG")
    _, memory = serve(failure(401, f"invalid x-api-key {KEY}"), format="messages", api_key=KEY)
    with pytest.raises(AuthError) as raised:
        await say(memory)
    assert KEY not in f"{raised.value} {memory.model!r} {vars(memory.model)} {caplog.text}"
    assert raised.value.__context__ is None


async def test_a_client_of_the_users_is_used_as_it_is(serve):
    server, memory = serve(OK)
    async with anthropic.AsyncAnthropic(base_url=server.url, api_key=KEY) as client:
        assert (await say(memory.with_model(AnthropicModel("m", client=client))))[1] == "Fine."
    assert server.paths == ["/v1/messages"]
    with pytest.raises(UsageError, match="AsyncAnthropic"):
        AnthropicModel("m", client=anthropic.Anthropic(base_url=server.url, api_key=KEY))
