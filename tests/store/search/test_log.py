from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import anyio
import pytest

from soulmem import StoreError, UsageError
from soulmem.store import open_store
from soulmem.testing import FakeClock
from tests.support.events import day, found, listed, note


async def test_event_comes_back_whole_after_a_restart(location):
    async with open_store(location) as store:
        event = await store.event_log("sam").append(
            "app.move",
            "I moved to Oslo 🏠",
            source="Sam",
            tags=["home", "x" * 5000],
            data={"rooms": [1, {"big": True}]},
            time=day(5, 3),
            conversation="chat-1",
        )
    async with open_store(location) as store:
        assert await store.event_log("sam").list() == [event]
        assert await found(store.event_log("sam"), "oslo", tags="x" * 5000) == [event.text]
    assert (event.id, event.time, event.revision) == (1, day(5, 3), None)


async def test_reading_an_unknown_soul_finds_nothing_and_creates_nothing(store, log):
    assert await log.list() == await log.search("tea") == await log.conversations() == []
    assert await log.count() == (await log.statistics()).total == 0
    assert await store.souls() == []


async def test_appends_from_two_stores_at_once_are_all_kept_and_found(location):
    async with open_store(location) as one, open_store(location) as other:
        async with anyio.create_task_group() as tasks:
            for number in range(20):
                tasks.start_soon(note, (one, other)[number % 2].event_log("sam"), f"tea {number}")
        log = one.event_log("sam")
        assert [event.id for event in await log.list()] == list(range(1, 21))
        assert len(await log.search("tea", limit=100)) == 20


async def test_list_gives_the_first_or_the_newest_in_order(log):
    await note(log, "a", "b", "c")
    assert await listed(log, limit=2) == ["a", "b"]
    assert await listed(log, limit=2, newest=True) == ["b", "c"]
    assert await listed(log, limit=0) == []


async def test_every_way_of_reading_takes_every_filter(log):
    for type, text, source, tags, number in [
        ("app", "a", "Sam", ["x"], 1),
        ("app.move", "b", "Ada", ["x", "y"], 2),
        ("apple", "c", "Sam", ["y"], 3),
        ("app-store", "d", "", [], 4),
    ]:
        await log.append(
            type, f"tea {text}", source=source, tags=tags, time=day(1, number), conversation=text
        )
    for filters, expected in [
        ({"types": None}, "abcd"),
        ({"types": "app"}, "ab"),
        ({"types": "app.*"}, "b"),
        ({"types": ["apple", "app.move"]}, "bc"),
        ({"types": []}, ""),
        ({"types": "a%"}, ""),
        ({"exclude_types": "app"}, "cd"),
        ({"sources": "Sam"}, "ac"),
        ({"sources": []}, ""),
        ({"tags": ["x", "y"]}, "abc"),
        ({"tags": []}, ""),
        ({"all_tags": ["x", "y"]}, "b"),
        ({"since": day(1, 2), "until": day(1, 4)}, "bc"),
        ({"conversation": "c"}, "c"),
        ({"ids": [1, 4, 10**30]}, "ad"),
        ({"after": 1, "before": 4, "sources": ["Ada"]}, "b"),
    ]:
        texts = [f"tea {letter}" for letter in expected]
        assert await listed(log, **filters) == texts, filters
        assert sorted(await found(log, "tea", **filters)) == texts, filters
        assert await log.count(**filters) == len(texts), filters
        assert (await log.statistics(**filters)).total == len(texts), filters


async def test_statistics_count_in_a_time_zone(log):
    await log.append("a", source="Sam", time=day(1, 1, 18) + timedelta(minutes=29))
    await log.append("b", source="Sam", time=day(1, 1, 18) + timedelta(minutes=30))
    await log.append("b", source="Ada", time=day(7, 20, 20, year=1969) + timedelta(minutes=29))
    statistics = await log.statistics(zone=ZoneInfo("Asia/Kolkata"))
    assert list(statistics.by_type.items()) == [("b", 2), ("a", 1)]
    assert statistics.by_source == {"Sam": 2, "Ada": 1}
    assert statistics.by_hour == {0: 1, 1: 1, 23: 1}
    assert list(statistics.by_day) == [date(1969, 7, 21), date(2024, 1, 1), date(2024, 1, 2)]


async def test_a_new_conversation_starts_after_thirty_idle_minutes(location):
    async with open_store(location, clock=(clock := FakeClock())) as store:
        log, times = store.event_log("sam"), []
        for minutes in 0, 30, 31:
            clock.advance(60 * minutes)
            times.append((await log.append("note", "hi")).time)
        await log.append("note", "hi", conversation="named")
        named, second, first = await log.conversations()
        assert (named.id, second.events) == ("named", 1)
        assert (first.started, first.ended, first.events) == (times[0], times[1], 2)
        assert await log.conversations(limit=1) == [named]


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda log: log.append(""), "type"),
        (lambda log: log.append("note", 5), "text"),
        (lambda log: log.append("note", data={"a": object()}), "data"),
        (lambda log: log.append("note", time="today"), "time"),
        (lambda log: log.append("note", conversation=""), "conversation"),
        (lambda log: log.search(None), "query"),
        (lambda log: log.search("tea", limit=-1), "limit"),
        (lambda log: log.search("tea", kind="note"), "The filters are: since"),
        (lambda log: log.list(since="today"), "since"),
        (lambda log: log.list(tags=5), "tags"),
        (lambda log: log.list(after="1"), "after"),
        (lambda log: log.statistics(zone="UTC"), "ZoneInfo"),
    ],
)
async def test_bad_argument_is_named_and_logs_nothing(call, says):
    async with open_store() as store:
        with pytest.raises(UsageError, match=says):
            await call(store.event_log("sam"))
        assert await store.souls() == []


async def test_times_at_the_ends_of_the_calendar_harm_no_reading(log):
    for year in 1, 9999:
        await note(log, "tea", time=datetime.fromisoformat(f"{year:04}-12-31T23:00Z"))
    assert len(await log.search("tea in December")) == 2
    assert (await log.statistics(zone=ZoneInfo("Asia/Tokyo"))).total == 2


async def test_closed_store_says_so(location):
    async with open_store(location) as store:
        log = store.event_log("sam")
    with pytest.raises(StoreError, match="closed"):
        await log.search("tea")
