from contextlib import nullcontext

import pytest
from pydantic import BaseModel

import soulmem
from soulmem import Memory, StepLimitError, ToolCall, create_cognitive_step, use_tools
from tests.support.wire_cases import CASES, TEA, call, calls
from tests.support.wire_server import completion, delta
from tests.support.wire_siblings import SIBLINGS

ERRORS = {
    "auth": soulmem.AuthError,
    "context_overflow": soulmem.ContextOverflowError,
    "invalid_output": soulmem.InvalidOutputError,
    "provider": soulmem.ProviderError,
    "rate_limit": soulmem.RateLimitError,
    "refused": soulmem.RefusalError,
    "truncated": soulmem.TruncatedError,
}


class Person(BaseModel):
    name: str
    age: int


def remember(text: str) -> str:
    """Keep a note."""
    return "Kept."


def ping() -> str:
    """Check the line."""
    return "Pong."


async def run(step, memory, stream, **arguments):
    if not stream:
        return await step(memory, **arguments)
    async with step.stream(memory, **arguments) as pieces:
        text = "".join([piece async for piece in pieces])
        memory, value = await pieces.result()
    assert text == value or not isinstance(value, str)
    return memory, value


async def outcome(case, memory):
    if case["mode"] != "tools":
        schema = Person if case["mode"] == "structured" else None
        step = create_cognitive_step(command="Go.", schema=schema)
        _, value = await run(step, memory, case["stream"])
        return {"value": value.model_dump() if schema else value}
    with pytest.raises(StepLimitError) as stopped:
        await run(use_tools, memory, case["stream"], tools=[remember, ping], max_steps=1)
    _, asked, *results = stopped.value.memory
    ids = [each.id for each in asked.tool_calls]
    assert [result.tool_call_id for result in results] == ids
    assert all(ids) and len(set(ids)) == len(ids)
    return {"tool_calls": [{"name": c.name, "arguments": c.arguments} for c in asked.tool_calls]}


def byte_by_byte(reply):
    if "sse" not in reply:
        return reply
    return reply | {"sse": [bytes([byte]) for byte in "".join(reply["sse"]).encode()]}


@pytest.mark.parametrize("split", [dict, pytest.param(byte_by_byte, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES + SIBLINGS, ids=lambda case: case["id"])
async def test_each_reply_has_its_right_outcome(case, split, serve):
    server, memory = serve(*map(split, case["replies"]), format=case.get("format", "chat"))
    expect = case["expect"]
    error = ERRORS.get(expect.get("error"))
    with pytest.raises(error, match=expect.get("words")) if error else nullcontext():
        assert await outcome(case, memory) == expect
    assert len(server.bodies) == case.get("expect_requests", len(server.bodies))


async def test_reasoning_and_signatures_go_back_with_the_tool_call(serve):
    signature = {"google": {"thought_signature": "c2ln"}}
    block = {"type": "reasoning.text", "index": 0}
    first = calls(
        delta(reasoning_content="Note ", reasoning_details=[block | {"text": "Note "}]),
        delta(reasoning_content="it.", reasoning_details=[block | {"text": "it."}]),
        delta(reasoning_details=[block | {"signature": "abc"}]),
        call(TEA, "remember", id="a", extra_content=signature),
    )
    server, memory = serve(first, completion("Done."))
    memory, _ = await run(use_tools, memory, True, tools=[remember])

    asked, result = server.bodies[1]["messages"][-2:]
    assert asked["reasoning_content"] == memory[1].reasoning == "Note it."
    assert asked["reasoning_details"] == [block | {"text": "Note it.", "signature": "abc"}]
    assert asked["tool_calls"][0]["extra_content"] == signature
    assert result == {"role": "tool", "tool_call_id": "a", "content": "Kept."}


async def test_arguments_that_were_not_json_go_back_as_json(serve):
    server, memory = serve(calls(call("{tea", "remember", id="a")), completion("Sorry."))
    await use_tools(memory, tools=[remember])
    asked, result = server.bodies[1]["messages"][-2:]
    assert asked["tool_calls"][0]["function"]["arguments"] == "{}"
    assert "not a JSON object: {tea" in result["content"]

    brought = ToolCall("remember", id="a", malformed="{tea")
    history = [
        Memory("assistant", "", tool_calls=[brought]),
        Memory("tool", "No", tool_call_id="a"),
    ]
    await use_tools(memory + history)
    asked, _ = server.bodies[2]["messages"][-2:]
    assert asked["tool_calls"][0]["function"]["arguments"] == '{"invalid_json":"{tea"}'


async def test_reasoning_is_kept_but_not_resent_after_a_plain_answer(serve):
    server, memory = serve(completion("Hi.", reasoning="Be brief."))
    say = create_cognitive_step(command="Go.")
    memory, _ = await say(memory)
    await say(memory)
    assert memory[-1].reasoning == "Be brief."
    assert {"role": "assistant", "content": "Hi."} in server.bodies[1]["messages"]
