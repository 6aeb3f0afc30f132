"""Deps, progress and approved calls on real workers, one of which is killed during a call."""

import os
import signal
from pathlib import Path

import pytest

from soulmem import ToolCall, use_tools
from soulmem.soul import Turn
from soulmem.testing import FakeModel
from soulmem.tools import ToolEnded, ToolStarted
from tests.support.shop import clerk
from tests.support.tools import results
from tests.support.workers import WorkerProcess

pytestmark = pytest.mark.slow

FATAL_ORDER = 13


def refund(turn: Turn[None, Path], order: int) -> str:
    with turn.deps.open("a") as file:
        print(order, file=file)
    if order == FATAL_ORDER:
        os.kill(os.getpid(), signal.SIGKILL)
    return "Refunded."


shop = clerk(refund, deps=lambda soul_id: Path(os.environ["REFUNDS"], soul_id))


@shop.process
async def serve(memory, turn):
    asked = [ToolCall("refund", {"order": turn.perception.text})] if turn.perception.text else []
    reply = use_tools.with_options(model=FakeModel([*asked, "Noted."]))
    return (await turn.say(reply.stream(memory, tools=shop.tools)))[0]


async def test_approved_call_runs_once_on_workers_even_if_its_worker_dies(postgres_url, tmp_path):
    def worker(name):
        env = {**os.environ, "REFUNDS": str(tmp_path)}
        target = "tests.cluster.worker.test_approved_calls:shop"
        return WorkerProcess(target, postgres_url, tmp_path / name, "--takeover", 3, env=env)

    with worker("a.log") as first, worker("b.log") as second:
        await first.ready()
        await second.ready()
        async with shop.open("sam", store=postgres_url, workers=True) as soul:
            await soul.send("17")
            await soul.send(str(FATAL_ORDER))
            good, fatal = await soul.pending_calls()
            async with soul.stream_approve(good.id) as stream:
                started, ended, *text = [item async for item in stream.items(tools=True)]
            assert started == ToolStarted(ended.id, "refund", {"order": "17"})
            assert (type(ended), ended.result, "".join(text)) == (ToolEnded, "Refunded.", "Noted.")

            assert (await soul.approve(fatal.id)).text == "Noted."
            assert "unknown" in results(soul.memory)[-1]
            assert (await soul.pending_calls(), await soul.unknown_calls()) == ((), (fatal,))
    assert (tmp_path / "sam").read_text().split() == ["17", "13"]
