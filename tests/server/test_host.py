"""Timers, jobs and open souls, while the server runs and when it stops."""

import asyncio
from datetime import timedelta

import pytest

from soulmem import UsageError, WorkingMemory
from soulmem.cluster import open_worker
from soulmem.server import create_app, host
from soulmem.soul import Blueprint
from soulmem.store import open_store
from soulmem.testing import FakeClock
from tests.server.serving import (
    eventually,
    frames,
    items,
    ok,
    refusal,
    say,
    serving,
    transcript,
    tutor,
    tutor_model,
)
from tests.support.events import by_topic
from tests.support.souls import Gate, blueprint, until


@pytest.fixture(autouse=True)
def quick_polling(monkeypatch):
    monkeypatch.setattr(host, "_POLL_SECONDS", 0.02)


async def has_nudged(api):
    return "Still there?" in await transcript(api)


async def test_timer_fires_for_a_soul_that_nobody_opened(location):
    clock = FakeClock()
    async with open_store(location, clock=clock) as store:
        async with tutor().open("sam", store=store, model=tutor_model()) as soul:
            await soul.send("remind: 60")
        async with serving(store=store) as api:
            clock.advance(61)
            await eventually(lambda: has_nudged(api))  # Reading messages opens no soul.


async def test_timer_that_another_process_set_fires_for_an_open_soul():
    clock = FakeClock()
    async with open_store(clock=clock) as store, serving(store=store) as api:
        await say(api, "hi")
        async with tutor().open("sam", store=store, model=tutor_model()) as soul:
            await soul.send("remind: 60")
        clock.advance(61)
        await eventually(lambda: has_nudged(api))


async def test_timers_do_not_wait_for_other_souls_models():
    ada, clock, started, answered = Blueprint("Ada"), FakeClock(), [], asyncio.Event()

    @ada.process
    async def chat(memory, turn):
        turn.schedule("nudge", after=60)
        return memory

    @ada.process
    async def nudge(memory, turn):
        started.append(turn.soul_id)
        await answered.wait()
        return memory

    async with open_store(clock=clock) as store:
        for n in range(40):
            async with ada.open(f"user-{n}", store=store) as soul:
                await soul.send("Hello!")
        clock.advance(60)
        async with serving(ada, store=store):
            try:
                await until(lambda: len(started) == 40)
            finally:
                answered.set()


async def test_job_runs_on_its_schedule():
    clock = FakeClock()
    async with open_store(clock=clock) as store, serving(store=store) as api:
        await say(api, "hi")

        async def tidied():
            clock.advance(timedelta(hours=6))
            return "Tidied." in ok(await api.get("/souls/sam/blocks/human"))["value"]

        await eventually(tidied)


async def test_job_is_listed_and_run_by_hand(api):
    for soul in ("sam", "kim"):
        await say(api, "hi", soul=soul)
    (job,) = await items(api, "/jobs")
    assert (job["name"], job["description"], job["due"][11:16]) == (
        "tidy",
        "Tidy the notes.",
        "03:00",
    )
    assert ok(await api.post("/jobs/tidy/run", json={"souls": ["kim"]}))["done"] == ["kim"]
    assert sorted(ok(await api.post("/jobs/tidy/run"))["done"]) == ["kim", "sam"]
    assert ok(await api.get("/souls/kim/blocks/human"))["value"] == "Tidied.\nTidied."
    assert refusal(await api.post("/jobs/nope/run")) == (404, "job_not_found")


async def test_idle_soul_is_closed_without_cutting_its_subprocess_short(monkeypatch):
    monkeypatch.setattr(host, "_IDLE_SECONDS", 0)
    ada, gate = blueprint(), Gate()

    @ada.subprocess
    async def reflect(memory, turn):
        await gate.wait()
        return memory.with_blocks(memory.blocks.set("human", "Reflected."))

    async with serving(ada) as api:
        await say(api, "hi")
        await gate.reached.wait()
        await until(lambda: not api.app.state.host._open_souls)
        gate.open()
        await eventually(lambda: items(api, "/souls/sam/events", type="memory.block"))
        assert (await say(api, "again"))["text"] == "re: again"


@pytest.mark.slow
async def test_stopping_waits_for_a_turn_whose_client_has_gone():
    async with open_store() as store:

        async def slow(memory, turn):
            await turn.say("First.")
            await until(lambda: api.app.state.host.stopping)
            await asyncio.sleep(0.5)
            await turn.say("Second.")
            return memory

        body = {"content": "hi", "stream": True}
        async with (
            serving(blueprint(slow), store=store) as api,
            api.stream("POST", "/souls/sam/messages", json=body) as response,
        ):
            await anext(frames(response))
        assert (await store.history("sam"))[-1].said == "First.\n\nSecond."


async def test_deleting_a_soul_ends_its_running_turn():
    gate = Gate()

    async def slow(memory, turn):
        await gate.wait()
        return memory

    async with serving(blueprint(slow)) as api:
        body = {"content": "hi", "stream": True}
        sending = asyncio.create_task(api.post("/souls/sam/messages", json=body))
        await gate.reached.wait()
        assert (await api.delete("/souls/sam")).status_code == 204
        assert "turn_failed" in (await sending).text
        assert await items(api, "/souls") == []


async def test_deleting_a_soul_spares_a_saved_memory_of_the_same_name():
    async with open_store() as store, serving(store=store) as api:
        await say(api, "hi")
        await store.save("sam", WorkingMemory("Bobby"))
        assert (await api.delete("/souls/sam")).status_code == 204
        assert (await store.load("sam")).soul_name == "Bobby"


async def test_workers_run_the_turns_timers_and_jobs(postgres_url):
    async with (
        open_worker(tutor(), store=postgres_url, model=tutor_model()),
        serving(store=postgres_url, model=None, workers=True) as api,
    ):
        body = {"content": "remind: 0", "stream": True}
        async with api.stream("POST", "/souls/sam/messages", json=body) as response:
            *pieces, _ = [frame["data"]["text"] async for frame in frames(response)]
        assert "".join(pieces) == "You said remind: 0"
        await eventually(lambda: has_nudged(api))
        assert ok(await api.post("/jobs/tidy/run"))["done"] == ["sam"]


async def test_workers_on_sqlite_are_refused_at_the_start():
    with pytest.raises(UsageError, match="Postgres"):
        async with serving(workers=True):
            pass


async def test_health_fails_with_the_store():
    opening = open_store()
    async with serving(store=await opening.__aenter__()) as api:
        ok(await api.get("/health"))
        assert (await api.head("/health")).status_code == 200
        await opening.__aexit__(None, None, None)
        assert refusal(await api.get("/health")) == (503, "store_unavailable")


async def test_embedder_goes_to_the_store_that_the_server_opens():
    async with serving(embedder=by_topic) as api:
        await say(api, "I adopted a puppy")
        await eventually(lambda: items(api, "/souls/sam/search", q="dog"))
        with pytest.raises(UsageError, match="its own embedder"):
            create_app(tutor(), store=api.app.state.host.store, embedder=by_topic)
