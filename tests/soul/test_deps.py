"""What a soul's tools are given, and what its stream tells of them."""

import pytest

from soulmem import ProviderError, Reply, ToolCall, UsageError
from soulmem.soul import Action, Blueprint, Turn
from soulmem.testing import FakeModel
from soulmem.tools import ToolContext, ToolEnded, ToolStarted
from tests.support.loops import on_both_loops
from tests.support.tools import results


def whose(turn: Turn) -> str:
    return f"{turn.soul_id} {turn.deps}"


def anywhere(context: ToolContext[str]) -> str:
    return context.deps


@pytest.mark.parametrize("is_async", [False, True])
async def test_each_open_soul_makes_its_deps_once(is_async):
    made = []

    def make(soul_id):
        made.append(soul_id)
        return soul_id.upper()

    async def make_later(soul_id):
        return make(soul_id)

    ada = Blueprint("Ada", tools=[whose, anywhere], deps=make_later if is_async else make)
    model = FakeModel([ToolCall("whose"), "Hi", ToolCall("anywhere"), "Hi"] * 3)
    for id, deps, expected in [("sam", None, "SAM"), ("kim", None, "KIM"), ("jo", "own", "own")]:
        async with ada.open(id, model=model, deps=deps) as soul:
            await soul.send("One")
            await soul.send("Two")
        assert results(soul.memory) == [f"{id} {expected}", expected]
    assert made == ["sam", "kim"]


async def test_a_job_gets_the_deps_of_each_soul(tmp_path):
    ada, seen = Blueprint("Ada", deps=str.upper), []

    @ada.job
    def look(memory, turn):
        seen.append(turn.deps)
        return memory

    for id in ("kim", "sam"):
        async with ada.open(id, store=tmp_path / "s.db"):
            pass
    await ada.run_job(look, store=tmp_path / "s.db")
    assert sorted(seen) == ["KIM", "SAM"]


async def test_an_object_is_refused_where_workers_could_not_get_it():
    with pytest.raises(UsageError, match="function of the soul's id"):
        Blueprint("Ada", deps=object())
    with pytest.raises(UsageError, match="cannot be sent to workers"):
        async with Blueprint("Ada").open(deps=object(), workers=True):
            pass


async def test_call_id_is_the_same_when_a_failed_message_is_sent_again():
    ids = []

    def book(turn: Turn) -> None:
        ids.append(turn.call_id)

    model = FakeModel([ToolCall("book"), ProviderError("down"), *[ToolCall("book"), "Booked."] * 2])
    async with Blueprint("Ada", tools=[book]).open(model=model) as soul:
        with pytest.raises(ProviderError):
            await soul.send("Book it.", id="m1")
        await soul.send("Book it.", id="m1")
        await soul.send("Book it.", id="m2")
    assert ids[0] == ids[1] != ids[2]


@on_both_loops
async def test_stream_tells_of_tools_only_when_asked_and_in_order():
    def wave(turn: Turn) -> str:
        turn.emit("wave")  # From the tool's thread.
        return "Waved"

    model = FakeModel([Reply("Look", [ToolCall("wave")]), "Bye"] * 2)
    async with Blueprint("Ada", tools=[wave]).open(model=model) as soul:
        async with soul.stream("Hi") as stream:
            kinds = [type(item) async for item in stream.items(tools=True)]
        assert list(dict.fromkeys(kinds)) == [str, ToolStarted, Action, ToolEnded]
        assert kinds[-1] is str
        async with soul.stream("Hi") as stream:
            assert {type(item) async for item in stream.items()} == {str, Action}
