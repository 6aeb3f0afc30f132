"""`soulmem delete`."""

from pathlib import Path

import pytest


def test_delete_removes_one_soul_and_its_repository(cli, chat):
    for soul in ("sam", "kim"):
        chat(f"{soul}'s secret", options=["--soul", soul, "--git", "m"])
    assert cli("delete", "--soul", "sam", "--git", "m", input="y\n").exit_code == 0
    everything = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"sam's secret" not in everything
    assert b"kim's secret" in everything
    assert not Path("m/sam").exists()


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
