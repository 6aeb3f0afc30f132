"""Timers, subprocesses and jobs on workers, and what happens while there is none."""

import gc
from collections import Counter
from datetime import UTC, datetime

import anyio
import pytest

from soulmem import UsageError, WorkingMemory
from soulmem.cluster import open_worker
from soulmem.cluster.client import remote
from soulmem.soul import Blueprint, TurnTimeoutError
from soulmem.store import open_store
from tests.support.postgres import query
from tests.support.souls import Gate, blueprint, echo, texts, until, value
from tests.support.workers import WorkerProcess


async def remind(memory, turn):
    if turn.perception.kind == "timer":
        await turn.say("Time!")
        return memory.with_monologue("Time!")
    turn.schedule("main", after=float(turn.perception.text), key="reminder")
    return memory


ticking = blueprint(remind)


@ticking.job(cron="*/2 * * * * *")
async def tick(memory, turn):
    turn.log("tick", turn.perception.data["run"])
    return memory


async def first_events(store, soul_id, type, count):
    events = store.event_log(soul_id).subscribe(types=type, after=0)
    with anyio.fail_after(90):
        return [await anext(events) for _ in range(count)]


@pytest.mark.slow
async def test_timers_and_cron_jobs_fire_once_with_no_client_whichever_workers_live(
    postgres_url, tmp_path
):
    def start(name):
        return WorkerProcess(f"{__name__}:ticking", postgres_url, tmp_path / name, "--takeover", 4)

    ids = ["a", "b", "c", "d"]
    with start("one") as one, start("two") as two:
        await one.ready()
        await two.ready()
        async with open_store(postgres_url) as store:
            for id in ids:
                async with ticking.open(id, store=store, workers=True) as soul:
                    await soul.send("3600")
                    await soul.send("4")
            await first_events(store, "d", "tick", 1)
            one.process.kill()
            killed = datetime.now(UTC)
            for id in ids:
                await first_events(store, id, "conversation.agent.message", 1)
            async for event in store.event_log("d").subscribe(types="tick"):
                if datetime.fromisoformat(event.text) > killed:
                    break
            for id in ids:
                log = store.event_log(id)
                assert await log.count(types="conversation.agent.message") == 1
                runs = Counter(event.text for event in await log.list(types="tick"))
                assert set(runs.values()) == {1}


async def test_subprocess_runs_after_the_reply_and_gives_way_to_new_input(postgres_url):
    gate, ada = Gate(), blueprint()

    @ada.subprocess
    async def reflect(memory, turn):
        if len(memory) == 2:
            await gate.wait()
        return memory.with_blocks(memory.blocks.append("human", f"saw {len(memory)}"))

    async with (
        open_worker(ada, store=postgres_url),
        ada.open(store=postgres_url, workers=True) as soul,
    ):
        await soul.send("1")
        await gate.reached.wait()
        await soul.send("2")
        await soul.idle()
        assert value(soul, "human") == "saw 4"


async def test_first_worker_finds_the_input_and_the_timers_that_were_left(postgres_url):
    ada = blueprint(remind)
    async with open_store(postgres_url) as store:
        async with ada.open("embedded", store=store) as soul:
            await soul.send("2")
        async with (
            ada.open("early", store=store, workers=True) as soul,
            soul.stream("0", timeout=120) as stream,
        ):
            await until(lambda: query(postgres_url, "SELECT 1 FROM soulmem.inbox")[1:])
            async with open_worker(ada, store=postgres_url):
                await stream.result()
                await soul.idle()
                assert texts(soul) == ["0", "Time!"]
                await first_events(store, "embedded", "conversation.agent.message", 1)


async def test_with_no_worker_a_send_waits_then_says_so_and_nothing_runs_later(
    postgres_url, monkeypatch
):
    ada = blueprint()
    async with ada.open(store=postgres_url, workers=True) as soul:
        with pytest.raises(TurnTimeoutError, match=r"No worker for Ada .* 0\.5 s.*id='one'"):
            await soul.send("lost", id="one", timeout=0.5)
        async with open_worker(blueprint(echo, stored_as="other"), store=postgres_url):
            monkeypatch.setattr(remote, "OUTAGE_SECONDS", 1)
            with pytest.raises(TurnTimeoutError, match="soulmem worker"):
                await soul.send("lost too")
        async with open_worker(ada, store=postgres_url):
            await soul.send("hi", id="one", timeout=60)
        assert texts(soul) == ["hi", "re: hi"]


@pytest.mark.slow
async def test_idle_souls_leave_nothing_in_the_worker_or_in_dbos(postgres_url, monkeypatch):
    monkeypatch.setattr("soulmem.cluster.worker.context._IDLE_SECONDS", 1)

    def minds_in_memory():
        gc.collect()
        return sum(type(o) is WorkingMemory and o.soul_name == "Idler" for o in gc.get_objects())

    async def talk(id):
        async with idler.open(id, store=store, workers=True) as soul:
            await soul.send("hi")
            assert minds_in_memory()

    idler = Blueprint("Idler")
    idler.process(echo)
    visits = "SELECT 1 FROM soulmem_dbos.workflow_status WHERE name = 'visit'"
    async with open_worker(idler, store=postgres_url), open_store(postgres_url) as store:
        for id in "abc":
            await talk(id)
        with anyio.fail_after(90):
            while query(postgres_url, visits) or minds_in_memory():
                await anyio.sleep(1)


async def test_workers_need_postgres_and_sound_settings(tmp_path):
    with pytest.raises(UsageError, match="postgresql:// URL"):
        async with blueprint().open(store=tmp_path / "souls.db", workers=True):
            pass
    for wrong in [{"store": "souls.db"}, {"concurrency": 0}, {"takeover": 0}, {"grace": -1}]:
        with pytest.raises(UsageError, match=next(iter(wrong))):
            async with open_worker(blueprint(), **{"store": "postgresql://127.0.0.1:9/x"} | wrong):
                pass
