"""What a release stored opens, whole, in every later one."""

import json
import signal
import subprocess
import sys
from datetime import timedelta

import pytest

from soulmem import TaskMemory, WorkingMemory
from soulmem.store import open_store
from soulmem.store.db.schema import MIGRATIONS
from soulmem.testing import FakeClock, FakeModel, RecordedModel
from tests.promises import specimen
from tests.promises.restoring import restore

# It dies when a function has done its work, and before that is committed.
KILLED_OPENING = """
import anyio, importlib, os, signal, sys, threading
from soulmem.store import open_store

code = getattr(importlib.import_module(f"soulmem.store.{sys.argv[2]}"), sys.argv[3]).__code__

def watch(frame, event, _):
    if event == "return" and frame.f_code is code:
        os.kill(os.getpid(), signal.SIGKILL)

async def main():
    async with open_store(sys.argv[1]):
        pass

threading.setprofile(watch)
anyio.run(main)
"""


@pytest.fixture(params=sorted(specimen.HERE.glob("format-*")), ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture
def dialect(location):
    return "postgres" if location.startswith("postgres") else "sqlite"


@pytest.fixture
def restored(folder, location):
    return restore(folder, location)


def load(path):
    return json.loads(path.read_text(encoding="utf-8"))


async def goes_on(location):
    """The stored soul's id, proposal, state, timer and history all still work."""
    clock = FakeClock(specimen.START + timedelta(hours=1))
    async with specimen.ada.open("sam", store=location, model=FakeModel(), clock=clock) as soul:
        first = await soul.send("again", id="first")
        assert first.text == "Noted."
        await soul.approve((await soul.proposals())[0].id)
        assert soul.memory.blocks["student"].value == "## skills\nFractions\nAlgebra"
        clock.advance(timedelta(days=1))
        await soul.idle()
        assert (await soul.history())[-1].said == "A kind nudge."
        assert (await soul.regenerate()).text == "Question 1 on fractions."
        assert (await soul.send("5/6")).text == "Question 2 on fractions."
        await soul.rewind(first.revision)
        assert (soul.memory[-1].text, soul.memory.blocks.tasks) == ("Noted.", ["Revise"])
        assert soul.memory.blocks["school"].value == "Opens at ten."


def test_the_present_format_has_a_specimen():
    assert (specimen.HERE / f"format-{len(MIGRATIONS)}").is_dir()


async def test_database_opens_whole_and_goes_on(folder, restored, dialect):
    expected = load(folder / f"{dialect}.expected.json")
    assert specimen.known_to(expected, await specimen.read_store(restored)) == expected
    await goes_on(restored)


@pytest.mark.slow
@pytest.mark.parametrize("module, function", [("db.schema", "migrate"), ("events", "index_again")])
async def test_a_migration_that_is_killed_loses_nothing(location, dialect, module, function):
    folder = specimen.HERE / "format-1"
    restore(folder, location)
    command = [sys.executable, "-c", KILLED_OPENING, location, module, function]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL

    expected = load(folder / f"{dialect}.expected.json")
    assert specimen.known_to(expected, await specimen.read_store(location)) == expected
    await goes_on(location)


async def test_vectors_are_not_embedded_again(restored):
    seen = []

    def embed(texts):
        seen.extend(texts)
        return specimen.embed(texts)

    async with open_store(restored, embed) as store:
        await store.event_log("sam").embedded()
        assert await store.event_log("sam").search("qqq")
    assert not any("geometry" in text for text in seen)


async def test_export_imports_whole_and_goes_on(folder, location):
    expected = load(folder / "sqlite.expected.json")["souls"]["sam"]
    async with open_store(location) as store:
        await store.import_soul(load(folder / "export.json"))
        assert specimen.known_to(expected, await specimen.read_soul(store, "sam")) == expected
    await goes_on(location)


async def test_recording_replays(folder):
    memory = await specimen.converse(RecordedModel(folder / "recording.json"))
    assert memory.blocks["human"].value == "Says hi"


def test_memory_as_json_loads_whole(folder):
    memory = WorkingMemory.from_json((folder / "memory.json").read_text("utf-8"), TaskMemory)
    expected = load(folder / "memory.expected.json")
    assert specimen.known_to(expected, specimen.plain(memory)) == expected
