import anyio
import pytest

from soulmem import (
    ChatMemory,
    ContextOverflowError,
    InvalidOutputError,
    Memory,
    Reply,
    StepLimitError,
    TaskMemory,
    ToolCall,
    TruncatedError,
    observe,
    use_tools,
)
from tests.support.tools import assert_calls_are_whole, error_of, mind, results

TEA = ToolCall("core_memory_append", {"label": "human", "content": "Likes tea"})


async def streamed(memory, **options):
    async with use_tools.stream(memory, **options) as stream:
        text = "".join([piece async for piece in stream])
        return text, *await stream.result()


def gist(memory):
    return [(r.role, r.text, r.step, [(c.name, c.arguments) for c in r.tool_calls]) for r in memory]


async def test_model_works_through_its_queue_and_sees_each_edit():
    haiku = "Charles, a quiet name\nsettles like the autumn light\non an open page"
    rename = {"label": "human", "old_content": "Sarah", "new_content": "Charles"}
    memory = mind(
        ToolCall("task_queue_push", {"task_description": "rename"}),
        ToolCall("task_queue_push", {"task_description": "haiku"}),
        ToolCall("task_queue_pop"),
        ToolCall("core_memory_replace", rename),
        ToolCall("task_queue_pop"),
        haiku,
        blocks=TaskMemory(persona="I clear my tasks.", human="Name: Sarah"),
    ).replace([Memory("user", "call me Charles, and tell me a haiku about my name")])

    after, reply = await use_tools(memory)

    stood = [
        ("Sarah", "[]"),
        ("Sarah", '["rename"]'),
        ("Sarah", '["rename", "haiku"]'),
        ("Sarah", '["haiku"]'),
        ("Charles", '["haiku"]'),
        ("Charles", "[]"),
    ]
    for request, (name, queue) in zip(memory.model.requests, stood, strict=True):
        assert f">\nName: {name}\n<" in request.messages[0].text
        assert f">\n{queue}\n<" in request.messages[0].text
        assert_calls_are_whole(request.messages)
    assert results(after) == ["Done.", "Done.", "rename", "Done.", "haiku"]
    assert (reply, after[-1].text, after[-1].step) == (haiku, haiku, "use_tools")
    assert (after.blocks.tasks, after.usage.calls) == ([], 6)
    assert memory.blocks["human"].value == "Name: Sarah"


async def test_calls_made_at_once_run_in_order_and_keep_their_own_results():
    push = ToolCall("task_queue_push", {"task_description": "a"}, "same")
    pop = ToolCall("task_queue_pop", {}, "same")
    memory, _ = await use_tools(mind([push, pop, pop], "Bye", blocks=TaskMemory()))
    assert results(memory) == ["Done.", "a", "null"]
    assert len({call.id for call in memory[1].tool_calls}) == 3
    assert_calls_are_whole(memory)


async def test_instructions_end_every_request_and_are_not_stored():
    memory = mind(TEA, "Bye", blocks=ChatMemory())
    after, _ = await use_tools(memory, "Be brief.")
    assert [request.messages[-1].text for request in memory.model.requests] == ["Be brief."] * 2
    assert "Be brief." not in after.to_json()


@pytest.mark.parametrize("size", [1, 3, 100])
async def test_streamed_text_is_the_value_and_includes_text_beside_calls(size):
    def fresh():
        script = [Reply("One moment.", (TEA,)), Reply(" \n", (TEA,)), "\nNoted."]
        return mind(*script, blocks=ChatMemory(), chunk_size=size)

    text, memory, reply = await streamed(fresh())
    awaited, awaited_reply = await use_tools(fresh())
    assert text == reply == awaited_reply == "One moment.\n\nNoted."
    assert gist(memory) == gist(awaited)
    assert [r.text for r in memory if r.role == "assistant"] == ["One moment.", "", "Noted."]


async def test_thought_is_asked_for_first_remembered_and_never_streamed():
    call = ToolCall(TEA.name, {"inner_thoughts": "Worth keeping.", **TEA.arguments})
    start = mind([call, call], TEA, "Noted.", blocks=ChatMemory())
    text, memory, _ = await streamed(start, monologue=True)
    for tool in start.model.requests[0].tools:
        assert next(iter(tool.parameters["properties"])) == "inner_thoughts"
        assert "inner_thoughts" in tool.parameters["required"]
    thoughts = [r.text for r in memory if r.step == "internal_monologue"]
    assert (text, thoughts) == ("Noted.", ['Ada thought: "Worth keeping."'])
    assert memory[2].tool_calls[0].arguments == TEA.arguments
    assert results(memory) == ["Done."] * 3
    assert any("Worth keeping." in r.text for r in start.model.requests[-1].messages)


