"""Adds the tools of the servers in an --mcp file to a blueprint."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from soulmem.cli.files.mcp_file import McpServer, read_mcp_file
from soulmem.core.errors import SoulmemError, UsageError, missing_extra
from soulmem.soul import Blueprint
from soulmem.tools import Tool, mcp_tools
from soulmem.tools.tool import as_tools, legal_name


@asynccontextmanager
async def with_mcp_tools(blueprint: Blueprint, path: Path | None) -> AsyncIterator[None]:
    """Run the file's servers until the block ends. A name that clashes gets its server's first."""
    if path is None:
        yield
        return
    original, own = blueprint.tools, as_tools(blueprint.tools)
    async with AsyncExitStack() as stack:
        found: list[tuple[str, Tool]] = []
        for name, server in read_mcp_file(path).items():
            try:
                connecting = _connect(server)
                found += [(name, tool) for tool in await stack.enter_async_context(connecting)]
            except SoulmemError as error:
                raise UsageError(f'{path}, server "{name}": {error}') from error
        uses = Counter(tool.name for tool in [*own, *(tool for _, tool in found)])
        uses.update(dir(type(blueprint.blocks)))  # A @memory_tool goes by its method's name.
        added = [
            replace(tool, name=legal_name(f"{name}_{tool.name}")) if uses[tool.name] > 1 else tool
            for name, tool in found
        ]
        blueprint.tools = [*own, *added]
        try:
            yield
        finally:
            blueprint.tools = original


def _connect(server: McpServer) -> AbstractAsyncContextManager[list[Tool]]:
    try:
        from mcp import Client, StdioServerParameters
        from mcp.client.sse import sse_client

        from soulmem.tools.mcp.transports import checked_headers
    except ModuleNotFoundError as error:
        raise missing_extra("--mcp", "mcp") from error

    headers = checked_headers(server.headers)

    def over_sse() -> Client:
        return Client(sse_client(server.url, headers))

    target: object = over_sse if server.type == "sse" else server.url
    if server.command:
        target = StdioServerParameters(
            command=server.command, args=server.args, env=server.env, cwd=server.cwd
        )
    sent = headers if isinstance(target, str) else None
    return mcp_tools(target, only=server.only, confirm=server.confirm, headers=sent)
