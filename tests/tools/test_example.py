import subprocess
import sys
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
def test_core_memory_example_settles_its_proposal_as_told(typed, outcome):
    run = subprocess.run([sys.executable, EXAMPLE], input=typed, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    talk, _, prompt = run.stdout.partition("What Ada sees")
    assert "+Quick at algebra" in talk
    assert all(text in prompt for text in ["Name: Charles", ">\nfractions\n<", outcome])
