"""A past log answers every question as the log did at the time."""

import random
from datetime import timedelta

import pytest

from soulmem.core.outbox import LogEntry
from soulmem.store import events, open_store
from soulmem.store.past_log import PastLog
from soulmem.store.search.index import BLOCK
from soulmem.testing import FakeClock

WORDS = "cat dog Oslo tea piano exam river Bo yesterday walrus painting painted".split()  # noqa: SIM905
QUERIES = ["cat", "piano exam", "Bo", "what did Bo paint", "walrus yesterday", "in January", "*"]


def embed(texts):
    return [[1.0, text.count("a"), text.count("e")] for text in texts]


async def talk(log, clock, count, chance, speakers):
    for start in range(0, count, 100):
        clock.advance(timedelta(hours=5))
        texts = (" ".join(chance.choices(WORDS, k=4)) for _ in range(min(100, count - start)))
        await log.commit(
            [LogEntry(events.USER_MESSAGE, t, source=chance.choice(speakers)) for t in texts]
        )
    await log.embedded()


async def answers(log):
    return [
        [[(hit.event, round(hit.score, 9)) for hit in await log.search(q)] for q in QUERIES],
        await log.search("tea", types=events.USER_MESSAGE),
        await log.list(limit=3, newest=True),
        await log.count(since=log.now() - timedelta(days=1)),
        await log.statistics(),
        await log.conversations(),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("size", [0, 30, BLOCK - 1, BLOCK + 40])
async def test_later_events_change_no_answer_and_no_score(location, size):
    clock, chance = FakeClock(), random.Random(size)
    async with open_store(location, embed, clock=clock) as store:
        log = store.event_log("sam")
        await talk(log, clock, size, chance, ["Sam"])
        await log.append(events.NOTE, "A cat.", conversation="one")
        then, past = await answers(log), PastLog(log, size + 1, FakeClock(clock.now()))
        await talk(log, clock, BLOCK, chance, ["Sam", "Bo"])
        await log.append(events.NOTE, "A cat.", conversation="one")
        assert await answers(past) == then != await answers(log)


@pytest.fixture
async def log(location):
    async with open_store(location) as store:
        yield store.event_log("sam")


async def test_hidden_events_are_neither_listed_nor_found(log):
    for text in ("red cat", "grey cat"):
        await log.append(events.NOTE, text)
    past = PastLog(log, 2, FakeClock(), hidden=[1])
    assert [event.text for event in await past.list()] == ["grey cat"]
    assert [hit.event.text for hit in await past.search("cat")] == ["grey cat"]


async def test_nothing_is_written_through_it_or_its_views(log):
    await log.append(events.NOTE, "old")
    past = PastLog(log, 1, FakeClock()).for_model()
    assert (await past.append(events.NOTE, "new")).text == "new"
    await past.add(LogEntry(events.NOTE, "new"))
    await past.commit([LogEntry(events.NOTE, "new")])
    assert await log.count() == 1
