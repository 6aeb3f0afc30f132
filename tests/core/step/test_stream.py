import itertools
import json

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soulmem import (
    InvalidOutputError,
    ModelError,
    RateLimitError,
    TruncatedError,
    UsageError,
    WorkingMemory,
    create_cognitive_step,
)
from soulmem.steps import external_dialog, internal_monologue
from soulmem.testing import FakeModel, Raw
from tests.support.chunks import Pieces, chunkings, texts_of
from tests.support.loops import on_both_loops

speak = create_cognitive_step(command="Speak.")
listing = create_cognitive_step(command="List.", schema=list[str])

SPEECH = texts_of(
    *("Bobby said:", "Bobby thought: ", '"', "“", "”", " ", "\n", "<think>", "</think>"),
    *("\ud83d", "\ude00", "\0"),
)
WRAPPED_JSON = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", " ", "```", "```json\n", "<think>`</think> ```JSON "]),
    st.lists(texts_of("```", "<think>"), max_size=3).map(json.dumps),
    st.sampled_from(["", "\n", "\n```", "```\n", "x"]),
)


def mind(model):
    return WorkingMemory("Bobby", model=model)


async def outcome(result):
    try:
        memory, value = await result()
    except ModelError as error:
        return type(error)
    return value, [(record.text, record.reasoning, record.step) for record in memory], memory.usage


@settings(deadline=None, max_examples=400)
@given(
    case=st.tuples(st.sampled_from([speak, external_dialog, internal_monologue]), chunkings(SPEECH))
    | st.tuples(st.just(listing), chunkings(WRAPPED_JSON)),
    loop=st.sampled_from(["asyncio", "trio"]),
)
def test_streaming_gives_what_awaiting_does_for_any_chunking(case, loop):
    step, pieces = case
    shown = []

    async def streamed():
        async with step.stream(mind(Pieces(pieces))) as stream:
            shown.extend([text async for text in stream])
            assert stream.text == "".join(shown)
            return await stream.result()

    awaited = anyio.run(outcome, lambda: step(mind(Pieces(pieces))), backend=loop)
    assert anyio.run(outcome, streamed, backend=loop) == awaited
    if step is not listing and isinstance(awaited, tuple):
        assert "".join(shown) == awaited[0]
    assert all(shown)


@on_both_loops
async def test_nothing_is_read_until_asked_for_and_result_reads_the_rest():
    model = Pieces("abc")
    async with speak.stream(mind(model)) as stream:
        await anyio.wait_all_tasks_blocked()
        assert model.sent == 0
        assert (await anext(stream), model.sent) == ("a", 1)
        result = await stream.result()
    assert (result[1], stream.text, model.closed) == ("abc", "abc", True)
    assert await stream.result() == result


@on_both_loops
async def test_leaving_early_closes_the_request_skips_the_hook_and_keeps_the_text():
    model, hooks = Pieces("abc"), []
    step = create_cognitive_step(command="?", post_process=lambda m, t: (None, hooks.append(t)))
    async with step.stream(mind(model)) as stream:
        async for _ in stream:
            break
    assert (model.closed, model.sent, hooks, stream.text) == (True, 1, [], "a")
    with pytest.raises(UsageError, match="closed before its reply ended"):
        await stream.result()


@on_both_loops
async def test_the_callers_error_leaves_the_block_unwrapped():
    model = Pieces("abc")
    with pytest.raises(KeyError):
        async with speak.with_options(timeout=600).stream(mind(model)) as stream:
            raise KeyError(await anext(stream))
    assert model.closed


@on_both_loops
async def test_a_stream_that_just_stops_is_an_error_every_time_it_is_read():
    async with speak.stream(mind(Pieces("abc", ends=False))) as stream:
        for _ in range(2):
            with pytest.raises(TruncatedError):
                await stream.result()
    assert stream.text == "abc"


@on_both_loops
async def test_a_failed_read_is_never_followed_by_a_result():
    async with speak.stream(mind(FakeModel([RateLimitError, "fine"]))) as stream:
        for read in stream.__anext__, stream.result:
            with pytest.raises(RateLimitError):
                await read()


@on_both_loops
async def test_a_cancelled_read_is_never_followed_by_a_result():
    async with speak.stream(mind(FakeModel(["a long reply"]))) as stream:
        with anyio.CancelScope() as scope:
            async for _ in stream:
                scope.cancel()
        with pytest.raises(TruncatedError, match="cancelled"):
            await stream.result()


@on_both_loops
async def test_a_reply_is_asked_for_again_only_while_none_of_it_was_shown():
    async with listing.stream(mind(FakeModel([Raw("[1]"), ["a"]]))) as stream:
        assert ((await stream.result())[1], stream.text) == (["a"], '["a"]')
    async with listing.stream(mind(FakeModel([Raw("[1]"), ["a"]]))) as stream:
        with pytest.raises(InvalidOutputError, match="already streamed"):
            async for _ in stream.partials():
                pass


@on_both_loops
async def test_partials_keep_up_with_each_tenth_of_growth_and_end_whole():
    text = "x" * 3000
    async with listing.stream(mind(FakeModel([[text]], chunk_size=1))) as stream:
        partials = [partial async for partial in stream.partials()]
    sizes = [len('["') + len(partial[0]) for partial in partials if partial]
    assert all(0 < later - size <= size / 10 + 1 for size, later in itertools.pairwise(sizes))
    assert sizes[0] <= 3
    assert partials[-1] == [text]


@on_both_loops
async def test_a_slow_reply_shows_a_partial_for_each_piece():
    pieces = ['["' + "x" * 100, "a", "b", '"]']
    async with listing.stream(mind(Pieces(pieces))) as stream:
        endings = []
        async for (text,) in stream.partials():
            endings.append(text[-1])
            await anyio.sleep(0.06)
    assert endings == ["x", "a", "b"]
