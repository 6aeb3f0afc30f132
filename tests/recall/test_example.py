import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.support.local import local_model


@pytest.mark.real_model
def test_the_example_recalls_what_was_said_500_turns_earlier(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["long_memory.py", local_model()])
    runpy.run_path(Path(__file__).parents[2] / "examples/long_memory.py", run_name="__main__")
    shown = capsys.readouterr().out
    assert int(re.search(r"500 turns, (\d+) compactions", shown)[1]) > 0
    assert "The secret is there: False" in shown
    assert 'User: "I keep my spare key under the blue flowerpot."' in shown
    assert re.search(r"^Ada: \S", shown, re.M)
