import anyio
from hypothesis import given, settings
from hypothesis import strategies as st

from soulmem import ChatMemory, ImagePart, Memory, ToolCall, WorkingMemory, create_cognitive_step
from soulmem.testing import FakeModel
from tests.support.tools import assert_calls_are_whole

speak = create_cognitive_step(command="Speak.")


async def sent(records, blocks=None, native_tools=True):
    model = FakeModel(["Hi"])
    model.native_tools = native_tools
    await speak(WorkingMemory("Ada", records, blocks=blocks, model=model))
    return model.requests[0].messages[:-1]


def calling(*ids, text=""):
    return Memory("assistant", text, tool_calls=[ToolCall("look", {"at": id}, id) for id in ids])


def result(id, text="seen"):
    return Memory("tool", text, tool_call_id=id)


async def test_blocks_join_the_leading_system_message_or_become_it():
    blocks, hi = ChatMemory(human="Sam"), Memory("user", "Hi")
    joined, _ = await sent([Memory("system", "Be Ada."), hi], blocks)
    assert joined.text == f"Be Ada.\n\n{blocks.compile()}"
    alone, _ = await sent([hi], blocks)
    assert (alone.role, alone.text) == ("system", blocks.compile())
    (parts,) = await sent([Memory("system", [ImagePart("data:,")])], blocks)
    assert (parts.content[0], parts.text) == (ImagePart("data:,"), blocks.compile())


async def test_a_call_without_its_result_goes_and_its_text_stays():
    (record,) = await sent([result("z"), calling("a", text="One moment."), calling("b")])
    assert (record.text, record.tool_calls) == ("One moment.", ())


async def test_a_result_moves_up_to_its_call():
    records = await sent([calling("a", "b"), Memory("user", "Wait"), result("b")])
    assert [record.role for record in records] == ["assistant", "tool", "user"]
    assert_calls_are_whole(records)


async def test_a_model_without_tools_reads_calls_as_text():
    records = await sent([calling("a"), result("a")], native_tools=False)
    assert [(record.role, record.text) for record in records] == [
        ("assistant", '{"tool": "look", "arguments": {"at": "a"}}'),
        ("user", "Result of look: seen"),
    ]


HISTORY = [
    Memory("user", "Hi"),
    calling("a", "b", text="One moment."),
    result("a"),
    result("b"),
    calling("a", "a"),
    result("a", "again"),
    Memory("assistant", "Done"),
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(HISTORY), max_size=12))
def test_no_request_holds_half_a_call_whatever_was_done_to_the_records(records):
    request = anyio.run(sent, records)
    assert_calls_are_whole(request)
    spoken = [r.text for r in records if r.text and r.role != "tool"]
    assert [r.text for r in request if r.text and r.role != "tool"] == spoken
