import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest

from soulmem import (
    Block,
    BlockError,
    LogEntry,
    Memory,
    StoreError,
    TaskMemory,
    UsageError,
    WorkingMemory,
)
from soulmem.store import open_store
from tests.support.souls import blueprint, note_and_echo, texts


async def test_saved_memory_loads_whole(location):
    blocks, _ = (
        TaskMemory(tasks=["weed"]).with_block(Block("s", edits="approval")).propose("s", "x")
    )
    memory = WorkingMemory("Bobby", [Memory("user", "hi", metadata={"n": [1]})], blocks=blocks)
    memory = memory.with_regional_order("top", "default").with_log_entry(LogEntry("app.x"))
    async with open_store(location) as store:
        await store.save("k", memory.with_monologue("an older save"))
        await store.save("k", memory)
    async with open_store(location) as store:
        loaded = await store.load("k", blocks_type=TaskMemory)
        assert (loaded, loaded.blocks.tasks) == (memory, ["weed"])
        assert (await store.load("other"), await store.souls()) == (None, [])
        await store.delete("k")
        assert await store.load("k") is None


async def test_souls_are_listed_in_pages(location):
    async with open_store(location) as store:
        for id in ["b", "a", "é/../'; --", "C"]:
            async with blueprint().open(id, store=store):
                pass
        assert await store.souls() == ["C", "a", "b", "é/../'; --"]
        assert await store.souls("Ada", after="C", limit=2) == ["a", "b"]
        assert await store.souls("Bob") == []


async def test_souls_are_found_by_part_of_an_id_in_any_case(location):
    async with open_store(location) as store:
        for id in ["Émile", "rémi", "100%", "emil"]:
            async with blueprint().open(id, store=store):
                pass

        async def found(part, **page):
            return [soul.id for soul in await store.describe_souls(containing=part, **page)]

        assert (await found("ÉMI"), await found("%")) == (["rémi", "Émile"], ["100%"])
        assert await found("mi", after="emil", limit=1) == ["rémi"]


async def test_block_is_found_by_id_and_has_a_history(location):
    async with blueprint(note_and_echo).open("sam", store=location) as soul:
        await soul.send("tea")
        block = await soul.edit_block("human", "coffee", author="Sam", reasoning="Wrong drink")
    async with open_store(location) as store:
        assert await store.get_block(block.id) == block
        with pytest.raises(BlockError, match="no block with the id"):
            await store.get_block("nope")
        changes = await store.block_history("sam", "human")
        assert [(c.before, c.after, c.author) for c in changes] == [
            (None, "", "blueprint"),
            ("", "tea", "Ada"),
            ("tea", "coffee", "Sam"),
        ]
        assert changes[-1].reasoning == "Wrong drink"


async def test_deleted_soul_is_gone_and_others_stay(location):
    ada = blueprint(note_and_echo)
    async with ada.open("sam", store=location) as sam, ada.open("kim", store=sam.store) as kim:
        await sam.send("mine")
        await kim.send("hers")
        await sam.store.delete("sam")
        assert await sam.store.souls() == ["kim"]
        for attempt in (sam.send("hi"), sam.store.delete("sam")):
            with pytest.raises(UsageError, match="no soul 'sam'"):
                await attempt
        with pytest.raises(BlockError):
            await sam.store.get_block(sam.memory.blocks["human"].id)
        async with ada.open("sam", store=sam.store) as anew:
            assert (texts(anew), await anew.events.search("mine")) == ([], [])
        assert (await kim.send("still")).revision == 2


@pytest.mark.slow
async def test_deleted_souls_text_is_gone_from_the_files(tmp_path):
    ada = blueprint(note_and_echo)
    async with ada.open("sam", store=tmp_path / "a.db") as sam:
        async with ada.open("kim", store=sam.store) as kim:
            for n in range(60):
                await sam.send(f"zanzibar {n}")
                await kim.send(f"oslo {n}")
        await sam.store.delete("sam")
        stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"oslo" in stored
    assert b"zanzib" not in stored


