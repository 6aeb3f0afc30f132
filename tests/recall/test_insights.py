import pytest

from soulmem import ProviderError, ToolCall, UsageError, WorkingMemory, use_tools
from soulmem.recall import create_query_honcho
from soulmem.testing import FakeModel
from tests.support.recall import USER, on, prompt
from tests.support.tools import results


async def test_with_no_evidence_it_says_so_and_asks_no_model(store, log):
    await store.event_log("someone else").append(USER, "I learn from diagrams")
    query_honcho = create_query_honcho(log, model=FakeModel())
    for scope in ("all", "recent", "current"):
        assert "no evidence" in await query_honcho("How does Sam learn?", scope)


@pytest.mark.parametrize(
    ("scope", "current", "days"),
    [
        ("all", None, [1, 2, 3, 4, 5]),
        ("recent", None, [3, 4, 5]),
        ("current", None, [5]),
        ("current", "day 2", [2]),
    ],
)
async def test_the_scope_decides_which_conversations_are_evidence(log, scope, current, days):
    for day in range(1, 6):
        await log.append(USER, f"I learn by method {day}", time=on(day), conversation=f"day {day}")
    model = FakeModel(["By example."])
    query_honcho = create_query_honcho(log, conversation=current, model=model)
    assert await query_honcho(question="How do they learn?", session_scope=scope) == "By example."
    assert [day for day in range(1, 6) if f"method {day}" in prompt(model.requests[0])] == days


async def test_in_the_tool_loop_it_uses_that_model_and_leaves_only_its_result(log):
    await log.append(USER, "Boring.")
    call = ToolCall("query_honcho", {"question": "How engaged is this student?"})
    model = FakeModel([call, "Not very.", "Shall we play?"])
    memory, _ = await use_tools(WorkingMemory("Ada", model=model), tools=[create_query_honcho(log)])
    assert (results(memory), len(memory), memory.usage.calls) == (["Not very."], 3, 3)
    assert "Boring." in prompt(model.requests[1])


async def test_failures_are_messages(log):
    await log.append(USER, "Hello")
    query_honcho = create_query_honcho(log, model=FakeModel([ProviderError("It is down.")]))
    assert await query_honcho("Who?") == "Error: insights are unavailable. It is down."
    assert "session_scope must be" in await query_honcho("Who?", "ever")
    assert "question is empty" in await query_honcho(" ")


async def test_called_alone_with_no_model_it_says_where_to_give_one(log):
    await log.append(USER, "I learn from diagrams")
    with pytest.raises(UsageError, match=r"create_query_honcho\(log, model="):
        await create_query_honcho(log)("How does Sam learn?")
