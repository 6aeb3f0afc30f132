"""How a command finds its store and its soul."""

from pathlib import Path

import pytest


def test_the_soul_must_be_named_only_among_several(cli, chat):
    chat("hi", options=["--soul", "sam"])
    assert "re: hi" in cli("history").stdout
    assert "no soul 'Sam'" in cli("history", "--soul", "Sam").stderr
    chat("hi", options=["--soul", "kim"])
    assert "Pass --soul with one of: kim, sam." in cli("history").stderr


@pytest.mark.parametrize("command", ["history", "proposals", "export", "delete --soul x -y"])
def test_a_missing_store_is_an_error_and_is_not_created(cli, command, monkeypatch):
    monkeypatch.setenv("SOULMEM_STORE", "typo.db")
    result = cli(*command.split())
    assert (result.exit_code, "There is no store at typo.db" in result.stderr) == (1, True)
    assert list(Path().iterdir()) == []
