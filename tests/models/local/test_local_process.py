"""The worker process: it is quiet, it stops when told, and it never outlives its program."""

import os
import signal
import subprocess
import sys
import time
from contextlib import aclosing, suppress

import anyio
import pytest

from soulmem import LocalModel, Memory, Options, ProviderError, Request
from tests.support.local import local_model, starter_folder

pytestmark = pytest.mark.real_model

HI = Request((Memory("user", "Hi"),), options=Options(max_tokens=2))
ENDLESS = Request(HI.messages, options=Options(max_tokens=8000, extra={"ignore_eos": True}))
PRELUDE = """
import anyio, os, signal, sys, time
from soulmem import *
HI = Request((Memory("user", "Hi"),), options=Options(max_tokens=2))
"""


def program(code):
    command = [sys.executable, "-c", PRELUDE + code]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, **pipes, text=True, start_new_session=True)


def pid_of(model):
    return model._worker._process.pid


def state(pid):
    found = subprocess.run(["ps", "-o", "state=", "-p", str(pid)], capture_output=True, text=True)
    return found.stdout.strip()[:1].replace("Z", "") or "gone"


def cpu_ticks(pid):
    with open(f"/proc/{pid}/stat") as stat:  # noqa: PTH123
        return sum(map(int, stat.read().rpartition(")")[2].split()[11:13]))


def idles(pid):
    with suppress(OSError):
        before = cpu_ticks(pid)
        time.sleep(0.5)
        return cpu_ticks(pid) - before <= 2
    return True


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads CPU time from /proc")


@pytest.fixture
async def model(folder):
    model = LocalModel(folder)
    await model.load()
    yield model
    model.close()


@on_linux
async def test_leaving_a_stream_stops_the_engine(model):
    async with aclosing(model.stream(ENDLESS)) as stream:
        await anext(stream)
        pid = pid_of(model)
        assert not idles(pid)
    soon(lambda: idles(pid))
    assert (await model.complete(HI)).text
    assert pid_of(model) == pid


@on_linux
async def test_cancelling_in_a_long_prompt_stops_the_engine():
    model = LocalModel(local_model().name)  # With all its layers, it would read for minutes.
    await model.load()
    pid = pid_of(model)
    with anyio.move_on_after(0.3) as scope:
        await model.complete(Request((Memory("user", "word " * 8000),)))
    assert scope.cancelled_caught
    soon(lambda: idles(pid))
    assert (await model.complete(HI)).text


async def test_crash_is_an_error_and_the_next_request_works(model):
    with pytest.raises(ProviderError, match="ended with status -9"):
        async for _ in model.stream(ENDLESS):
            with suppress(ProcessLookupError):
                os.kill(pid_of(model), signal.SIGKILL)
    assert (await model.complete(HI)).text


async def test_dropping_the_model_ends_its_process(folder):
    model = LocalModel(folder)
    await model.load()
    pid = pid_of(model)
    del model
    soon(lambda: state(pid) == "gone")


def test_program_shows_only_one_notice_and_survives_ctrl_c():
    starter_folder()
    out, err = program("""
model = LocalModel()
anyio.run(model.complete, HI)
pid = model._worker._process.pid
try:
    os.killpg(0, signal.SIGINT)  # What a terminal does. This program has a group of its own.
    time.sleep(60)
except KeyboardInterrupt:
    anyio.run(model.complete, HI, backend="trio")
print(model._worker._process.pid == pid, "mistralrs" in sys.modules)
model.close()
anyio.run(model.load)
""").communicate()
    assert out == "True False\n"
    assert err.count("tiny starter model") == 1
    assert len(err.splitlines()) == 2


def test_worker_ends_with_a_killed_program(folder):
    code = f"m = LocalModel({str(folder)!r}); anyio.run(m.load)\n"
    code += "print(m._worker._process.pid, flush=True)\n"
    with program(code + "time.sleep(600)") as parent:
        try:
            pid = int(parent.stdout.readline())
            assert state(pid) != "gone"
        finally:
            parent.kill()
    soon(lambda: state(pid) == "gone")


def test_import_loads_no_engine_and_a_missing_extra_is_explained():
    out, err = program("""
print({"mistralrs", "huggingface_hub"} & set(sys.modules))
sys.modules["mistralrs"] = None
LocalModel()
""").communicate()
    assert out == "set()\n"
    assert 'pip install "soulmem[local]"' in err
