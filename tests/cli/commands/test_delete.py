"""`soulmem delete`."""

import asyncio
from pathlib import Path

import pytest

from soulmem import WorkingMemory
from soulmem.store import open_store


def test_delete_removes_one_soul_and_its_repository(cli, chat):
    for soul in ("sam", "kim"):
        chat(f"{soul}'s secret", options=["--soul", soul, "--git", "m"])
    assert cli("delete", "--soul", "sam", "--git", "m", input="y\n").exit_code == 0
    everything = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"sam's secret" not in everything
    assert b"kim's secret" in everything
    assert not Path("m/sam").exists()


def test_delete_spares_a_saved_memory_of_the_same_name(cli, chat):
    async def save():
        async with open_store("soulmem.db") as store:
            await store.save("default", WorkingMemory("Bobby"))

    async def load():
        async with open_store("soulmem.db") as store:
            return await store.load("default")

    chat("hi")
    asyncio.run(save())
    assert cli("delete", "--soul", "default", "--yes").stdout == "Deleted soul 'default'.\n"
    assert asyncio.run(load()).soul_name == "Bobby"


def test_delete_removes_a_repository_that_was_left_behind(cli, chat):
    chat("hi", options=["--git", "m"])
    cli("delete", "--soul", "default", "--yes")
    assert "Deleted its repository" in cli("delete", "--soul", "default", "-y", "--git", "m").stdout
    assert cli("delete", "--soul", "default", "-y", "--git", "m").exit_code == 1


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_delete_needs_a_yes(cli, chat, answer):
    chat("hi")
    assert cli("delete", "--soul", "default", input=answer).exit_code == 1
    assert "re: hi" in cli("history").stdout
