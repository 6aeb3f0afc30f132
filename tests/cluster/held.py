"""A blueprint for worker processes, whose turns a test can hold in the middle of their speech.

A turn whose text is "hold NAME" notes its soul and process in the file NAME.held, and then waits
for the file NAME.go. With "block NAME" it waits without letting its worker do anything else.
"die NAME" waits and then kills its worker, and "freeze PID" pauses that one with the soul locked.
"""

import os
import signal
import time
from contextlib import ExitStack
from pathlib import Path

import anyio

from soulmem.store import souls
from tests.support.souls import blueprint
from tests.support.workers import WorkerProcess


async def count(memory, turn):
    text = turn.perception.text
    verb, _, name = text.partition(" ")
    turn.data["count"] = turn.data.get("count", 0) + 1
    await turn.say(f"by {os.getpid()}")
    if verb in ("hold", "block", "die"):
        folder = Path(os.environ["HELD"])
        await anyio.sleep(0.05)
        with (folder / f"{name}.held").open("a") as file:
            file.write(f"{turn.events.soul_id} {os.getpid()}\n")
        while not (folder / f"{name}.go").exists():
            time.sleep(0.1) if verb == "block" else await anyio.sleep(0.1)
    if verb == "freeze" and name == str(os.getpid()):
        await turn.events._engine.write(lambda tx: freeze(tx, turn.events.soul_id))
    if verb == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    await turn.say(answer := f"{turn.data['count']}: {text}")
    return memory.with_monologue(answer)


def freeze(tx, soul_id):
    souls.get(tx, soul_id)
    os.kill(os.getpid(), signal.SIGSTOP)
    time.sleep(0.5)  # The signal takes a moment to reach this thread.


ada = blueprint(count)


class Crew(ExitStack):
    """The worker processes of one test, by process id."""

    def __init__(self, url, folder):
        super().__init__()
        self.url, self.folder = url, folder
        self.workers = {}

    async def start(self, count, *options, **environment):
        started = []
        for _ in range(count):
            log = self.folder / f"worker-{len(self.workers)}.log"
            env = os.environ | {"HELD": str(self.folder)} | environment
            worker = WorkerProcess(f"{__name__}:ada", self.url, log, *options, env=env)
            self.workers[worker.pid] = self.enter_context(worker)
            started.append(worker)
        for worker in started:
            await worker.ready()
        return started

    def holders(self, name):
        """The worker that last began the held turn, by soul."""
        path = self.folder / f"{name}.held"
        lines = path.read_text().splitlines() if path.exists() else []
        return {soul: self.workers[int(pid)] for soul, pid in map(str.split, lines)}

    def release(self, name):
        (self.folder / f"{name}.go").touch()
