"""`Endpoint`: makes a new `mcp.Client` for each connection to a server."""

import logging
import os
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from soulmem.core.errors import UsageError

OnExit = Callable[[], object]

_ERROR_LINES = 5


@dataclass(frozen=True, slots=True)
class Endpoint:
    """`name` is for messages, so it has no arguments, query or password, which may be secret.

    `make_client` takes a function to call if the server's process exits.
    """

    name: str
    make_client: Callable[[OnExit], Client]
    last_output: deque[str] = field(default_factory=deque)
    """What may explain a failure: the end of its standard error, or an HTTP error status."""
    outlasts_errors: bool = False
    """Whether a client stays usable after a call has lost its connection."""


def endpoint_of(server: Any, headers: Mapping[str, str] | None) -> Endpoint:
    """Interpret the `server` argument of `mcp_tools`."""
    if isinstance(server, str):
        return _http_endpoint(server, headers)
    if headers:
        raise UsageError("headers are sent to a URL, and this MCP server is not one.")
    if isinstance(server, list):
        if not server or not all(isinstance(part, str) for part in server):
            raise UsageError('A command is a list of strings, such as ["python", "server.py"].')
        server = StdioServerParameters(command=server[0], args=server[1:])
    if isinstance(server, StdioServerParameters):
        stderr: deque[str] = deque(maxlen=_ERROR_LINES)
        return Endpoint(server.command, lambda done: Client(_stdio(server, stderr, done)), stderr)
    name = getattr(server, "name", None) or getattr(server, "__name__", type(server).__name__)
    if callable(server) and not hasattr(server, "__aenter__"):
        return Endpoint(name, lambda _: server())
    return Endpoint(name, lambda _: server if isinstance(server, Client) else Client(server))


def checked_headers(headers: Mapping[str, str] | None) -> dict[str, str]:
    """Return headers without spaces around their values. Raise `UsageError` for a bad value."""
    sent = {name: value.strip() for name, value in (headers or {}).items()}
    for name, value in sent.items():
        if not (value.isascii() and value.isprintable()):  # httpx's own error would quote it.
            raise UsageError(f"The header {name!r} has a character that HTTP cannot send.")
    return sent


def _http_endpoint(url: str, headers: Mapping[str, str] | None) -> Endpoint:
    sent = checked_headers(headers)
    status: deque[str] = deque(maxlen=1)
    with suppress(httpx2.InvalidURL):
        if (parsed := httpx2.URL(url)).scheme in ("http", "https") and parsed.host:
            origin = f"{parsed.scheme}://{parsed.netloc.decode()}"
            return Endpoint(
                origin, lambda _: Client(_http(url, sent, status)), status, outlasts_errors=True
            )
    raise UsageError(
        "An MCP server's URL starts with http:// or https://. "
        'Give a command as a list, such as ["python", "server.py"].'
    )


@asynccontextmanager
async def _http(url: str, headers: Mapping[str, str], status: deque[str]) -> AsyncIterator[Any]:
    async def note_status(response: httpx2.Response) -> None:
        status.clear()
        if response.is_error and response.request.method == "POST":
            status.append(f"HTTP {response.status_code} {response.reason_phrase}")

    timeout = httpx2.Timeout(30, read=None)  # Each call has a time limit of its own.
    hooks = {"response": [note_status]}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=timeout, event_hooks=hooks) as http,
        streamable_http_client(url, http_client=http, keep_open_on_network_error=True) as streams,
    ):
        yield streams


@asynccontextmanager
async def _stdio(
    server: StdioServerParameters, stderr: deque[str], on_exit: OnExit
) -> AsyncIterator[Any]:
    """Start a server's process. Its standard error goes to our log, and not to the terminal."""
    source, sink = os.pipe()
    reader = threading.Thread(target=_log_lines, args=(source, server.command, stderr), daemon=True)
    reader.start()
    send, receive = anyio.create_memory_object_stream[Any]()
    try:
        with os.fdopen(sink, "w") as errlog, send, receive:
            async with stdio_client(server, errlog) as streams, anyio.create_task_group() as tasks:

                async def forward() -> None:
                    """Pass messages on, because the client does not say when they end."""
                    with send, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                        async for message in streams[0]:
                            await send.send(message)
                    on_exit()

                tasks.start_soon(forward)
                yield receive, streams[1]
                tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):  # Its last lines often say why it stopped.
            await anyio.to_thread.run_sync(reader.join, 0.5)


def _log_lines(descriptor: int, command: str, last: deque[str]) -> None:
    with os.fdopen(descriptor, encoding="utf-8", errors="replace") as lines:
        while line := lines.readline(500):
            last.append(line.rstrip())
            logging.getLogger("soulmem.mcp").debug("%s: %r", command, last[-1])
