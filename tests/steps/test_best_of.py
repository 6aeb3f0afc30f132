import anyio
import pytest

from soulmem import ChatMemory, RateLimitError, Reply, Usage, UsageError, WorkingMemory, observe
from soulmem.steps import best_of, external_dialog
from soulmem.testing import FakeModel, Raw
from tests.support.loops import on_both_loops


def mind(*replies):
    blocks = ChatMemory(persona="", human="")
    return WorkingMemory("Bobby", blocks=blocks, model=FakeModel(replies))


def draft(value):
    async def candidate(memory):
        memory = memory.with_blocks(memory.blocks.append("human", str(value)))
        return memory.with_monologue(f"Drafted {value}"), value

    return candidate


@on_both_loops
async def test_the_winners_memory_is_kept_and_the_others_leave_nothing():
    memory, value = await best_of(mind("b"), map(draft, "abc"), "The kindest")
    assert (value, memory.blocks["human"].value) == ("b", "b")
    assert [record.text for record in memory] == ["Drafted b"]
    (judged,) = memory.model.requests
    assert judged.step == "best_of"
    assert "Draft 1:\n  a\n\nDraft 2:\n  b" in judged.messages[-1].text
    assert "The kindest" in judged.messages[-1].text


@on_both_loops
async def test_usage_counts_the_past_once_and_every_fork_and_the_judge():
    drafts = [Reply(text, usage=Usage(10, 1)) for text in "abc"]
    before = mind(*drafts, Reply('"2"', usage=Usage(100, 2))).with_usage(Usage(1000, 0, 5))
    memory, _ = await best_of(before, [external_dialog] * 3, "Best")
    assert memory.usage == Usage(1130, 5, 9)


@on_both_loops
async def test_candidates_run_at_once():
    started = anyio.Event()

    async def waits(memory):
        await started.wait()
        return memory, "late"

    async def starts(memory):
        started.set()
        return memory, "early"

    assert (await best_of(mind(1), [waits, starts], "Best"))[1] == "late"


@on_both_loops
async def test_a_failing_candidate_raises_its_own_error_and_cancels_the_rest():
    candidates = [lambda memory: anyio.sleep_forever(), external_dialog, external_dialog]
    with pytest.raises(RateLimitError):
        await best_of(mind(RateLimitError, RateLimitError), candidates, "Best")


@on_both_loops
async def test_a_stream_shows_the_winner_and_never_the_judge():
    async with best_of.stream(mind(Raw('"9"'), "b"), map(draft, "ab"), "Best") as stream:
        assert [text async for text in stream] == ["b"]
        assert (await stream.result())[1] == "b"


async def test_options_go_to_the_judge_alone():
    judge, traces = FakeModel(["a"]), []
    with observe(traces.append):
        step = best_of.with_options(model=judge, temperature=0)
        memory, _ = await step(mind("a", "b"), [external_dialog] * 2, "Best")
    assert [(t.name, t.request.options.temperature) for t in traces[1:]] == [
        ("external_dialog", None),
        ("best_of", 0),
    ]
    assert (len(judge.requests), len(memory.model.requests)) == (1, 2)


async def test_a_fork_with_no_value_is_judged_by_what_it_added():
    memory, _ = await best_of(mind(2), [draft(None), draft(None)], "Best")
    assert "Draft 2:\n  Drafted None" in memory.model.requests[0].messages[-1].text


async def test_a_lone_candidate_needs_no_judge():
    memory, value = await best_of(mind(), [draft("a")], "Best")
    assert (value, memory.usage.calls) == ("a", 0)


async def test_a_missing_judge_is_found_before_any_candidate_runs():
    ran = []
    with pytest.raises(UsageError, match="No model is set"):
        await best_of(WorkingMemory("Bobby"), [ran.append, ran.append], "Best")
    assert ran == []
