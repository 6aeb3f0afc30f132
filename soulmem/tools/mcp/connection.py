"""`Connection`: a connection to an MCP server that is opened again after it is lost."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx2
from anyio.abc import TaskGroup, TaskStatus
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from soulmem.core.errors import ProviderError, UsageError
from soulmem.tools.mcp.transports import Endpoint

_MAX_PAGES = 1000


@asynccontextmanager
async def open_connection(endpoint: Endpoint, timeout: float) -> AsyncIterator["Connection"]:
    """Give a connection that opens on first use, and close it when the block ends."""
    failure: BaseException | None = None
    async with anyio.create_task_group() as tasks:
        connection = Connection(endpoint, timeout, tasks)
        try:
            yield connection
        except anyio.get_cancelled_exc_class():
            raise
        except BaseException as error:  # The task group would wrap it in an ExceptionGroup.
            failure = error
        finally:
            connection.close()
    if failure is not None:
        raise failure


class Connection:
    """Each client lives in a task of its own, so its failure cannot cancel the caller's code."""

    def __init__(self, endpoint: Endpoint, timeout: float, tasks: TaskGroup) -> None:
        self._endpoint, self._timeout, self._tasks = endpoint, timeout, tasks
        self._lock = anyio.Lock()
        self._current: tuple[Client, anyio.Event] | None = None
        """The client, and the event that ends its task."""
        self._closed = False

    async def list_tools(self) -> list[types.Tool]:
        """Return the tools on all pages of the server's list. Raises `ProviderError`."""
        client, _ = await self._connect()
        tools: list[types.Tool] = []
        cursor: str | None = None
        if client.server_capabilities.tools is None:
            return tools
        try:
            with anyio.fail_after(self._timeout):
                for _page in range(_MAX_PAGES):
                    page = await client.list_tools(cursor=cursor)
                    tools += page.tools
                    if not (cursor := page.next_cursor):
                        return tools
        except Exception as error:
            raise self._error("did not list its tools", error) from error
        raise self._error("did not list its tools", ValueError("the list has no last page"))

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """Call a tool. Raises `ConnectionError` if the server went away after it got the call."""
        try:
            try:
                return await self._call_once(name, arguments)
            except SessionNotFoundError:  # The server has restarted, and did not run the call.
                return await self._call_once(name, arguments)
        except MCPError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)

    def close(self) -> None:
        """Disconnect, and refuse later calls."""
        self._closed = True
        if self._current:
            self._current[1].set()

    async def _call_once(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        client, ended = await self._connect()
        try:
            return await client.call_tool(name, arguments)
        except SessionNotFoundError:
            ended.set()
            raise
        except ConnectionClosedError as error:
            if not self._endpoint.outlasts_errors:
                ended.set()
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise self._error("cannot be reached", error) from None
            raise ConnectionError(
                "The MCP server went away before it answered, so the call may have taken effect."
            ) from None

    async def _connect(self) -> tuple[Client, anyio.Event]:
        async with self._lock:
            if self._closed:
                raise UsageError("An MCP tool works only inside its `async with mcp_tools(...)`.")
            if self._current is None or self._current[1].is_set():
                try:
                    with anyio.fail_after(self._timeout):
                        self._current = await self._tasks.start(self._hold_client)
                except Exception as error:
                    raise self._error("cannot be started or reached", error) from error
            assert self._current is not None
            return self._current

    async def _hold_client(self, task_status: TaskStatus[tuple[Client, anyio.Event]]) -> None:
        ended, started = anyio.Event(), False
        try:
            async with self._endpoint.make_client(ended.set) as client:
                started = True
                task_status.started((client, ended))
                if not self._closed:
                    await ended.wait()
        except Exception as error:
            if not started:
                raise
            logging.getLogger("soulmem").warning("%s", self._error("was lost", error))
        finally:
            ended.set()

    def _error(self, what: str, error: BaseException) -> ProviderError:
        while inner := (error.exceptions[0] if isinstance(error, ExceptionGroup) else None):
            error = inner
        if isinstance(error, ConnectionClosedError):
            error = error.__cause__ or error
        cause = str(error) or type(error).__name__
        if isinstance(error, TimeoutError):
            cause = f"no answer came within {self._timeout:g} s"
        wrote = "\n".join(self._endpoint.last_output)
        return ProviderError(
            f"The MCP server {self._endpoint.name} {what}: {cause.rstrip('.')}."
            + (f" It wrote:\n{wrote}" if wrote else "")
        )