async def test_step_limit_carries_the_work_done_and_the_loop_can_resume():
    jam = ToolCall("core_memory_append", {"label": "human", "content": "Likes jam"})
    start = mind(TEA, jam, "Bye", blocks=ChatMemory())
    with pytest.raises(StepLimitError, match="2 steps") as raised:
        await use_tools(start, max_steps=2)
    memory = raised.value.memory
    assert memory.blocks["human"].value == "Likes tea\nLikes jam"
    assert memory.usage.calls == len(start.model.requests) == 2
    assert_calls_are_whole(memory)
    assert (await use_tools(memory))[1] == "Bye"


async def test_must_reply_offers_no_tools_last_and_takes_only_words():
    start = mind(TEA, TEA, "", "Bye", blocks=ChatMemory())
    memory, reply = await use_tools(start, max_steps=2, must_reply=True)
    assert [bool(request.tools) for request in start.model.requests] == [True, False, False, False]
    assert (reply, memory.blocks["human"].value) == ("Bye", "Likes tea")


async def test_a_repeated_call_is_not_run_if_repeats_are_off():
    start = mind(TEA, TEA, "Bye", blocks=ChatMemory())
    memory, _ = await use_tools(start, allow_repeats=False)
    assert memory.blocks["human"].value == "Likes tea"
    assert "already" in error_of(results(memory)[1])
    assert not start.model.requests[-1].tools


async def test_popping_is_a_repeat_only_once_it_gets_nowhere():
    start = mind(*[ToolCall("task_queue_pop")] * 4, "Bye", blocks=TaskMemory(tasks=["a", "b"]))
    memory, _ = await use_tools(start, allow_repeats=False)
    *popped, refused = results(memory)
    assert popped == ["a", "b", "null"]
    assert "already" in error_of(refused)


async def test_first_tool_is_the_only_one_offered_first():
    start = mind("No.", TEA, "Bye", blocks=ChatMemory())
    memory, reply = await use_tools(start, first_tool=TEA.name)
    assert [len(request.tools) for request in start.model.requests] == [1, 1, 2]
    assert (reply, memory.blocks["human"].value) == ("Bye", "Likes tea")


async def test_silence_is_accepted_only_after_some_work():
    memory, reply = await use_tools(mind(TEA, "", blocks=ChatMemory()))
    assert (reply, memory[-1].role) == ("", "tool")
    with pytest.raises(InvalidOutputError, match="empty"):
        await use_tools(mind("", " ", ""))


async def test_a_cut_call_is_never_run():
    ran = []
    memory = mind(Reply("", (ToolCall("act"),), incomplete=True))
    with pytest.raises(TruncatedError):
        await use_tools(memory, tools={"act": lambda: ran.append(1)})
    assert not ran


async def test_cancelling_stops_the_tool_and_is_not_reported_as_its_failure():
    async def hang():
        scope.cancel()
        await anyio.sleep_forever()

    memory = mind(ToolCall("hang"), "Bye")
    with anyio.CancelScope() as scope:
        await use_tools(memory, tools=[hang])
    assert scope.cancelled_caught
    assert len(memory.model.requests) == 1


async def test_leaving_a_stream_early_runs_no_tool():
    ran = []
    memory = mind(Reply("One moment.", (ToolCall("act"),)))
    async with use_tools.stream(memory, tools={"act": lambda: ran.append(1)}) as stream:
        await anext(stream)
    assert (stream.text, ran) == ("One ", [])


async def test_each_model_call_is_observed():
    traces = []
    with observe(traces.append):
        await use_tools(mind(TEA, "Bye", blocks=ChatMemory()))
    assert [(t.name, len(t.reply.tool_calls)) for t in traces] == [
        ("use_tools", 1),
        ("use_tools", 0),
    ]


def test_loop_runs_on_trio():
    async def main():
        return await streamed(mind(TEA, "Noted.", blocks=ChatMemory()))

    text, memory, _ = anyio.run(main, backend="trio")
    assert (text, memory.blocks["human"].value) == ("Noted.", "Likes tea")


async def test_after_an_overflow_the_loop_goes_on_from_a_smaller_memory():
    async def drop_the_first(memory):
        return memory[1:]

    memory = mind(TEA, ContextOverflowError, "Noted.", blocks=ChatMemory(persona="", human=""))
    memory, reply = await use_tools(memory, max_steps=2, on_overflow=drop_the_first)
    assert (reply, memory.blocks["human"].value) == ("Noted.", "Likes tea")
    assert [record.role for record in memory] == ["assistant", "tool", "assistant"]


async def test_an_overflow_is_raised_when_no_room_can_be_made():
    async def give_up(memory):
        return None

    with pytest.raises(ContextOverflowError):
        await use_tools(mind(ContextOverflowError, "Never sent."), on_overflow=give_up)


async def test_the_blocks_own_tools_can_be_left_out():
    memory = mind(TEA, "Sorry.", blocks=ChatMemory(persona="I am Ada.", human=""))
    memory, _ = await use_tools(memory, block_tools=False)
    request = memory.model.requests[0]
    assert (request.tools, memory.blocks["human"].value) == ((), "")
    assert "I am Ada." in request.messages[0].text
