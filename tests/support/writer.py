"""A process that sends turns and prints the id of each one that was acknowledged.

Usage: python -m tests.support.writer STORE SOUL PREFIX TURNS
"""

import os
import signal
import sys

import anyio

from soulmem import Block
from tests.support.souls import blueprint, echo


async def take_note(memory, turn):
    text = turn.perception.text
    if text.startswith("poison") and __name__ == "__main__":
        os.kill(os.getpid(), signal.SIGKILL)
    if text.startswith("hang") and __name__ == "__main__":
        print("hanging", flush=True)
        await anyio.sleep_forever()
    turn.data["count"] = turn.data.get("count", 0) + 1
    await anyio.sleep(0.001)
    blocks = memory.blocks.append("notes", text).append("board", text)
    return await echo(memory.with_blocks(blocks), turn)


noter = blueprint(
    take_note, Block("notes", limit=10**6), Block("board", limit=10**6, shared=True, id="board")
)


async def main(store, soul_id, prefix, turns):
    async with noter.open(soul_id, store=store) as soul:
        for n in range(int(turns)):
            await soul.send(f"{prefix}-{n}", id=f"{prefix}-{n}")
            print(f"{prefix}-{n}", flush=True)


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
