import asyncio
import random
import subprocess
import sys

import anyio
import pytest

from soulmem import StoreError
from tests.support.souls import blueprint, logged, note_and_echo, texts, value
from tests.support.workers import ROOT
from tests.support.writer import noter

pytestmark = pytest.mark.slow


def writer(location, soul_id, prefix, turns):
    return subprocess.Popen(
        [sys.executable, "-m", "tests.support.writer", str(location), soul_id, prefix, str(turns)],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        text=True,
    )


async def whole_turns(soul):
    """The turns that a soul has taken, after checking that every part of it agrees on them."""
    taken = value(soul, "notes").split()
    assert texts(soul) == [text for id in taken for text in (id, f"re: {id}")]
    assert await logged(soul, "conversation.") == texts(soul)
    assert soul.mind.data["count"] == len(taken) == len(set(taken))
    return taken


async def test_kills_at_random_points_lose_no_acknowledged_turn_and_leave_no_part(location):
    chance, acknowledged = random.Random(5), []
    for round in range(25):
        with writer(location, "sam", f"r{round}", 10_000) as process:
            acknowledged.append(process.stdout.readline().strip())
            await anyio.sleep(chance.uniform(0, 0.06))
            process.kill()
            acknowledged += [line.strip() for line in process.stdout if line.endswith("\n")]
    async with noter.open("sam", store=location) as soul:
        taken = await whole_turns(soul)
        assert [id for id in taken if id in set(acknowledged)] == acknowledged
        assert value(soul, "board").split() == taken


async def test_hold_of_a_dead_process_ends_at_once_and_its_perception_runs_first(location):
    with writer(location, "sam", "hang", 1) as process:
        assert process.stdout.readline() == "hanging\n"
        async with noter.open("sam", store=location) as soul:
            sending = asyncio.create_task(soul.send("mine"))
            await anyio.sleep(0.3)
            waited = not sending.done()
            process.kill()
            await asyncio.wait_for(sending, 10)
            assert waited
            assert await whole_turns(soul) == ["hang-0", "mine"]


async def test_perception_left_by_a_crash_runs_at_the_next_open(location):
    with writer(location, "sam", "poison", 1) as process:
        assert process.wait() == -9
    await anyio.sleep(0.2)  # A database server takes a moment to notice.
    async with noter.open("sam", store=location) as soul:
        assert await whole_turns(soul) == ["poison-0"]


async def test_perception_that_kills_its_process_is_given_up(location):
    endings = []
    for turns in (1, 0, 0, 0):
        with writer(location, "sam", "poison", turns) as process:
            endings.append(process.wait())
    assert endings == [-9, -9, -9, 0]
    async with noter.open("sam", store=location) as soul:
        await soul.send("next")
        assert await whole_turns(soul) == ["next"]


@pytest.mark.parametrize("soul_ids", ["abcd", "aaaa"])
async def test_four_processes_on_one_store_and_one_shared_block_lose_nothing(location, soul_ids):
    processes = [writer(location, id, f"p{n}", 40) for n, id in enumerate(soul_ids)]
    sent = [id for process in processes for id in process.communicate()[0].split()]
    assert [process.returncode for process in processes] == [0] * 4
    taken = []
    for id in set(soul_ids):
        async with noter.open(id, store=location) as soul:
            taken += await whole_turns(soul)
    assert len(sent) == 160
    assert sorted(taken) == sorted(sent) == sorted(value(soul, "board").split())


async def test_full_disk_is_a_clear_error_and_the_soul_goes_on(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    async def process(memory, turn):
        if turn.perception.text == "fills":
            resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
        return await note_and_echo(memory, turn)

    async with blueprint(process).open(store=tmp_path / "a.db") as soul:
        await soul.send("before")
        errors = []
        try:
            for text in ("fills", "while full"):
                errors += await asyncio.gather(soul.send(text), return_exceptions=True)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert [type(error) for error in errors] == [StoreError] * 2
        assert all("disk is full" in str(error) for error in errors)
        await soul.send("after")
        assert value(soul, "human") == "before\nafter"
