"""One soul's search among a million events of a thousand souls, against the same soul alone.

    python benchmarks/search_scale.py [--souls 1000] [--stores ALONE_URL CROWDED_URL]

Every soul has 1,000 events from one vocabulary. The souls are written in turns, so that each one's
rows are scattered. The two stores are read in alternation. Exits with status 1 if a ratio of
medians is over the target.
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import accumulate, product
from statistics import median

from soulmem.store import Event, EventLog, Store, events, open_store, souls

EVENTS, AT_A_TIME, WORDS_AN_EVENT = 1000, 100, 12
ROUNDS = 200
TARGET = 3

SYLLABLES = [consonant + vowel for consonant in "bdfgkmpz" for vowel in "aou"]
WORDS = ["".join(parts) for parts in product(SYLLABLES, repeat=3)][:5000]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
START = datetime(2025, 1, 1, tzinfo=UTC)

READS: dict[str, Callable[[EventLog, str], Awaitable[object]]] = {
    "search": lambda log, query: log.search(query),
    "search by tag": lambda log, query: log.search(query, tags="tag3"),
    "list by tag": lambda log, query: log.list(tags="tag3"),
    "statistics": lambda log, query: log.statistics(since=START + timedelta(days=30)),
}


def sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, cum_weights=ZIPF, k=words))


def write(numbers: range, first: int, tx) -> None:
    """Log events as a commit does. A million calls of `append` would wait on the disk for long."""
    for number in numbers:
        rng = random.Random(f"{number} {first}")
        batch = [
            Event(
                id=id,
                type=events.USER_MESSAGE if id % 2 else events.AGENT_MESSAGE,
                text=f"the {sentence(rng, WORDS_AN_EVENT)}",  # So it is indexed as English.
                source="Sam" if id % 2 else "Ada",
                tags=(f"tag{id % 20}",),
                data={},
                time=START + timedelta(hours=id),
                conversation=str(id // 20),
                revision=None,
            )
            for id in range(first, first + AT_A_TIME)
        ]
        events.insert(tx, souls.ensure(tx, f"soul-{number}"), batch)


async def fill(store: Store, numbers: range) -> None:
    if await store.souls(limit=1):
        sys.exit(f"{store} has souls in it. Name an empty store.")
    for first in range(1, EVENTS, AT_A_TIME):
        for start in range(0, len(numbers), 100):
            await store._engine.write(partial(write, numbers[start : start + 100], first))


async def main(count: int, locations: list[str]) -> int:
    one, rng, ratios = count // 2, random.Random(0), []
    async with open_store(locations[0]) as alone, open_store(locations[1]) as crowded:
        print(f"Writing {count * EVENTS:,} events of {count:,} souls...", flush=True)
        await fill(alone, range(one, one + 1))
        await fill(crowded, range(count))
        logs = [store.event_log(f"soul-{one}") for store in (alone, crowded)]
        print(f"{'':<16}{'alone':>10}{'crowded':>10}{'ratio':>8}")
        for name, read in READS.items():
            times: list[list[float]] = [[], []]
            for _ in range(ROUNDS):
                query, answers = sentence(rng, 4), []
                for log, taken in zip(logs, times, strict=True):
                    started = time.perf_counter()
                    answers.append(await read(log, query))
                    taken.append(1000 * (time.perf_counter() - started))
                assert answers[0] == answers[1], f"The two stores differ on {name}: {query}"
            few, many = map(median, times)
            ratios.append(many / few)
            print(f"{name:<16}{few:7.2f} ms{many:7.2f} ms{many / few:8.2f}")
    print(f"target at most {TARGET}")
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="One soul's search among many, and alone.")
    parser.add_argument("--souls", type=int, default=1000)
    parser.add_argument("--stores", nargs=2, help="two empty stores (default: temporary files)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        stores = arguments.stores or [f"{folder}/alone.db", f"{folder}/crowded.db"]
        sys.exit(asyncio.run(main(arguments.souls, stores)))
