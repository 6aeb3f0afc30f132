"""Real worker processes that stall, die or are told to stop."""

import anyio
import anyio.to_thread
import pytest

from soulmem import SoulmemError
from soulmem.soul import StartOver
from tests.cluster.held import Crew, ada
from tests.support import postgres
from tests.support.needs import need
from tests.support.souls import texts, until

pytestmark = [pytest.mark.slow, pytest.mark.postgres]


@pytest.fixture
def crew(postgres_url, tmp_path):
    with Crew(postgres_url, tmp_path) as crew:
        yield crew


async def test_stalled_worker_that_comes_back_first_cannot_commit_over_its_successor(crew):
    await crew.start(2, "--takeover", 4)
    async with ada.open("sam", store=crew.url, workers=True) as soul:
        async with soul.stream("block x") as stream:
            await until(lambda: crew.holders("x"))
            first = crew.holders("x")["sam"]
            await until(lambda: crew.holders("x")["sam"] is not first)
            second = crew.holders("x")["sam"]
            second.pause()
            crew.release("x")
            await first.prints("dealt with meanwhile")
            second.resume()
            items = [item async for item in stream.items()]
            reply = await stream.result()
        assert items[:3] == [f"by {first.pid}", StartOver(), f"by {second.pid}"]
        assert (stream.text, stream.restarts) == (reply.text, 1)
        assert reply.messages == (f"by {second.pid}", "1: block x")
        assert (soul.revision, texts(soul)) == (1, ["block x", "1: block x"])


async def test_worker_that_is_paused_with_a_soul_locked_does_not_keep_it(crew, postgres_server):
    (first,) = await crew.start(1, "--takeover", 4)
    async with (
        ada.open("sam", store=crew.url, workers=True) as soul,
        soul.stream(f"freeze {first.pid}", timeout=300) as stream,
    ):
        locked = (
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query ~ "
            "'FOR UPDATE$' AND state ~ '^idle in' AND state_change < now() - interval '1 s'"
        )
        await until(lambda: postgres.query(crew.url, locked))
        logged = len((postgres_server.folder / "log").read_text())
        (second,) = await crew.start(1)
        assert (await stream.result()).messages[0] == f"by {second.pid}"
        assert "administrator command" in (postgres_server.folder / "log").read_text()[logged:]
        first.resume()
        second.process.terminate()
        await second.ended()
        assert (await soul.send("hi")).messages == (f"by {first.pid}", "2: hi")


async def test_sigterm_lets_a_turn_end_and_hands_on_one_that_outlasts_the_grace(crew):
    (first,) = await crew.start(1, "--grace", 5, "--takeover", 600)
    async with (
        ada.open("quick", store=crew.url, workers=True) as quick,
        ada.open("slow", store=quick.store, workers=True) as slow,
        quick.stream("hold quick") as ending,
        slow.stream("hold slow") as lasting,
    ):
        await until(lambda: crew.holders("quick") and crew.holders("slow"))
        (second,) = await crew.start(1)
        first.process.terminate()
        await first.prints("Stopping")
        crew.release("quick")
        assert (await ending.result()).messages[0] == f"by {first.pid}"
        assert await first.ended() == 0
        crew.release("slow")
        assert (await lasting.result()).messages[0] == f"by {second.pid}"
        assert texts(slow) == ["hold slow", "1: hold slow"]
    assert "Traceback" not in first.log.read_text()


async def test_turn_that_kills_its_workers_fails_and_spares_the_turn_beside_it(crew):
    async def keep_one_worker():
        while True:
            (worker,) = await crew.start(1, "--takeover", 4)
            await worker.ended()

    async with (
        ada.open("evil", store=crew.url, workers=True) as evil,
        ada.open("good", store=evil.store, workers=True) as good,
        evil.stream("die 1", timeout=300) as poison,
        good.stream("hold 2", timeout=300) as bystander,
    ):
        for _ in range(2):
            (worker,) = await crew.start(1, "--takeover", 4)
            await until(
                lambda w=worker: (
                    [*crew.holders("1").values(), *crew.holders("2").values()] == [w, w]
                )
            )
            worker.process.kill()
        async with anyio.create_task_group() as group:
            group.start_soon(keep_one_worker)
            await until(
                lambda: {*crew.holders("1").values(), *crew.holders("2").values()} - {worker}
            )
            crew.release("1")
            await anyio.sleep(1)
            crew.release("2")
            with pytest.raises(SoulmemError, match="started 3 times"):
                await poison.result()
            assert (await bystander.result()).messages[1] == "1: hold 2"
            group.cancel_scope.cancel()


async def test_worker_outlives_an_outage_stops_during_one_and_ignores_dbos_cloud(tmp_path):
    need(postgres.installed(), "Postgres")
    with postgres.PostgresServer(**postgres.FAST) as server, Crew(server.url(), tmp_path) as crew:
        (worker,) = await crew.start(1, "--grace", 1, DBOS__CLOUD="true")
        async with ada.open("sam", store=crew.url, workers=True) as soul:
            async with soul.stream("hold x") as stream:
                await until(lambda: crew.holders("x"))
                await anyio.to_thread.run_sync(server.stop)
                crew.release("x")
                await worker.prints("Check that Postgres is running")
                await anyio.to_thread.run_sync(server.start)
                assert (await stream.result()).messages[1] == "1: hold x"
            assert (tmp_path / "x.held").read_text().count("sam") == 1

            async with soul.stream("hold y"):
                await until(lambda: crew.holders("y"))
                await anyio.to_thread.run_sync(server.stop)
                worker.process.terminate()
                assert await worker.ended() == 0
        assert postgres.PASSWORD not in worker.log.read_text()