@pytest.mark.slow
async def test_each_record_is_stored_once_whatever_moves_around_it(tmp_path):
    async def process(memory, turn):
        turn.data.setdefault("seen", []).append(turn.perception.text[:40])
        blocks = memory.blocks.append("diary", "a line")
        return memory.with_blocks(blocks).with_region("top", Memory("system", "news"))

    sizes = []
    ada = blueprint(process, Block("diary", "long " * 2000, limit=10**6))
    for _ in range(3):
        async with ada.open(store=tmp_path / "a.db") as soul:
            for n in range(150):
                await soul.send(f"{n} " + "lorem ipsum " * 16)
        sizes.append((tmp_path / "a.db").stat().st_size)
    assert sizes[2] - sizes[1] < 1.3 * (sizes[1] - sizes[0]) < 150 * 4000


def execute(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(sql)


def overwrite(path, start, size):
    data = path.read_bytes()
    path.write_bytes(data[:start] + b"\xff" * size + data[start + size :])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: execute(path, "PRAGMA user_version = 99"), "newer soulmem"),
        (lambda path: path.unlink() or execute(path, "CREATE TABLE t (x)"), "not a soulmem store"),
        (lambda path: path.write_text("Dear diary, " * 100), "not a soulmem store"),
        (lambda path: path.write_text("x"), "not a soulmem store"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (lambda path: overwrite(path, 8192, 8192), "damaged"),
    ],
)
async def test_newer_foreign_or_damaged_file_is_refused_and_left_untouched(
    tmp_path, spoil, message
):
    path = tmp_path / "a.db"
    async with blueprint().open(store=path) as soul:
        await soul.send("hi")
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        async with open_store(path):
            pass
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


async def test_place_that_cannot_be_a_store_is_explained(tmp_path):
    for place, error, message in [
        (tmp_path, StoreError, "a file that you may read and write"),
        ("mysql://me:secret@db/x", UsageError, "Cannot open a mysql:// store"),
        (3, UsageError, "A store is a path"),
    ]:
        with pytest.raises(error, match=message):
            async with open_store(place):
                pass


async def test_odd_path_is_only_a_path(tmp_path):
    path = tmp_path / "new folder" / "é?mode=ro#%20[x].db"
    async with blueprint().open(store=path) as soul:
        await soul.send("hi")
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("text", [b"a private word", b"CREATE INDEX"])
async def test_damage_inside_text_is_reported_as_damage(tmp_path, text):
    path = tmp_path / "a.db"
    async with blueprint().open(store=path) as soul:
        await soul.send("a private word")
    path.write_bytes(damaged := path.read_bytes().replace(text, text[:-1] + b"\xff"))
    with pytest.raises(StoreError, match="is damaged") as caught:
        async with blueprint().open(store=path):
            pass
    assert "private wor" not in str(caught.value)
    assert path.read_bytes() == damaged


async def test_long_block_history_is_right_across_snapshots(location):
    async with blueprint().open(store=location) as soul:
        values = [f"{number} " * 300 for number in range(40)]
        for number, text in enumerate(values):
            await soul.edit_block("human", text)
            for _ in range(number % 3):
                await soul.edit_block("persona", text)
        changes = await soul.store.block_history(soul.id, "human", after=0)
    assert [(c.before, c.after) for c in changes] == list(pairwise(["", *values]))


async def test_store_that_lost_a_table_says_to_restore_it(tmp_path):
    async with open_store(tmp_path / "a.db") as store:
        with closing(sqlite3.connect(tmp_path / "a.db")) as other:
            other.execute("DROP TABLE souls")
        with pytest.raises(StoreError, match="Restore it from a backup"):
            await store.souls()


@pytest.mark.parametrize("kind", ["soul", "saved"])
async def test_a_name_that_is_a_soul_and_a_saved_memory_is_deleted_only_by_kind(location, kind):
    async with blueprint().open("sam", store=location) as soul:
        store = soul.store
        await store.save("sam", soul.memory)
        with pytest.raises(UsageError, match="nothing was deleted"):
            await store.delete("sam")
        await store.delete("sam", kind=kind)
        with pytest.raises(UsageError, match="no soul"):
            await store.delete("sam", kind=kind)
        left = {"soul": await store.souls() != [], "saved": await store.load("sam") is not None}
    assert left == {"soul": True, "saved": True} | {kind: False}
