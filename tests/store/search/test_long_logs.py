"""A search reads a bounded part of the index, and still finds what is old."""

from datetime import timedelta

import pytest

from soulmem.store import Event, events, souls
from soulmem.store.search import postings, ranking
from tests.support.events import SAID, day, found

START = day(1, 1)
RARE = {5: "the tea with cardamom", 700: "the cardamom is gone now"}


@pytest.fixture
async def log(store, monkeypatch):
    """A log of four blocks in which nearly every event is about tea, at ten events a day."""
    monkeypatch.setattr(ranking, "_BUDGET", 500)

    def fill(tx):
        soul = souls.ensure(tx, "sam")
        for ids in range(1, 300), range(300, 2000):
            batch = [
                Event(id, SAID, RARE.get(id, "the tea"), "user", (), {}, time, str(id), None)
                for id in ids
                for time in [START + timedelta(days=id // 10)]
            ]
            events.insert(tx, soul, batch)

    await store._engine.write(fill)
    return store.event_log("sam")


async def test_a_common_word_is_read_in_part_and_where_the_rare_ones_are(log, monkeypatch):
    read, matches = postings.read_matches, []
    monkeypatch.setattr(postings, "read_matches", lambda *a: matches.extend(read(*a)) or matches)
    await log.search("tea with cardamom")
    rare, common = matches
    assert (set(rare.counts), rare.coverage) == ({5, 700}, 1)
    assert len(common.counts) < 520 and common.coverage < 0.3
    assert max(common.counts) <= 1024


async def test_a_common_word_alone_finds_the_newest_events(log):
    assert min(hit.event.id for hit in await log.search("tea")) > 3 * 512


async def test_a_date_or_a_filter_finds_a_common_word_long_ago(log):
    assert (await log.search("tea on 3 January 2024"))[0].event.time == day(1, 3)
    assert (await log.search("tea in February 2024"))[0].event.time.month == 2
    assert [hit.event.id for hit in await log.search("tea", ids=[7, 1500])] == [1500, 7]


async def test_a_prefix_is_found_in_a_full_block(log):
    assert set(await found(log, "carda")) == set(RARE.values())
