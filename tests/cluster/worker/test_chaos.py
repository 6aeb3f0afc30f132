"""50 souls take 10 turns each while one worker is killed, one is paused, and Postgres crashes."""

from collections import Counter

import anyio
import anyio.to_thread
import pytest

from soulmem import StoreError
from soulmem.soul import StartOver
from soulmem.store import open_store
from tests.cluster.held import Crew, ada
from tests.support import postgres
from tests.support.needs import need
from tests.support.souls import logged, texts, until

pytestmark = [pytest.mark.slow, pytest.mark.postgres]

SOULS = [f"soul-{n}" for n in range(50)]
FAULTS = {3: "kill", 6: "pause", 9: "crash"}
TURNS = [f"hold {FAULTS[n]}" if n in FAULTS else f"turn {n}" for n in range(1, 11)]
ANSWERS = [f"{n}: {text}" for n, text in enumerate(TURNS, 1)]
OPTIONS = ["--takeover", 8]


async def test_no_turn_is_lost_doubled_or_out_of_order(tmp_path):
    need(postgres.installed(), "Postgres")
    replies, restarts = {}, Counter()

    async def send(soul, text):
        while (soul.id, text) not in replies:
            try:
                async with soul.stream(text, id=text) as stream:
                    shown = ""
                    async for item in stream.items():
                        restarts[text] += isinstance(item, StartOver)
                        shown = "" if isinstance(item, StartOver) else shown + item
                    replies[soul.id, text] = reply = await stream.result()
                assert shown == reply.text
            except StoreError:
                await anyio.sleep(0.5)

    async def converse(id, waits):
        async with (
            ada.open(id, store=store, workers=True) as soul,
            anyio.create_task_group() as group,
        ):
            for text in TURNS:
                await send(soul, text) if waits else group.start_soon(send, soul, text)

    async def all_in_mid_turn(fault, but=None):
        def held():
            holders = crew.holders(fault)
            return len(holders) == len(SOULS) and but not in holders.values()

        await until(held)
        return Counter(crew.holders(fault).values()).most_common(1)[0][0]

    with postgres.PostgresServer(**postgres.FAST) as server, Crew(server.url(), tmp_path) as crew:
        await crew.start(2, *OPTIONS)
        async with open_store(server.url()) as store:
            async with anyio.create_task_group() as clients:
                for n, id in enumerate(SOULS):  # Half send all their turns without waiting.
                    clients.start_soon(converse, id, n % 2)

                killed = await all_in_mid_turn("kill")
                killed.process.kill()
                await crew.start(1, *OPTIONS)
                await all_in_mid_turn("kill", but=killed)
                crew.release("kill")

                paused = await all_in_mid_turn("pause")
                paused.pause()
                await all_in_mid_turn("pause", but=paused)
                crew.release("pause")
                paused.resume()

                await all_in_mid_turn("crash")
                crew.release("crash")
                await until(lambda: any(text == "hold crash" for _, text in replies))
                await anyio.to_thread.run_sync(server.stop, "immediate")
                assert len(replies) < 500
                await anyio.sleep(2)
                await anyio.to_thread.run_sync(server.start)

            assert restarts["hold kill"] and restarts["hold pause"]
            assert [w for w in crew.workers.values() if w.process.poll() is not None] == [killed]
            for id in SOULS:
                async with ada.open(id, store=store, workers=True) as soul:
                    assert (texts(soul)[::2], texts(soul)[1::2]) == (TURNS, ANSWERS)
                    told = [replies[id, text] for text in TURNS]
                    assert [reply.revision for reply in told] == list(range(1, soul.revision + 1))
                    said = await logged(soul, "conversation.agent.message")
                    assert said == [message for reply in told for message in reply.messages]
