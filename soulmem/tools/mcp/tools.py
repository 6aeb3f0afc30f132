"""`mcp_tools`: connects to a server, and presents its tools as `Tool`s."""

import logging
import os
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from soulmem.core.errors import UsageError, missing_extra
from soulmem.core.support.checks import check_seconds
from soulmem.tools.tool import Tool, legal_name

if TYPE_CHECKING:
    from soulmem.tools.mcp.connection import Connection

Selection = Collection[str] | Callable[[str], bool]


@asynccontextmanager
async def mcp_tools(
    server: Any,
    *,
    only: Selection | None = None,
    prefix: str = "",
    confirm: bool | Selection = False,
    headers: Mapping[str, str] | None = None,
    timeout: float | None = None,
    connect_timeout: float = 60,
) -> AsyncIterator[list[Tool]]:
    """Connect to an MCP server, and give its tools, which work until the block ends.

    If the connection is lost, the next call connects again. Raises `ProviderError` if the server
    cannot be started or reached at first.

    Args:
        server: A URL, a command as a list, anything else that `mcp.Client` takes, or a function
            that returns a new `mcp.Client` for each connection.
        only: The names of the tools to keep, or a function that is asked about each name.
        prefix: Goes before each name, for a server whose names clash with others.
        confirm: True if every tool needs approval, or those that do, selected as for `only`.
        headers: Are sent with each request to a URL, such as an Authorization header.
        timeout: The seconds that a call may take, in place of `use_tools(tool_timeout=)`.
        connect_timeout: The seconds that connecting may take, and then listing the tools.
    """
    try:
        import mcp  # noqa: F401
    except ModuleNotFoundError as error:
        raise missing_extra("An MCP server", "mcp") from error
    from soulmem.tools.mcp.connection import open_connection
    from soulmem.tools.mcp.transports import endpoint_of

    check_seconds("timeout", timeout, optional=True)
    check_seconds("connect_timeout", connect_timeout)
    if isinstance(server, list | tuple):
        server = [os.fspath(part) if isinstance(part, os.PathLike) else part for part in server]
    async with open_connection(endpoint_of(server, headers), connect_timeout) as connection:
        listed = {tool.name: tool for tool in await connection.list_tools()}
        confirmed = _select("confirm", confirm, listed)
        tools: dict[str, Tool] = {}
        for name in _select("only", True if only is None else only, listed):
            try:
                tool = Tool.from_schema(
                    _free_name(prefix + name, tools),
                    listed[name].description or listed[name].title or "",
                    listed[name].input_schema,
                    partial(_call, connection, name),
                    confirm=name in confirmed,
                    timeout=timeout,
                )
            except UsageError as error:  # A provider would refuse every request that offered it.
                logging.getLogger("soulmem").warning("An MCP tool is left out. %s", error)
            else:
                tools[tool.name] = tool
        yield list(tools.values())


async def _call(connection: "Connection", name: str, /, **arguments: Any) -> object:
    from soulmem.tools.mcp.results import convert_result

    return convert_result(await connection.call_tool(name, arguments))


def _select(option: str, selection: bool | Selection, names: Collection[str]) -> list[str]:
    if isinstance(selection, bool):
        return list(names) if selection else []
    if callable(selection):
        return [name for name in names if selection(name)]
    if isinstance(selection, str):
        raise UsageError(f"{option} takes a list of names. Write {option}=[{selection!r}].")
    # A misspelled name in `confirm` would otherwise let a tool run without approval.
    if unknown := [name for name in selection if name not in names]:
        raise UsageError(
            f"{option} names {unknown[0]!r}, which the MCP server does not have. "
            f"Its tools are: {', '.join(map(repr, names)) or 'none'}."
        )
    return [name for name in names if name in selection]


def _free_name(name: str, taken: Collection[str]) -> str:
    """Return a legal name. Two of a server's names, such as "a.b" and "a/b", may give the same."""
    free, number = legal_name(name), 1
    while free in taken:
        number += 1
        free = f"{legal_name(name)[:60]}_{number}"
    return free
