"""SIGKILL at each point around an approved call. This file is also the program that is killed."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from soulmem.soul import Turn
from soulmem.soul.runtime.decisions import unknown_calls
from soulmem.store import open_store
from soulmem.store.soul_store import SoulStore
from soulmem.testing import FakeModel
from tests.support.shop import ask_for_refund, clerk
from tests.support.tools import results

pytestmark = pytest.mark.slow


def bank(path, dies=""):
    """A blueprint whose refunds are lines in a file, and whose process dies at one point."""

    def die_at(point):
        if point == dies:
            os.kill(os.getpid(), signal.SIGKILL)

    def refund(turn: Turn, order: int) -> str:
        with Path(path).open("a") as file:
            print(turn.call_id, file=file)
        die_at("in the call")
        return "Refunded."

    def instructions(turn):
        die_at("before the call" if turn.perception.kind == "call" else "before the reply")
        return ""

    return clerk(refund, instructions=instructions)


async def approve_and_die(location, path, dies):
    async with bank(path, dies).open(store=location, model=FakeModel()) as soul:
        await soul.approve((await soul.pending_calls())[0].id, author="Kim")


@pytest.mark.parametrize("dies", ["before the call", "in the call", "before the reply"])
async def test_approved_call_runs_once_wherever_the_program_is_killed(location, tmp_path, dies):
    path, model = tmp_path / "refunds", FakeModel()
    async with bank(path).open(store=location, model=model) as soul:
        call = await ask_for_refund(soul, model)
    command = [sys.executable, "-m", "tests.soul.runtime.test_approved_call", location, path, dies]
    root = Path(__file__).parents[3]
    assert subprocess.run(list(map(str, command)), cwd=root).returncode == -signal.SIGKILL
    unknown = (call,) if dies == "in the call" else ()
    async with open_store(location) as store:  # It is reported even before the soul is opened.
        assert await SoulStore(store, "default").read(unknown_calls) == unknown

    model.add("Here is the outcome.")
    async with bank(path).open(store=location, model=model) as soul:
        await soul.idle()
        assert path.read_text().split() == [call.id]
        assert (await soul.pending_calls(), await soul.unknown_calls()) == ((), unknown)
        assert ("unknown" if unknown else "Refunded.") in results(model.requests[-1].messages)[-1]
        assert soul.memory[-1].text == "Here is the outcome."
        (event,) = await soul.events.list(types=["conversation.tool.approved"])
        assert (event.source, event.data["status"]) == ("Kim", "unknown" if unknown else "done")
        if unknown:
            model.add("Now it is paid.")
            await soul.approve(call.id, again=True)
            assert path.read_text().split() == [call.id] * 2


if __name__ == "__main__":
    anyio.run(approve_and_die, *sys.argv[1:])
