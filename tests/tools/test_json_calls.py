import json

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from soulmem import (
    Block,
    ChatMemory,
    CoreMemory,
    InvalidOutputError,
    Memory,
    Reply,
    TruncatedError,
    WorkingMemory,
    use_tools,
)
from soulmem.testing import Raw
from tests.support.local import local_model
from tests.support.tools import error_of, mind, results

TEA = {"tool": "core_memory_append", "arguments": {"label": "human", "content": "Likes tea"}}


def without_tools(*script, **fake):
    memory = mind(*script, blocks=ChatMemory(), **fake)
    memory.model.native_tools = False
    return memory


async def streamed(memory, **options):
    async with use_tools.stream(memory, **options) as stream:
        return [piece async for piece in stream], *await stream.result()


@pytest.mark.parametrize("by_option", [True, False])
async def test_calls_are_asked_for_as_json_and_remembered_as_calls(by_option):
    start = without_tools(TEA, {"reply": "Noted."})
    start.model.native_tools = by_option
    memory, reply = await use_tools(start, json_calls=by_option)
    first, second = start.model.requests
    assert not first.tools
    assert len(first.json_schema["anyOf"]) == 3
    assert "core_memory_replace" in first.messages[0].text
    assert [(r.role, r.text) for r in second.messages[-2:]] == [
        ("assistant", json.dumps(TEA)),
        ("user", "Result of core_memory_append: Done."),
    ]
    assert memory[1].tool_calls[0].arguments == TEA["arguments"]
    assert (reply, memory.blocks["human"].value) == ("Noted.", "Likes tea")


async def test_a_model_with_no_stream_method_can_be_streamed():
    class Plain:
        native_tools = False

        async def complete(self, request):
            return Reply('{"reply": "Hello"}')

    pieces, _, _ = await streamed(WorkingMemory("Ada", blocks=ChatMemory(), model=Plain()))
    assert pieces == ["Hello"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.text('a"\\\n😀é ud83{}', min_size=1), st.integers(1, 9), st.booleans())
def test_reply_streams_decoded_and_without_its_thought(tail, size, escaped):
    reply = f"Well, as it happens{tail}"
    wire = json.dumps({"inner_thoughts": 'no "reply": "x"', "reply": reply}, ensure_ascii=escaped)
    start = without_tools(TEA, Raw(f"<think>hm</think>```json\n{wire}\n```"), chunk_size=size)
    pieces, memory, value = anyio.run(lambda: streamed(start, monologue=True))
    assert "".join(pieces) == value == reply
    assert len(pieces) > 1
    assert (memory[-2].text, memory[-1].reasoning) == ('Ada thought: "no "reply": "x""', "hm")


async def test_a_reply_in_another_key_order_still_arrives():
    start = without_tools({"mood": "fine", "reply": "Hello"})
    assert (await streamed(start))[0] == ["Hello"]


async def test_what_is_neither_call_nor_reply_is_asked_for_again_and_never_streamed():
    start = without_tools(Raw("Sure!"), {"x": 1}, {"reply": "Hello"}, chunk_size=99)
    pieces, memory, _ = await streamed(start)
    assert (pieces, memory.usage.calls) == (["Hello"], 3)
    with pytest.raises(InvalidOutputError, match="JSON object"):
        await use_tools(without_tools(*[Raw("Sure!")] * 3))


async def test_bad_arguments_go_back_to_the_model():
    start = without_tools({**TEA, "arguments": [1]}, {"tool": "nope"}, {"reply": "Sorry"})
    memory, _ = await use_tools(start)
    malformed, unknown = map(error_of, results(memory))
    assert "not a JSON object" in malformed
    assert "nope" in unknown


async def test_cut_reply_is_incomplete_and_cut_call_is_an_error():
    memory, reply = await use_tools(without_tools(Raw('{"reply": "Once up\\u00', incomplete=True)))
    assert (reply, memory[-1].incomplete) == ("Once up", True)
    with pytest.raises(TruncatedError):
        await use_tools(without_tools(Raw(json.dumps(TEA)[:-5], incomplete=True)))


class Tree(BaseModel):
    name: str
    children: list["Tree"] = []


async def test_nested_and_recursive_types_need_no_references():
    def count(tree: Tree):
        return len(tree.children)

    tree = {"name": "a", "children": [{"name": "b"}]}
    start = without_tools({"tool": "count", "arguments": {"tree": tree}}, {"reply": "One"})
    memory, _ = await use_tools(start, tools=[count])
    schema = start.model.requests[0].json_schema
    assert "$ref" not in json.dumps(schema)
    assert (
        "name" in schema["anyOf"][-1]["properties"]["arguments"]["properties"]["tree"]["required"]
    )
    assert results(memory) == ["1"]


async def test_schema_leaves_no_choice_where_the_loop_leaves_none():
    start = without_tools(TEA, {"reply": "Noted."})
    await use_tools(start, first_tool=TEA["tool"], must_reply=True, max_steps=2)
    required = [request.json_schema["required"] for request in start.model.requests]
    assert required == [["tool", "arguments"], ["reply"]]


@pytest.mark.real_model
async def test_real_local_model_edits_a_block():
    blocks = CoreMemory(Block("human", "Name: Sarah"))
    start = WorkingMemory(
        "Ada", [Memory("user", "I like tea.")], blocks=blocks, model=local_model()
    )
    memory, reply = await use_tools.with_options(temperature=0)(
        start, first_tool="core_memory_append", must_reply=True, max_steps=2
    )
    written = memory[1].tool_calls[0].arguments["content"]
    assert written
    assert memory.blocks["human"].value == f"Name: Sarah\n{written}"
    assert reply
