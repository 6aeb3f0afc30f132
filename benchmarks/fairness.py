"""What one soul's odd input or large work costs the others, and whether cost stays linear.

    python benchmarks/fairness.py [--turns 20000] [--store URL]

The first table gives another soul's longest turn during some work, over its usual turn. The second
gives the CPU of an odd message, over that of one a quarter of its size, and the CPU of opening a
soul with large data after many turns, over that after a few. Exits with status 1 if a ratio is
over its target.
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from itertools import count
from statistics import median
from string import ascii_lowercase
from typing import Any

from long_past import WORDS, sentence

from soulmem import Memory, WorkingMemory
from soulmem.soul import Blueprint, Soul, Turn
from soulmem.store import Store, open_store
from soulmem.testing import FakeModel

WAIT_TARGET, GROWTH_TARGET = 75, 6
RNG, IDS = random.Random(0), map("soul-{}".format, count())
ADA, MODEL = Blueprint("Ada"), FakeModel(auto=True)
HAN = [chr(code) for code in range(0x4E00, 0x9FFF)]


def random_words(size: int) -> str:
    return " ".join("".join(RNG.choices(ascii_lowercase, k=7)) for _ in range(size // 8))


def accents(size: int) -> str:
    return "a" + "\u0301" * (size // 2) + "\u0316" * (size // 2)


ODD: dict[str, Callable[[int], dict[str, Any]]] = {
    "Stacked accents": lambda size: {"content": accents(size)},
    "A name of them": lambda size: {"content": "Hi", "name": accents(size)},
    "Random words": lambda size: {"content": random_words(size)},
    "A long key over a long list": lambda size: {
        "content": "Hi",
        "data": {"k" * size: [0] * (size // 20)},
    },
}


async def seconds(work: Awaitable[object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    await work
    return clock() - start


async def send_to_new_soul(store: Store, **message: Any) -> None:
    async with ADA.open(next(IDS), store=store, model=MODEL) as soul:
        await soul.send(**message)


async def longest_wait(store: Store, work: Awaitable[object]) -> tuple[float, float]:
    """Return another soul's longest turn during the work, and the usual one around that time."""

    async def turn(kim: Soul) -> float:
        spent = await seconds(kim.send("Hello!"))
        MODEL.requests.clear()
        return spent

    async with Blueprint("Kim", context_tokens=1000).open(next(IDS), store=store, model=MODEL) as k:
        usual = [await turn(k) for _ in range(30)]
        running, waits = asyncio.ensure_future(work), []
        while not running.done():
            waits.append(await turn(k))
        await running
        usual += [await turn(k) for _ in range(30)]
    return max(waits), median(usual)


async def soul_with_secret(store: Store, turns: int) -> str:
    """Return the id of a soul with that many revisions, whose first message is to be forgotten."""
    id, diarist = next(IDS), Blueprint("Ada")

    @diarist.process
    async def answer(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
        await turn.say(reply := sentence(RNG))
        return memory.with_memory(Memory("assistant", reply))[-20:]

    async with diarist.open(id, store=store) as soul:
        await soul.send("I hid it in Zanzibar.")
        for _ in range(turns - 1):
            await soul.send(sentence(RNG))
    return id


async def waits(store: Store, turns: int) -> list[float]:
    roles = ("user", "assistant")
    chat = WorkingMemory("Ada", [Memory(roles[n % 2], sentence(RNG)) for n in range(2 * turns)])
    paste, chinese = random_words(10**6), "".join(RNG.choices(HAN, k=10**6 // 3))
    sam, exports, ratios = next(IDS), [], []
    old = await soul_with_secret(store, lived := turns // 2)

    async def fork() -> None:
        async with ADA.open(sam, store=store, model=MODEL) as soul:
            await soul.fork(next(IDS))

    async def export() -> None:
        exports.append(await store.export_soul(sam))

    async def forget() -> None:
        async with ADA.open(old, store=store, model=MODEL) as soul:
            assert (await soul.forget("Zanzibar")).revision is not None

    works: dict[str, Callable[[], Awaitable[object]]] = {
        "1 MB of random words": lambda: send_to_new_soul(store, content=paste),
        "1 MB of random Chinese": lambda: send_to_new_soul(store, content=chinese),
        f"Import a chat of {turns:,} turns": lambda: store.import_chat(sam, chat),
        "Fork that soul": fork,
        "Export it": export,
        "Import the export": lambda: store.import_soul(exports[0], next(IDS)),
        f"Forget one of {lived:,} turns": forget,
        "Delete that soul": lambda: store.delete(old),
    }
    for name, work in works.items():
        longest, usual = await longest_wait(store, work())
        ratios.append(longest / usual)
        print(f"{name:32}{longest * 1000:6.0f} ms /{usual * 1000:5.1f} ms = {ratios[-1]:.0f}")
    return ratios


async def growth_with_size(store: Store, name: str) -> float:
    async def cost(size: int) -> float:
        return await seconds(send_to_new_soul(store, **ODD[name](size)), time.process_time)

    costs = [(await cost(50_000), await cost(200_000)) for _ in range(3)]
    return min(large for _, large in costs) / min(small for small, _ in costs)


async def growth_of_opening(store: Store) -> float:
    game, id, costs = Blueprint("Game"), next(IDS), []

    @game.process
    async def play(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
        world = turn.data.setdefault("world", dict.fromkeys(WORDS[:2000], "A room with a lamp."))
        world[WORDS[0]] = turn.perception.text
        return memory[:0]

    async def reopen(turns: int) -> None:
        async with game.open(id, store=store) as soul:
            for n in range(turns):
                await soul.send(f"Move {n}.")

    for turns in (5, 600):
        await reopen(turns)
        costs.append(min([await seconds(reopen(0), time.process_time) for _ in range(5)]))
    return costs[1] / costs[0]


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=20_000)
    parser.add_argument("--store", help="An empty Postgres database. By default, a SQLite file.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        async with open_store(options.store or f"{folder}/souls.db") as store:
            print(f"Another soul's longest turn, over its usual one (target {WAIT_TARGET})")
            waited = await waits(store, options.turns)
            print(f"Growth of CPU (target {GROWTH_TARGET})")
            grown = {name: await growth_with_size(store, name) for name in ODD}
            grown["Opening, after 600 turns"] = await growth_of_opening(store)
    for name, ratio in grown.items():
        print(f"{name:32}{ratio:6.1f}")
    return int(max(waited) > WAIT_TARGET or max(grown.values()) > GROWTH_TARGET)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
