"""A fork or an import is written in pieces, and leaves all of the soul or nothing."""

import json
import signal
import subprocess
import sys

import anyio
import pytest

from soulmem import ConflictError, StoreError
from soulmem.store import open_store
from soulmem.store.db.schema import SOUL_TABLES
from soulmem.store.store import engine_of
from soulmem.store.transfer import copy
from soulmem.store.transfer.pieces import json_pieces
from tests.support.souls import Gate, blueprint, texts

KILLED_FORK = """
import anyio, os, signal, sys
from soulmem.store.transfer import copy, operations
from tests.support.souls import blueprint

operations.commit = lambda *args, **kwargs: os.kill(os.getpid(), signal.SIGKILL)

async def main():
    async with blueprint().open("sam", store=sys.argv[1]) as soul:
        await soul.fork("copy")

anyio.run(main)
"""


@pytest.fixture
async def sam(location, monkeypatch):
    """A soul that takes many pages and pieces."""
    monkeypatch.setattr(copy, "_PAGE", 7)
    monkeypatch.setattr(copy, "_PIECE", 5000)
    async with blueprint().open("sam", store=location) as soul:
        for n in range(12):
            await soul.send(f"Plant number {n} is a rose.", id=f"id-{n}")
        await soul.undo()
        yield soul


@pytest.fixture(params=["fork", "import"])
def make_copy(request, sam):
    async def by_import(id):
        await sam.store.import_soul(await sam.export(), id)

    return sam.fork if request.param == "fork" else by_import


async def row_counts(store):
    def count(tx):
        return {t: tx.run(f"SELECT count(*) FROM {t}")[0][0] for t in ("souls", *SOUL_TABLES)}

    return await engine_of(store).read(count)


def after_third_write(monkeypatch, store, action):
    engine, writes = engine_of(store), []
    write = engine.write

    async def counted(*args, **kwargs):
        writes.append(result := await write(*args, **kwargs))
        if len(writes) == 3:
            await action()
        return result

    monkeypatch.setattr(engine, "write", counted)


async def test_others_go_on_while_a_soul_is_copied_and_see_none_of_it(sam, make_copy, monkeypatch):
    before, said, gate = await sam.export(), texts(sam), Gate()
    after_third_write(monkeypatch, sam.store, gate.wait)
    async with anyio.create_task_group() as group:
        group.start_soon(make_copy, "copy")
        await gate.reached.wait()
        await sam.send("A tulip, meanwhile.")
        async with open_store(sam.store.location) as other:  # It must not remove the rows.
            assert await other.souls() == ["sam"]
        gate.open()
    async with blueprint().open("copy", store=sam.store) as soul:
        after = await soul.export()
        for name in ("records", "events", "revisions", "perceptions"):
            assert after[name][: len(before[name])] == before[name]
        assert texts(soul) == said
        assert len(await soul.events.search("rose", limit=50)) == 22
        assert not await soul.events.search("tulip")
        assert (await soul.send("Again", id="id-3")).text == "re: Plant number 3 is a rose."


@pytest.mark.parametrize("how", ["error", "cancelled"])
async def test_copy_that_stops_leaves_nothing(sam, make_copy, monkeypatch, how):
    before = await row_counts(sam.store)

    async def stop():
        if how == "error":
            raise StoreError("The disk is full.")
        scope.cancel()

    after_third_write(monkeypatch, sam.store, stop)
    with anyio.CancelScope() as scope, pytest.raises(StoreError):
        await make_copy("copy")
    assert await row_counts(sam.store) == before


async def test_soul_that_takes_the_id_meanwhile_is_kept(sam, make_copy, monkeypatch):
    log = sam.store.event_log("copy")
    after_third_write(monkeypatch, sam.store, lambda: log.append("app.login", "by phone"))
    with pytest.raises(ConflictError, match="already a soul 'copy'"):
        await make_copy("copy")
    assert [event.text for event in await log.list()] == ["by phone"]
    assert (await row_counts(sam.store))["souls"] == 2


@pytest.mark.slow
async def test_rows_of_a_killed_fork_are_removed_when_the_store_opens(sam, location):
    before = await row_counts(sam.store)
    killed = subprocess.run([sys.executable, "-c", KILLED_FORK, location], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert await row_counts(sam.store) != before and await sam.store.souls() == ["sam"]
    with anyio.fail_after(30):  # Postgres takes a moment to notice that the process is gone.
        while True:
            async with open_store(location) as store:
                if await row_counts(store) == before:
                    break
    await sam.fork("copy")


def test_every_table_of_a_soul_is_copied_or_known_not_to_be():
    apart = {"blocks", "soul_definitions", "vectors", "unindexed"}
    assert set(SOUL_TABLES) == copy.COPIED.keys() | apart


async def test_deepest_and_oddest_data_can_be_forked_and_imported(location):
    deep = 1
    for _ in range(100):
        deep = {"a": deep}
    odd = {"\0\ud800": [10**400, -0.0, 1e308, 2**63], "": {}}
    async with blueprint().open("sam", store=location) as soul:
        for data in (deep, odd):
            await soul.send("Hi", data=data)
            await soul.send(action="waved", data=data)
        await soul.fork("fork")
        export = json.loads(json.dumps(await soul.export()))
        await soul.store.import_soul(export, "import")
        assert (await soul.store.export_soul("import"))["perceptions"] == export["perceptions"]


async def test_switch_interval_is_restored(make_copy):
    before = sys.getswitchinterval()
    await make_copy("copy")
    assert sys.getswitchinterval() == pytest.approx(before)


def test_json_in_pieces_is_the_same_text():
    data = {"none": [], "many": [{"n": n} for n in range(450)], "text": "é", "map": {"a": [1]}}
    assert "".join(json_pieces(data, json.dumps, ", ", ": ")) == json.dumps(data)
