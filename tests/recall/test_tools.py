import json

import pytest

from soulmem import Memory, ProviderError, ToolCall, WorkingMemory, use_tools
from soulmem.recall import DailySummaries, create_memory_tools
from soulmem.store import open_store
from soulmem.testing import FakeModel
from tests.support.recall import AGENT, USER, found, on
from tests.support.souls import blueprint, logged
from tests.support.tools import call_once

NOTE = ToolCall("archival_memory_insert", {"content": "Sam's exam is in May", "tags": ["school"]})


@pytest.fixture
async def tools(log):
    await log.append(USER, "I am Sam, and I like tea", source="Sam", tags=["home"], time=on(1))
    await log.append(USER, "The deadline is Friday", source="Sam", tags=["work"], time=on(10, 9))
    await log.append(AGENT, "Good luck!", source="Ada", time=on(10, 9))
    await log.append("app.task", "Report", tags=["work", "home"], data={"n": 1}, time=on(10, 11))
    return create_memory_tools(log, DailySummaries(log))


async def test_the_tools_have_the_expected_parameters_and_defaults(tools):
    model = FakeModel(["Hi"])
    await use_tools(WorkingMemory("Ada", model=model), tools=tools)
    assert {
        spec.name: {k: v.get("default", ...) for k, v in spec.parameters["properties"].items()}
        for spec in model.requests[0].tools
    } == {
        "search_memory": {"query": ..., "limit": 10},
        "search_recent_memory": {"hours": 24, "query": None, "event_type": None},
        "recall_conversation_history": {"limit": 10, "message_type": "both"},
        "get_memory_statistics": {"hours": 24},
        "search_memory_by_tags": {"tags": ..., "match_all": False},
        "recall_facts": {"query": ...},
        "archival_memory_insert": {"content": ..., "tags": None},
    }


async def test_recent_memory_is_searched_by_words_type_and_time(tools):
    search = tools["search_recent_memory"]
    event = {"time": "2030-01-10T09:00:00+00:00", "type": USER, "tags": ["work"]}
    assert await search(query="deadlines") == {
        "total_events": 3,
        "filtered_events": 1,
        "time_range": "last 24 hours",
        "events": [event | {"preview": "The deadline is Friday"}],
    }
    assert [e["type"] for e in (await search())["events"]] == [USER, AGENT, "app.task"]
    assert (await search(event_type="app.task"))["filtered_events"] == 1
    assert (await search(query="tea"))["events"] == []
    assert (await search(hours=1e18, query="tea"))["filtered_events"] == 1


async def test_the_reply_to_a_match_is_not_itself_a_match(tools):
    search = tools["search_recent_memory"]
    assert (await search(query="deadline", event_type=AGENT))["events"] == []
    assert (await search(query="Ada"))["events"][0]["preview"] == "Good luck!"


async def test_an_event_with_no_text_is_previewed_by_its_data(log, tools):
    await log.append("app.purchase", data={"item": "tea"})
    (event,) = (await tools["search_recent_memory"](event_type="app.purchase"))["events"]
    assert event["preview"] == '{"item": "tea"}'


async def test_a_preview_shows_the_part_that_matched(log, tools):
    await log.append(USER, "Nothing here. " * 200 + "The password is swordfish. " + "More. " * 200)
    (event,) = (await tools["search_recent_memory"](query="password"))["events"]
    assert "swordfish" in event["preview"]


async def test_history_gives_the_latest_messages_in_order(tools):
    history = await tools["recall_conversation_history"](limit=2)
    time = "2030-01-10T09:00:00+00:00"
    assert history == {
        "message_count": 2,
        "messages": [
            {"time": time, "role": "user", "content": "The deadline is Friday"},
            {"time": time, "role": "agent", "content": "Good luck!"},
        ],
    }
    for who, count in [("user", 2), ("agent", 1)]:
        history = await tools["recall_conversation_history"](message_type=who)
        assert [message["role"] for message in history["messages"]] == [who] * count


async def test_statistics_count_a_window(tools):
    counts = await tools["get_memory_statistics"](hours=720)
    assert counts == {
        "total_events": 4,
        "time_window": "last 720 hours",
        "event_types": {USER: 2, AGENT: 1, "app.task": 1},
        "sources": {"Sam": 2, "Ada": 1, "": 1},
        "activity_by_hour": {"09:00": 3, "11:00": 1},
        "most_active_hour": "09:00",
        "most_common_type": USER,
    }
    nothing = await tools["get_memory_statistics"](hours=0.5)
    assert (nothing["total_events"], nothing["most_active_hour"]) == (0, None)


async def test_tags_match_any_or_all(tools):
    search = tools["search_memory_by_tags"]
    either = await search(tags=["work", "home"])
    assert (either["match_mode"], either["found_events"]) == ("any", 3)
    event = {"time": "2030-01-10T11:00:00+00:00", "type": "app.task", "tags": ["work", "home"]}
    assert await search(tags=["work", "home"], match_all=True) == {
        "search_tags": ["work", "home"],
        "match_mode": "all",
        "found_events": 1,
        "events": [event | {"data": {"text": "Report", "n": 1}}],
    }


async def test_facts_need_summaries(log, tools):
    for recall in (tools["recall_facts"], create_memory_tools(log)["recall_facts"]):
        assert (await recall(query="user name")).keys() == {"error", "suggestion"}


