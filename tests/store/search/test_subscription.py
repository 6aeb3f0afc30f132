import sys

import anyio
import pytest

from soulmem.store import open_store
from tests.support.events import note
from tests.support.loops import on_both_loops
from tests.support.souls import blueprint

APPEND = """
import asyncio, sys
from soulmem.store import open_store

async def main():
    async with open_store(sys.argv[1]) as store:
        await store.event_log("other").append("note", "not Sam's")
        await store.event_log("sam").append("note", "from afar")

asyncio.run(main())
"""


async def take(subscription, count):
    with anyio.fail_after(60):
        return [(await anext(subscription)).text for _ in range(count)]


@on_both_loops
async def test_subscriber_gets_what_commits_after_the_call(location):
    async with open_store(location) as store:
        log = store.event_log("sam")
        await note(log, "old")
        subscription = log.subscribe(types="note")
        await note(log, "before the first wait")
        await log.append("other", "filtered out")
        assert await take(subscription, 1) == ["before the first wait"]
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(note, log, "a", "b")
            assert await take(subscription, 2) == ["a", "b"]


async def test_subscriber_resumes_after_an_id_however_far_behind(log):
    texts = [str(number) for number in range(120)]
    await note(log, *texts)
    assert await take(log.subscribe(after=5), 115) == texts[5:]


@pytest.mark.slow
async def test_subscriber_hears_another_process(location, log):
    subscription = log.subscribe()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(anyio.run_process, [sys.executable, "-c", APPEND, location])
        assert await take(subscription, 1) == ["from afar"]


async def test_subscriber_hears_both_sides_of_a_turn(store):
    async with blueprint().open("sam", store=store) as soul:
        subscription = soul.events.subscribe(types="conversation")
        await soul.send("hi")
        assert await take(subscription, 2) == ["hi", "re: hi"]


async def test_cancelled_wait_loses_nothing(log):
    subscription = log.subscribe()
    with anyio.move_on_after(0.02):
        await anext(subscription)
    await note(log, "kept")
    assert await take(subscription, 1) == ["kept"]


async def test_subscriber_follows_a_soul_that_is_made_anew(store, log):
    await note(log, "a", "b")
    subscription = log.subscribe()
    await store.delete("sam")
    await note(log, "anew")
    assert await take(subscription, 1) == ["anew"]


async def test_subscription_ends_when_the_store_closes(location):
    heard = []

    async def follow(subscription):
        heard.extend([event.text async for event in subscription])

    with anyio.fail_after(60):
        async with anyio.create_task_group() as tasks, open_store(location) as store:
            tasks.start_soon(follow, store.event_log("sam").subscribe())
            await anyio.sleep(0.05)
    assert heard == []
