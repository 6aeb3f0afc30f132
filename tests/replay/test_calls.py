"""In a replay, the user's tools are not run."""

import pytest

from soulmem import ChatMemory, ToolCall, WorkingMemory, use_tools
from soulmem.recall import HonchoInsights
from soulmem.replay import replay
from soulmem.soul import Blueprint
from soulmem.steps import brainstorm
from soulmem.testing import FakeModel
from soulmem.tools import Tool
from tests.replay.souls import talk
from tests.support.souls import blueprint

OSLO, ROME = (ToolCall("weather", {"city": city}) for city in ("Oslo", "Rome"))


@pytest.fixture
def ran():
    return []


@pytest.fixture
def weather(ran):
    def weather(city: str) -> str:
        ran.append(city)
        if city == "Atlantis":
            raise LookupError("It sank.")
        return f"{city}, reading {len(ran)}." + " Rain." * (2000 if city == "Bergen" else 100)

    return weather


def results(model):
    return [(r.text, r.incomplete) for r in model.requests[-1].messages if r.role == "tool"]


async def keeping(memory, turn):
    return (await turn.say(use_tools.stream(memory, tools=turn.tools)))[0]


async def dropping(memory, turn):
    _, text = await use_tools(memory, tools=turn.tools)
    await turn.say(text)
    return memory.with_monologue(text)


@pytest.mark.parametrize("process", [keeping, dropping])
async def test_a_stored_call_gets_its_stored_result_whole(store, weather, ran, process):
    others = [ToolCall("weather", {"city": city}) for city in ("Atlantis", "Bergen")]
    first, again = (FakeModel([OSLO, OSLO, others, "Wet."]) for _ in range(2))
    await talk(ada := blueprint(process, tools=[weather]), store, "Well?", model=first)
    ran.clear()
    report = await replay(ada, store=store, model=again)
    assert results(again) == results(first) and len(results(first)) == 4
    assert (ran, report.changed, report.turns[0].unavailable) == ([], (), ())


async def test_a_store_without_requests_still_has_the_start_of_a_dropped_result(store, weather):
    async def trimming(memory, turn):
        return (await keeping(memory, turn))[-1:]

    ada, again = blueprint(trimming, tools=[weather]), FakeModel([OSLO, "Wet."])
    await talk(ada, store, "Well?", model=FakeModel([OSLO, "Wet."]))
    export = await store.export_soul("sam")
    del export["checksum"], export["requests"]
    await replay(ada, store=export, model=again)
    [(text, is_cut)] = results(again)
    assert (text[:16], len(text), is_cut) == ("Oslo, reading 1.", 500, True)


async def test_any_other_call_is_unavailable_and_marked_unless_its_tool_is_safe(
    store, weather, ran
):
    ada = Blueprint("Ada", tools=[weather])
    await talk(ada, store, "Well?", model=FakeModel([OSLO, "Wet."]))
    model = FakeModel([ROME, "No idea."])
    [turn] = (await replay(ada, store=store, model=model)).turns
    assert ran == ["Oslo"] and "unavailable" in results(model)[0][0]
    assert [call.arguments for call in turn.unavailable] == [{"city": "Rome"}]
    assert "calls" in turn.differences
    for safe in ("weather", weather, Tool(weather)):
        report = await replay(ada, store=store, model=FakeModel([ROME, "Dry."]), safe_tools=[safe])
        assert report.turns[0].unavailable == ()
    assert ran == ["Oslo", "Rome", "Rome", "Rome"]


async def test_a_tool_of_the_users_does_not_run_because_of_its_name_or_its_parameters(store, ran):
    def search_memory(memory: WorkingMemory, query: str):
        ran.append(query)
        return memory

    await talk(ada := Blueprint("Ada", tools=[search_memory]), store, "a", model=FakeModel(["b"]))
    model = FakeModel([ToolCall("search_memory", {"query": "cats"}), "b"])
    assert (await replay(ada, store=store, model=model)).turns[0].unavailable
    assert ran == []


async def test_tools_on_the_mind_run(store):
    ada = Blueprint("Ada", blocks=ChatMemory(), tools=[brainstorm])
    await talk(ada, store, "cats purr", "Well?", "cats hiss", model=FakeModel(auto=True))
    calls = [
        ToolCall("core_memory_append", {"label": "human", "content": "Likes cats"}),
        ToolCall("search_memory", {"query": "cats"}),
        ToolCall("brainstorm", {"description": "Names"}),
    ]
    model = FakeModel([calls, ["Tom"], "Done.", "Last."])
    turn = (await replay(ada, store=store, model=model, last=2, concurrency=1)).turns[0]
    found = "".join(r.text for r in model.requests[2].messages if r.role == "tool")
    assert "cats purr" in found and "Tom" in found and "hiss" not in found
    assert (turn.replayed.blocks, turn.unavailable) == ({"human": ("+ Likes cats",)}, ())


@pytest.mark.parametrize("follow", [False, True])
async def test_an_approved_call_waits_as_it_did_and_never_runs_again(store, weather, ran, follow):
    ada = Blueprint("Ada", tools=[Tool(weather, confirm=True)])
    first, again = (FakeModel([OSLO, "I have asked.", "It is wet."]) for _ in range(2))
    async with ada.open("sam", store=store, model=first) as soul:
        await soul.send("Well?")
        await soul.approve((await soul.pending_calls())[0].id)
    options = {"safe_tools": [weather], "concurrency": 1, "follow": follow}
    report = await replay(ada, store=store, model=again, **options)
    assert [turn.heard for turn in report.turns] == ["Well?", ""]
    assert "passed on for approval" in again.requests[1].messages[-1].text
    assert (results(again), ran, report.changed) == (results(first), ["Oslo"], ())


async def test_honcho_is_neither_told_nor_asked(store):
    class Untouched(HonchoInsights):
        def __init__(self):
            self._timeout = 1

        async def _sync(self, log):
            touched.append(log)

    touched, asking = [], ToolCall("query_honcho", {"question": "Who?"})
    await talk(Blueprint("Ada"), store, "a", "b", model=FakeModel(auto=True))
    ada, model = Blueprint("Ada", honcho=Untouched()), FakeModel([asking], auto=True)
    report = await replay(ada, store=store, model=model, follow=True)
    assert [call.name for call in report.turns[0].unavailable] == ["query_honcho"]
    assert touched == []
