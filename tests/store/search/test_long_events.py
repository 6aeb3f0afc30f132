"""A long event is indexed a piece at a time, and all of it can be found."""

import pytest

from soulmem import StoreError
from soulmem.core.outbox import LogEntry
from soulmem.store import open_store
from soulmem.store.search import index, long_events
from tests.support.souls import blueprint

FILLER = "We talked about the weather. " * 900
TEXT = f"First an aardvark. {FILLER}Then a marmot. {FILLER}Last a zebra"


async def found(store, query, soul="sam"):
    return [hit.event.id for hit in await store.event_log(soul).search(query)]


async def test_every_part_of_a_long_message_is_found_also_in_a_copy(location):
    async with blueprint().open("sam", store=location) as soul:
        await soul.hear(TEXT)
        await soul.fork("fork")
        await soul.store.import_soul(await soul.export(), "import")
        (event,) = await soul.events.list(types="conversation")
        for id in ("sam", "fork", "import"):
            for word in ("aardvark", "marmot", "zebra"):
                assert await found(soul.store, word, id) == [event.id]


async def test_long_event_is_found_when_it_fills_its_block(location):
    async with open_store(location) as store:
        log = store.event_log("sam")
        await log.commit([LogEntry("app.note", "Hi")] * (index.BLOCK - 1), lambda log: None)
        await log.append("app.note", TEXT)
        assert await found(store, "zebra") == [index.BLOCK]


@pytest.mark.parametrize("filler, word", [("word ", "marmot"), ("a,", "marmot"), ("天气", "土拨")])
async def test_word_on_the_border_of_two_pieces_is_found(filler, word):
    async with open_store() as store:
        for shift in range(-4, 2):
            size = long_events.PIECE // 4
            before = (filler * size)[-(size + shift) :]
            await store.event_log("sam").append("app.note", f"{before}{word},{filler * 9000}")
        assert len(await found(store, word)) == 6


async def test_indexing_that_was_cut_off_goes_on_when_the_store_opens(location, monkeypatch):
    def fail(*args, **kwargs):
        raise StoreError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(index, "extend", fail)
        async with open_store(location) as store:
            await store.event_log("sam").append("app.note", TEXT)
            assert (await found(store, "aardvark"), await found(store, "zebra")) == ([1], [])
    async with open_store(location) as store:
        assert await found(store, "zebra") == [1]
