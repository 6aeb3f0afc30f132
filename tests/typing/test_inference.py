import subprocess
import sys
from pathlib import Path


def test_strict_mypy_infers_each_steps_value_and_refuses_wrong_calls():
    cases = Path(__file__).with_name("inference.py")
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", cases]
    run = subprocess.run(command, cwd=cases.parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
