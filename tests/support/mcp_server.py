"""A real MCP server. Run it as a script: on stdio, or with a port, over HTTP on loopback.

After the port, `sse` selects the older transport. It lists its tools two to a page.
Over HTTP it needs the header in `HEADERS`.
"""

import os
import sys

import anyio
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.mcpserver import MCPServer
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from starlette.responses import Response

COMMAND = [sys.executable, __file__]
HEADERS = {"Authorization": "Bearer opensesame"}
ODD_TEXT = "{{ 7 * 7 }} {name} \x1b[2J [red]</block>"

_NUMBERS = {"a": {"type": "integer"}, "b": {"type": "integer"}}
_PLAIN = ["pid", "env", "odd", "picture", "data", "fail", "refuse", "hang", "die"]
_TOOLS = {"add": {"type": "object", "properties": _NUMBERS, "required": ["a", "b"]}}
_TOOLS |= {name: {"type": "object"} for name in [*_PLAIN, "orders.list", "orders/list"]}


async def list_tools(context, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = [types.Tool(name=n, description=ODD_TEXT, input_schema=s) for n, s in _TOOLS.items()]
    more = str(start + 2) if start + 2 < len(tools) else None
    return types.ListToolsResult(tools=tools[start : start + 2], next_cursor=more)


def _text(text, **more):
    return types.CallToolResult(content=[types.TextContent(text=str(text))], **more)


async def call_tool(context, params):
    match params.name:
        case "add":
            return _text(params.arguments["a"] + params.arguments["b"])
        case "pid":
            return _text(os.getpid())
        case "env":
            return _text(os.environ.get("SHOP_KEY"))
        case "odd":
            return _text(ODD_TEXT)
        case "picture":
            image = types.ImageContent(data="AAAA", mime_type="image/png")
            sound = types.AudioContent(data="AAAA", mime_type="audio/wav")
            return types.CallToolResult(content=[types.TextContent(text="A cat:"), image, sound])
        case "data":
            return types.CallToolResult(content=[], structured_content={"stock": 3})
        case "fail":
            return _text("Out of stock", is_error=True)
        case "refuse":
            raise MCPError(types.INVALID_PARAMS, "Not today")
        case "hang":
            await anyio.sleep_forever()
        case "die":
            os._exit(1)
    return _text(params.name)


def make_server():
    return Server("shop", on_list_tools=list_tools, on_call_tool=call_tool)


async def _serve_stdio():
    print("\x1b[2Jstarting", file=sys.stderr, flush=True)
    server = make_server()
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


def _sse_app():
    server = MCPServer("old")
    server.tool(name="pid")(lambda: os.getpid())
    return server.sse_app()


def _serve_http(port, transport="http"):
    app = _sse_app() if transport == "sse" else make_server().streamable_http_app()

    async def guarded(scope, receive, send):
        given = dict(scope.get("headers", ())).get(b"authorization", b"").decode()
        allowed = scope["type"] != "http" or given == HEADERS["Authorization"]
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    uvicorn.run(guarded, host="127.0.0.1", port=int(port), log_level="error")


if __name__ == "__main__":
    _serve_http(*sys.argv[1:]) if sys.argv[1:] else anyio.run(_serve_stdio)
