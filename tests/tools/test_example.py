import io
import runpy
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "core_memory.py"


@pytest.mark.parametrize(
    ("typed", "outcome"),
    [
        ("y\n", "Asks questions\nQuick at algebra\n</block>"),
        ("Only the easy kind\n", 'reason="Only the easy kind"'),
        ("", "awaiting the user's approval"),
    ],
)
def test_core_memory_example_settles_its_proposal_as_told(typed, outcome, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    monkeypatch.setattr("sys.argv", [str(EXAMPLE)])
    runpy.run_path(EXAMPLE, run_name="__main__")
    talk, _, prompt = capsys.readouterr().out.partition("What Ada sees")
    assert "+Quick at algebra" in talk
    assert all(text in prompt for text in ["Name: Charles", ">\nfractions\n<", outcome])
