import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent

pytestmark = pytest.mark.slow


def check(*arguments):
    command = [sys.executable, "-m", *arguments]
    run = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_strict_mypy_infers_values_and_refuses_wrong_steps_processes_and_states():
    cases = HERE / "inference.py", HERE / "processes.py"
    check("mypy", "--strict", "--follow-imports=silent", *cases)


def test_pyright_refuses_wrong_processes_and_states(monkeypatch):
    monkeypatch.setenv("PYRIGHT_PYTHON_IGNORE_WARNINGS", "1")  # Do not ask PyPI for a newer one.
    check("pyright", "--pythonpath", sys.executable, HERE / "processes.py")
