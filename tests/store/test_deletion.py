import random
import sqlite3
from contextlib import closing
from pathlib import Path

import anyio
import pytest

from soulmem import Memory, WorkingMemory
from soulmem.core.errors import StoreError
from soulmem.store import deletion, open_store
from soulmem.store.db import sqlite
from soulmem.store.db.schema import SOUL_TABLES
from soulmem.store.store import engine_of
from tests.support.souls import blueprint


def on_disk(path):
    return b"".join(
        file.read_bytes() for file in path.parent.glob(f"{path.name}*") if file.is_file()
    )


async def mixed_souls(store, messages):
    """Two souls whose rows share pages, and are moved between them as their index grows."""
    choose = random.Random(0)
    for _ in range(messages // 10):
        for id, word in (("sam", "zqsecret"), ("kim", "kept")):
            texts = [
                f"{word}{choose.randrange(10**4)} " * choose.randrange(1, 9) for _ in range(10)
            ]
            await store.event_log(id).append("app.note", " ".join(texts))


async def rows_left(store):
    count = " + ".join(f"(SELECT count(*) FROM {table})" for table in (*SOUL_TABLES, "souls"))
    return await engine_of(store).read(lambda tx: tx.run(f"SELECT {count}")[0][0])


@pytest.mark.slow
async def test_copies_that_sqlite_leaves_in_other_pages_are_cleared(tmp_path, monkeypatch):
    path = tmp_path / "souls.db"
    async with open_store(path) as store, open_store(path) as other:
        await mixed_souls(store, 3000)
        kept = await other.event_log("kim").list()
        with monkeypatch.context() as without_scrub:
            without_scrub.setattr("soulmem.store.db.scrub._pages_with_leftovers", lambda *_: ())
            await store.delete("sam")
        await other.event_log("lee").append("app.note", "Hello.")
    assert b"zqsecret" in on_disk(path), "Deleting rows was enough, so this test shows nothing."
    async with open_store(path) as store, open_store(path) as other:
        await other.event_log("kim").append("app.note", kept[0].text)  # It caches the old pages.
        await store.delete("lee")
        await other.event_log("kim").append("app.note", kept[0].text)
        assert (await store.event_log("kim").list())[:-2] == kept
    assert b"zqsecret" not in on_disk(path)
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.slow
async def test_another_soul_goes_on_during_deletes_and_loses_nothing(tmp_path):
    path = tmp_path / "souls.db"
    async with open_store(path) as store, open_store(path) as other:

        async def talk():
            async with blueprint().open("lee", store=other) as lee:
                for n in range(100):
                    await lee.send(f"Message {n} " + "word " * n)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(talk)
            for _ in range(5):
                await mixed_souls(store, 200)
                await store.delete("sam")
        assert await store.event_log("lee").count() == 200
    assert b"zqsecret" not in on_disk(path)
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


async def test_a_delete_that_was_cut_off_is_finished_at_the_next_open(location, monkeypatch):
    async def crash(engine):
        raise KeyboardInterrupt

    chat = WorkingMemory("Ada", [Memory("user", f"zqsecret{n}") for n in range(400)])
    async with open_store(location) as store:
        await store.import_chat("sam", chat)
        with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
            patched.setattr(deletion, "finish", crash)
            await store.delete("sam")
        assert await store.souls() == []
        assert await store.event_log("sam").search("zqsecret1") == []
        assert await rows_left(store) > 400
    async with open_store(location) as store:
        assert await rows_left(store) == 0
    assert "://" in location or b"zqsecret" not in on_disk(Path(location))


async def test_a_long_read_is_reported_and_the_bytes_go_later(tmp_path, monkeypatch):
    path = tmp_path / "souls.db"
    monkeypatch.setattr(sqlite, "_BUSY_SECONDS", 0.1)
    async with open_store(path) as store:
        await store.event_log("sam").append("app.note", "zqsecret")
        with closing(sqlite3.connect(path, isolation_level=None)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM events").fetchall()
            with pytest.raises(StoreError, match=r"a long read.*next opened"):
                await store.delete("sam")
        assert await store.souls() == []
    async with open_store(path):
        pass
    assert b"zqsecret" not in on_disk(path)
