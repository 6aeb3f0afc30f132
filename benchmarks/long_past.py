"""The CPU of a standard turn after 30,000 turns, against one after 500.

    python benchmarks/long_past.py [--turns 30000]

Both souls have a full context, so only their logs differ. Each has a fact for every ten turns, and
the two are sent the same messages in alternation. Exits with status 1 if a ratio of medians is over
the target.
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from statistics import median

from soulmem import Memory, WorkingMemory
from soulmem.recall import Fact
from soulmem.recall.facts import fact_entry
from soulmem.soul import Blueprint
from soulmem.store import Store, open_store
from soulmem.testing import FakeModel

SHORT_PAST, ROUNDS, TARGET = 500, 30, 3
TURNS_A_DAY, TURNS_A_FACT = 50, 10

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
WORDS = random.Random(0).sample(["".join(parts) for parts in product(SYLLABLES, repeat=3)], 5000)
# Zipf's law, without the commonest words, which a search ignores.
WEIGHTS = list(accumulate(1 / rank for rank in range(10, 10 + len(WORDS))))

MESSAGES = {
    "15 words": "{}",
    "with a time": "What did I tell you last month about {}?",
}


def sentence(rng: random.Random, words: int = 15) -> str:
    return " ".join(rng.choices(WORDS, cum_weights=WEIGHTS, k=words))


async def add_past(store: Store, turns: int) -> None:
    rng, now = random.Random(turns), datetime.now(UTC)
    times = [now - timedelta(days=n // (2 * TURNS_A_DAY)) for n in range(2 * turns, 0, -1)]
    records = [
        Memory("assistant" if n % 2 else "user", sentence(rng), timestamp=time)
        for n, time in enumerate(times)
    ]
    await store.import_chat("sam", WorkingMemory("Ada", records))
    facts = [
        Fact("other", sentence(rng, 1), sentence(rng, 6), times[n].date(), times[n], (n + 1,))
        for n in range(0, 2 * turns, 2 * TURNS_A_FACT)
    ]
    await store.event_log("sam").commit(list(map(fact_entry, facts)))


async def main(turns: int, folder: str) -> int:
    ada, rng, souls, ratios = Blueprint("Ada", learn=True), random.Random(1), [], []
    async with AsyncExitStack() as stack:
        for past in SHORT_PAST, turns:
            store = await stack.enter_async_context(open_store(f"{folder}/{len(souls)}.db"))
            await add_past(store, past)
            soul = await stack.enter_async_context(
                ada.open("sam", store=store, model=FakeModel(auto=True))
            )
            await soul.send("Hello again.")  # This turn compacts the import.
            souls.append(soul)
        print(f"{'':<14}{SHORT_PAST:>7,} turns{turns:>9,} turns{'ratio':>8}")
        for name, template in MESSAGES.items():
            costs: list[list[float]] = [[], []]
            for _ in range(ROUNDS):
                message = template.format(sentence(rng))
                for soul, taken in zip(souls, costs, strict=True):
                    started = time.process_time()
                    await soul.send(message)
                    taken.append(1000 * (time.process_time() - started))
                    await soul.idle()
            early, late = map(median, costs)
            ratios.append(late / early)
            print(f"{name:<14}{early:10.1f} ms{late:12.1f} ms{late / early:8.2f}")
    print(f"target at most {TARGET}")
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A standard turn after a long past.")
    parser.add_argument("--turns", type=int, default=30_000)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(asyncio.run(main(parser.parse_args().turns, temporary)))
