"""A real MCP server in a process of its own, over stdio and over HTTP on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys

import anyio
import pytest
from httpx2 import AsyncClient
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from soulmem import ProviderError
from soulmem.cli.mcp import with_mcp_tools
from soulmem.soul import Blueprint
from soulmem.tools import mcp_tools
from tests.support.mcp_server import COMMAND, HEADERS
from tests.support.postgres import free_port
from tests.support.souls import until
from tests.support.tools import call_once, error_of

pytestmark = pytest.mark.slow


async def result(tools, name, arguments=None, **options):
    return (await call_once(name, arguments, tools=tools, **options))[1]


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


async def test_stdio_server_that_dies_is_started_again_and_ends_with_the_block(capfd):
    async with mcp_tools(COMMAND) as tools:
        assert len(tools) == 12
        assert await result(tools, "add", {"a": 2, "b": 3}) == "5"
        assert "timed out" in error_of(await result(tools, "hang", tool_timeout=0.2))
        first = int(await result(tools, "pid"))
        assert "may have taken effect" in error_of(await result(tools, "die"))
        second = int(await result(tools, "pid"))
        os.kill(second, signal.SIGKILL)  # Between calls, so the next one must simply work.
        await until(lambda: is_gone(second))
        await anyio.sleep(0.2)
        third = int(await result(tools, "pid"))
    assert len({first, second, third}) == 3
    assert is_gone(third)
    assert "starting" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["no-such-program"], "no-such-program cannot be started.*No such file"),
        ([sys.executable, "-c", "raise SystemExit('Set SHOP_KEY.')"], "It wrote:\nSet SHOP_KEY"),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], "no answer came within 2 s"),
    ],
)
async def test_command_that_is_no_server_is_reported_with_the_cause(command, message):
    with pytest.raises(ProviderError, match=message):
        async with mcp_tools(command, connect_timeout=2):
            pass


class HttpServer:
    def __init__(self, transport="http"):
        self.port, self.transport = free_port(), transport
        self.url = f"http://127.0.0.1:{self.port}/mcp"

    async def start(self):
        self.process = subprocess.Popen([*COMMAND, str(self.port), self.transport])
        await until(self._is_listening)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
async def http():
    await (server := HttpServer()).start()
    yield server
    server.stop()


async def test_http_server_that_dies_is_used_again_when_it_is_back(http):
    with pytest.raises(ProviderError, match="HTTP 401 Unauthorized") as refused:
        async with mcp_tools(f"{http.url}?key=secret"):
            pass
    assert "secret" not in str(refused.value)
    async with mcp_tools(http.url, headers=HEADERS) as tools:
        assert len(tools) == 12
        assert await result(tools, "add", {"a": 2, "b": 3}) == "5"
        assert "timed out" in error_of(await result(tools, "hang", tool_timeout=0.2))
        assert "may have taken effect" in error_of(await result(tools, "die"))
        http.stop()
        assert "cannot be reached" in error_of(await result(tools, "pid"))
        await http.start()
        assert int(await result(tools, "pid")) == http.process.pid


async def test_session_that_a_restarted_server_has_forgotten_is_opened_again(http):
    async with AsyncClient(headers=HEADERS) as client:

        def connect():
            return Client(streamable_http_client(http.url, http_client=client), mode="legacy")

        async with mcp_tools(connect) as tools:
            assert int(await result(tools, "pid")) == http.process.pid
            http.stop()
            await http.start()
            assert int(await result(tools, "pid")) == http.process.pid


async def test_server_on_the_older_transport_is_connected_to_again(tmp_path):
    server, ada, path = HttpServer("sse"), Blueprint("Ada"), tmp_path / "mcp.json"
    entry = {"type": "sse", "url": f"http://127.0.0.1:{server.port}/sse", "headers": HEADERS}
    path.write_text(json.dumps({"mcpServers": {"old": entry}}))
    await server.start()
    try:
        async with with_mcp_tools(ada, path):
            assert int(await result(ada.tools, "pid")) == server.process.pid
            server.stop()
            await server.start()
            await result(ada.tools, "pid")  # On this transport, a call is what finds the loss.
            assert int(await result(ada.tools, "pid")) == server.process.pid
    finally:
        server.stop()