async def test_facts_are_recalled_by_kind_and_by_words(log, tools):
    first = {"user_name": "Sam", **found("drink", "The user enjoys tea.", 1, kind="preferences")}
    second = {"topics": ["work"], **found("deadline", "The user's report is due on Friday.", 1)}
    await DailySummaries(log).run(FakeModel([first, second]))
    recall = tools["recall_facts"]
    assert await recall(query="user name") == {
        "query": "user name",
        "found_facts": {"user_name": "Sam"},
        "source_dates": ["2030-01-01"],
    }
    for query, facts in {
        "user preferences": {"user_preferences": ["The user enjoys tea."]},
        "key topics": {"key_topics": ["work"]},
        "When is the user's report due?": {"other_facts": ["The user's report is due on Friday."]},
        "the user's giraffe": {},
    }.items():
        assert (await recall(query=query))["found_facts"] == facts
    for query in ["", "everything about the user"]:
        assert (await recall(query=query))["source_dates"] == ["2030-01-01", "2030-01-10"]


async def test_one_search_covers_events_facts_and_notes(log, tools):
    await DailySummaries(log).run(FakeModel([found("drink", "Likes tea.", 1), {}]))
    assert await tools["archival_memory_insert"]("Buy tea for Sam", ["gift"]) == {"saved": True}
    await log.append("memory.note.audit", 'Audit of "brew_tea": done.')
    results = (await tools["search_memory"](query="tea"))["results"]
    assert {result["text"]: result["layer"] for result in results}.items() >= {
        ("I am Sam, and I like tea", "events"),
        ("drink: Likes tea.", "summaries"),
        ("Buy tea for Sam", "archive"),
        ('Audit of "brew_tea": done.', "archive"),
    }


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("search_memory", {"query": 5}),
        ("search_memory", {"query": "tea", "limit": 0}),
        ("search_recent_memory", {"hours": -1}),
        ("search_recent_memory", {"hours": float("nan")}),
        ("search_recent_memory", {"event_type": 5}),
        ("recall_conversation_history", {"message_type": "robot"}),
        ("get_memory_statistics", {"hours": "all"}),
        ("search_memory_by_tags", {"tags": []}),
        ("search_memory_by_tags", {"tags": "work"}),
        ("recall_facts", {"query": None}),
        ("archival_memory_insert", {"content": " "}),
        ("archival_memory_insert", {"content": "x" * 5000}),
        ("archival_memory_insert", {"content": "x", "tags": "work"}),
    ],
)
@pytest.mark.parametrize("location", [None])
async def test_bad_arguments_get_an_error_and_a_suggestion(tools, name, arguments):
    assert (await tools[name](**arguments)).keys() == {"error", "suggestion"}


async def test_a_failing_store_gets_an_error_and_a_suggestion():
    async with open_store() as store:
        tools = create_memory_tools(store.event_log("sam"))
    assert "closed" in (await tools["search_memory"](query="tea"))["error"]


@pytest.mark.parametrize("filler", ["tea ", "\x01"])
@pytest.mark.slow
async def test_results_stay_whole_json_however_much_is_stored(log, filler):
    long = "tea " + filler * 2500
    for n in range(40):
        tags = ["work", *(f"{k}{long}" for k in range(20))]
        type = USER if n % 2 else f"app.{n}{long[:400]}"
        await log.append(type, long, source=f"{n}{long}", tags=tags, data={"long": long})
    facts = [{"subject": f"tea {n}", "text": f"{n} {long}"} for n in range(50)]
    summaries = DailySummaries(log, part_chars=10**6)
    await summaries.run(FakeModel([{"others": facts}]))
    for name, arguments in {
        "search_memory": {"query": long, "limit": 10**9},
        "search_recent_memory": {"query": "tea"},
        "recall_conversation_history": {"limit": 10**9},
        "get_memory_statistics": {},
        "search_memory_by_tags": {"tags": tags},
        "recall_facts": {"query": long},
    }.items():
        _, result = await call_once(name, arguments, tools=create_memory_tools(log, summaries))
        assert "error" not in json.loads(result), name


async def test_a_note_commits_with_its_turn_or_not_at_all(store):
    async def note(memory, turn):
        memory, _ = await use_tools(memory, tools=create_memory_tools(turn.events))
        return memory

    model = FakeModel([NOTE, ProviderError, NOTE, "Noted."])
    async with blueprint(note).open(store=store, model=model) as soul:
        with pytest.raises(ProviderError):
            await soul.send("Remember my exam")
        assert await logged(soul, "memory.note") == []
        reply = await soul.send("Remember my exam")
        (event,) = await soul.events.list(tags="school")
        assert (event.text, event.revision) == ("Sam's exam is in May", reply.revision)
        await soul.undo()
        assert await logged(soul, "memory.note") == []


async def test_a_discarded_fork_leaves_no_note(store):
    async def draft(memory, turn):
        tools = create_memory_tools(turn.events)
        fork, _ = await use_tools(memory.with_memory(Memory("user", "Draft")), tools=tools)
        assert fork.outbox
        memory, _ = await tools["archival_memory_insert"](memory=memory, content="Kept")
        return memory

    async with blueprint(draft).open(store=store, model=FakeModel([NOTE, "Noted."])) as soul:
        await soul.send("Hi")
        assert await logged(soul, "memory.note") == ["Kept"]


async def test_a_note_that_a_process_writes_itself_commits_with_its_turn_too(store):
    async def note(memory, turn):
        await create_memory_tools(turn.events)["archival_memory_insert"](turn.perception.text)
        if turn.perception.text == "Lost":
            raise ProviderError("Down.")
        return memory

    async with blueprint(note).open(store=store) as soul:
        with pytest.raises(ProviderError):
            await soul.send("Lost")
        await soul.send("Kept")
        assert await logged(soul, "memory.note") == ["Kept"]
