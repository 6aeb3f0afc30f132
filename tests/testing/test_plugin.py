import os
import subprocess
import sys

import pytest

# The "real" model has a loopback address where nothing listens, so it can only fail to connect.
SUITE = """
import socket

import anyio
import pytest
from soulmem import OpenAIModel, ProviderError, UsageError, WorkingMemory
from soulmem.steps import external_dialog

unused = socket.socket()
unused.bind(("127.0.0.1", 0))

def real():
    url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
    return WorkingMemory("Bobby", model=OpenAIModel("any", base_url=url, api_key="none"))

def outcome():
    with pytest.raises((UsageError, ProviderError)) as caught:
        anyio.run(external_dialog, real())
    return "forbidden" if "real_model" in str(caught.value) else caught.type.__name__

@pytest.mark.asyncio
async def test_fixture(fake_model):
    fake_model.add("Hi")
    assert (await external_dialog(real()))[1] == "Hi"
    assert len(fake_model.requests) == 1

def test_fixture_is_fresh_and_holds_on_trio(fake_model):
    assert fake_model.requests == []
    fake_model.auto = True
    assert anyio.run(external_dialog, real(), backend="trio")[1]

@pytest.mark.real_model
def test_marked():
    assert outcome() == "ProviderError"

def test_unmarked():
    assert outcome() == EXPECTED
"""


@pytest.mark.parametrize(
    ("ini", "flags", "expected"),
    [
        ("", [], "ProviderError"),
        ("", ["--no-real-models"], "forbidden"),
        ("soulmem_no_real_models = true", [], "forbidden"),
    ],
    ids=["off", "flag", "ini"],
)
@pytest.mark.slow
def test_the_fixture_the_switch_and_the_marker_in_a_users_suite(tmp_path, ini, flags, expected):
    (tmp_path / "pytest.ini").write_text(f"[pytest]\n{ini}\n")
    (tmp_path / "test_suite.py").write_text(SUITE.replace("EXPECTED", repr(expected)))
    env = {k: v for k, v in os.environ.items() if k != "SOULMEM_NO_REAL_MODELS"}
    command = [sys.executable, "-m", "pytest", "-q", "--strict-markers", *flags]
    run = subprocess.run(
        command, cwd=tmp_path, env=env | {"NO_PROXY": "127.0.0.1"}, capture_output=True, text=True
    )
    assert "4 passed" in run.stdout, run.stdout + run.stderr
