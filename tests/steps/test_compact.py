import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soulmem import (
    ChatMemory,
    ContextOverflowError,
    ImagePart,
    InvalidOutputError,
    Memory,
    RateLimitError,
    ToolCall,
    TruncatedError,
    UsageError,
    WorkingMemory,
)
from soulmem.steps import compact
from soulmem.testing import FakeModel, Raw
from tests.support.tools import assert_calls_are_whole

PERSONA = Memory("system", "Ada is a tutor.")


def talk(count, start=0):
    roles = ["user", "assistant"]
    return [
        Memory(roles[n % 2], f"line {n:03} " + "word " * 20) for n in range(start, start + count)
    ]


def mind(records, *script, blocks=None):
    return WorkingMemory("Ada", records, blocks=blocks, model=FakeModel(script))


def tokens(records):
    return sum(len(record.text) for record in records) / 4


def small_context(limit):
    def reply(request):
        if tokens(request.messages) > limit:
            raise ContextOverflowError("too long")
        return "Gist."

    return [reply] * 200


async def test_a_memory_that_fits_costs_no_call():
    memory = mind([PERSONA, *talk(4)])
    assert await compact(memory, max_tokens=500) == (memory, "")
    assert not memory.model.requests


async def test_old_records_become_a_summary_and_the_rest_stays():
    rules, records = Memory("system", "No spoilers.", region="rules"), talk(40)
    start = mind([rules, PERSONA, *records], "They met.", blocks=ChatMemory(human="Sam"))
    memory, summary = await compact(start, max_tokens=600)
    kept = list(memory[3:])
    assert (summary, memory.memories[:2], memory.blocks) == (
        "They met.",
        (rules, PERSONA),
        start.blocks,
    )
    assert (memory[2].step, memory[2].text.endswith("They met.")) == ("compact", True)
    assert kept and kept == records[-len(kept) :] and kept[0].role == "user"
    (request,) = start.model.requests
    assert [r for r in records if r.text in request.messages[-1].text] == records[: -len(kept)]
    assert memory.usage.calls == 1
    assert await compact(memory, max_tokens=600) == (memory, "They met.")


async def test_the_summary_runs_on_and_keeps_its_place():
    start = mind(talk(40), "First.", "Second.").with_regional_order("notes", "default")
    memory, _ = await compact(start, max_tokens=600)
    memory = memory.with_region("notes", Memory("system", "A note.")) + talk(40, start=40)
    async with compact.stream(memory, max_tokens=600) as stream:
        assert [piece async for piece in stream] == ["Second."]
        memory, _ = await stream.result()
    assert "First." in start.model.requests[1].messages[-1].text
    assert [r.text.split("\n")[-1] for r in memory if r.role == "system"] == ["A note.", "Second."]


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ([RateLimitError("slow down")], RateLimitError),
        ([" \n"], InvalidOutputError),
        (["..."], InvalidOutputError),
        (["- 。\n-"], InvalidOutputError),
        ([Raw("They m", incomplete=True)], TruncatedError),
        (["long " * 1000] * 3, InvalidOutputError),
        (small_context(1), ContextOverflowError),
    ],
)
async def test_a_summary_that_cannot_be_used_replaces_nothing(script, error):
    with pytest.raises(error):
        await compact(mind(talk(40), *script), max_tokens=600)


async def test_a_summary_over_the_budget_is_asked_for_again():
    assert (await compact(mind(talk(40), "long " * 1000, "Short."), max_tokens=600))[1] == "Short."


@pytest.mark.parametrize("place", [0, 5, 10])
@pytest.mark.parametrize("filler", ["x", "茶"])
async def test_one_huge_record_cannot_make_it_fail(place, filler):
    records = talk(10)
    records.insert(place, Memory("user", f"start {filler * 500_000} end"))
    memory, summary = await compact(mind(records, *small_context(300)), max_tokens=600)
    assert (summary, memory[-1].id) == ("Gist.", records[-1].id)
    assert tokens(memory) <= 600
    if place == 10:
        assert memory[-1].incomplete
        assert memory[-1].text.startswith("start") and memory[-1].text.endswith("end")


async def test_history_longer_than_the_context_is_read_whole_in_batches():
    records = talk(100)
    start = mind(records, *small_context(500))
    memory, _ = await compact(start, max_tokens=600)
    read = "".join(r.messages[-1].text for r in start.model.requests if tokens(r.messages) <= 500)
    assert all(record in memory or record.text in read for record in records)


@pytest.mark.parametrize("window", [1024, 4096])
async def test_every_request_leaves_room_for_its_reply_in_the_models_window(window):
    earlier = Memory("system", "They met long ago. " * (window // 20), step="compact")
    start = mind([earlier, *talk(600)], *["Gist."] * 100)
    start.model.context_window = window
    await compact(start, max_tokens=6000)
    assert "They met long ago." in start.model.requests[0].messages[-1].text
    assert max(tokens(request.messages) for request in start.model.requests) < window * 0.6


async def test_blocks_images_and_other_scripts_count():
    for memory in [
        mind(talk(10), "Gist.", blocks=ChatMemory(human="x" * 1500)),
        mind([Memory("user", [ImagePart("data:,")]), *talk(2)], "Gist."),
        mind([Memory("user", "茶" * 100)] * 10, "Gist."),
    ]:
        assert (await compact(memory, max_tokens=600))[1] == "Gist."


async def test_regions_over_the_budget_stay_and_leave_some_room():
    lore = Memory("system", "lore " * 2000, region="lore")
    memory, _ = await compact(mind([lore, *talk(40)], "Gist."), max_tokens=1000)
    assert (memory[0], len(memory) < 10) == (lore, True)
    assert (await compact(memory, max_tokens=1000))[0] == memory


async def test_the_budget_must_be_a_positive_number():
    with pytest.raises(UsageError, match="max_tokens"):
        await compact(mind([]), max_tokens=0)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.sampled_from([1, 80, 700, 9000])), max_size=20),
    st.integers(400, 2000),
)
def test_any_history_comes_to_fit_with_its_calls_whole(turns, budget):
    records = [PERSONA]
    for count, size in turns:
        calls = [ToolCall("look") for _ in range(count)]
        records.append(Memory("assistant" if calls else "user", "x" * size, tool_calls=calls))
        records += [Memory("tool", "y" * size, tool_call_id=call.id) for call in calls]
    start = mind(records, *["Gist."] * 20)
    memory, _ = anyio.run(compact, start, budget)
    assert tokens(memory) <= budget
    assert (memory[0], memory[-1].id) == (PERSONA, records[-1].id)
    assert_calls_are_whole(memory)
    assert anyio.run(compact, memory.with_model(FakeModel()), budget)[0] == memory
