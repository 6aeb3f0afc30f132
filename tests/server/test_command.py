"""`soulmem serve`, as a process."""

import asyncio
import os
import signal
import socket
import sys
from contextlib import asynccontextmanager
from subprocess import PIPE

import pytest

from soulmem.store import open_store
from tests.server.serving import client_of, frames, ok

pytestmark = pytest.mark.slow

BLUEPRINT = """
import asyncio, pathlib
from soulmem.soul import Blueprint

ada = Blueprint("Ada")

@ada.process
async def slow(memory, turn):
    await turn.say("First.")
    while not pathlib.Path("go").exists():
        await asyncio.sleep(0.02)
    await turn.say("Second.")
    return memory
"""


@asynccontextmanager
async def command(folder, *args, **env):
    (folder / "tutor.py").write_text(BLUEPRINT)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("SOULMEM_")}
    program = [sys.executable, "-c", "from soulmem.cli import main; main()", "serve", "tutor:ada"]
    process = await asyncio.create_subprocess_exec(
        *program, *args, cwd=folder, env=inherited | env, stdout=PIPE, stderr=PIPE
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def announced(process):
    line = await process.stdout.readline()
    assert line, (await process.stderr.read()).decode()
    return line.decode().split()[-1]


@asynccontextmanager
async def in_mid_turn(api):
    """Start a turn, wait until it has spoken, and give the rest of its frames and an open feed."""
    body = {"content": "hi", "stream": True}
    async with api.stream("POST", "/souls/sam/messages", json=body) as response:
        reply = frames(response)
        # On a busy machine, the response starts with a heartbeat before the soul even exists.
        assert (await anext(reply))["data"] == {"text": "First."}
        async with api.stream("GET", "/souls/sam/feed") as feed:
            yield reply, feed


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_signal_ends_feeds_and_lets_a_running_turn_finish(tmp_path, number):
    async with command(tmp_path, "--port", "0", SOULMEM_TOKEN="secret") as process:
        url = await announced(process)
        assert url.startswith("http://127.0.0.1:")
        async with client_of(url, "secret") as api, in_mid_turn(api) as (reply, feed):
            assert ok(await api.get("/me"))["protected"]
            process.send_signal(number)
            await feed.aread()
            (tmp_path / "go").touch()
            assert [frame["event"] async for frame in reply][-1] == "done"
        assert await process.wait() == 0
        assert b"Traceback" not in await process.stderr.read()
    async with open_store(tmp_path / "soulmem.db") as store:
        assert (await store.history("sam"))[-1].said == "First.\n\nSecond."


async def test_second_interrupt_does_not_wait_and_keeps_what_was_said(tmp_path):
    async with command(tmp_path, "--port", "0") as process:
        url = await announced(process)
        async with client_of(url) as api, in_mid_turn(api) as (reply, feed):
            process.send_signal(signal.SIGINT)
            await feed.aread()
            process.send_signal(signal.SIGINT)
            *_, last = [frame async for frame in reply]
            assert last["data"]["error"]["code"] == "stopping"
            assert b"Traceback" not in await process.stderr.read()
    async with open_store(tmp_path / "soulmem.db") as store:
        assert (await store.history("sam"))[-1].said == "First."


async def test_open_address_with_no_token_is_refused_before_anything_is_made(tmp_path):
    async with command(tmp_path, "--host", "0.0.0.0", "--port", "0") as process:
        assert await process.wait() == 1
        assert b"--token" in await process.stderr.read()
    assert not (tmp_path / "soulmem.db").exists()


async def test_port_in_use_is_a_plain_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        async with command(tmp_path, "--port", str(taken.getsockname()[1])) as process:
            assert await process.wait() == 1
            assert (await process.stderr.read()).startswith(b"Error: Cannot listen")
