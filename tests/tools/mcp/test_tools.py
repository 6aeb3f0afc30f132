"""What a model gets from an MCP server. The server runs in this process."""

import subprocess
import sys

import pytest
from mcp import types
from mcp.server import Server

from soulmem import ImagePart, ProviderError, ToolCall, UsageError, use_tools
from soulmem.soul import Blueprint
from soulmem.testing import FakeModel
from soulmem.tools import mcp_tools
from tests.support.loops import on_both_loops
from tests.support.mcp_server import ODD_TEXT, make_server
from tests.support.tools import call_once, error_of, mind, results


def names(tools):
    return [tool.name for tool in tools]


@on_both_loops
async def test_every_page_is_listed_under_legal_names_that_reach_the_right_tool():
    async with mcp_tools(make_server()) as tools:
        assert len(tools) == 12
        assert names(tools)[-2:] == ["orders_list", "orders_list_2"]
        assert (await call_once("orders_list_2", tools=tools))[1] == "orders/list"
        assert (await call_once("add", {"a": 2, "b": 3}, tools=tools))[1] == "5"
        assert (await call_once("data", tools=tools))[1] == '{"stock":3}'


@pytest.mark.parametrize(
    ("name", "message"),
    [("fail", "Out of stock"), ("refuse", "Not today"), ("add", "required"), ("hang", "timed out")],
)
async def test_a_failure_goes_to_the_model_and_the_server_stays_usable(name, message):
    async with mcp_tools(make_server(), timeout=0.05 if name == "hang" else None) as tools:
        assert message in error_of((await call_once(name, tools=tools))[1])
        assert (await call_once("orders_list", tools=tools))[1] == "orders.list"


async def test_a_servers_text_reaches_the_model_as_it_is():
    async with mcp_tools(make_server(), only=["odd"]) as tools:
        memory, result = await call_once("odd", tools=tools)
    assert result == memory.model.requests[-1].tools[0].description == ODD_TEXT
    assert [r.role for r in memory.model.requests[-1].messages if ODD_TEXT in r.text] == ["tool"]


async def test_an_image_is_shown_to_the_model_and_not_remembered():
    async with mcp_tools(make_server()) as tools:
        memory, result = await call_once("picture", tools=tools)
    assert result == "A cat:\n[An image]\n[Data of type audio/wav, which cannot be shown]"
    shown = memory.model.requests[-1].messages[-1]
    assert (shown.role, shown.content[-1]) == ("user", ImagePart("data:image/png;base64,AAAA"))
    assert all(isinstance(record.content, str) for record in memory)


async def test_a_model_that_cannot_see_is_asked_again_without_the_image():
    start = mind(ToolCall("picture"), ProviderError("No images."), "I cannot see it.")
    async with mcp_tools(make_server()) as tools:
        _, reply = await use_tools(start, tools=tools)
    assert reply == "I cannot see it."
    assert start.model.requests[-1].messages[-1].role == "tool"


async def test_a_prefix_keeps_two_servers_apart():
    async with (
        mcp_tools(make_server(), only=["add", "pid"]) as first,
        mcp_tools(make_server(), only=lambda name: name == "add", prefix="eu_") as second,
    ):
        assert names([*first, *second]) == ["add", "pid", "eu_add"]
        assert (await call_once("eu_add", {"a": 1, "b": 1}, tools=[*first, *second]))[1] == "2"


async def test_a_souls_call_to_a_server_can_wait_for_approval():
    model = FakeModel([ToolCall("add", {"a": 2, "b": 3}), "I have asked.", "Five."])
    async with (
        mcp_tools(make_server(), confirm=["add"]) as tools,
        Blueprint("Ada", tools=tools).open(model=model) as soul,
    ):
        await soul.send("Add them.")
        (call,) = await soul.pending_calls()
        await soul.approve(call.id)
    assert results(soul.memory)[-1] == "5"


@pytest.mark.parametrize(
    ("server", "options", "message"),
    [
        (make_server(), {"confirm": ["ad"]}, "'ad'.*'add'"),
        (make_server(), {"only": "add"}, r"only=\['add'\]"),
        (make_server(), {"headers": {"a": "b"}}, "URL"),
        ("python server.py", {}, "as a list"),
        ("http://127.0.0.1:9", {"headers": {"Key": "a\xa0b"}}, "header 'Key' has"),
        ([], {}, "list of strings"),
    ],
)
async def test_a_mistake_of_the_callers_is_named(server, options, message):
    with pytest.raises(UsageError, match=message):
        async with mcp_tools(server, **options):
            pass


async def test_an_error_in_the_block_is_not_wrapped_and_ends_the_tools():
    with pytest.raises(KeyError):
        async with mcp_tools(make_server()) as tools:
            raise KeyError
    assert "only inside" in error_of((await call_once("pid", tools=tools))[1])


def listing(*schemas, cursor=None):
    async def list_tools(context, params):
        tools = [types.Tool(name=f"t{n}", input_schema=s) for n, s in enumerate(schemas)]
        return types.ListToolsResult(tools=tools, next_cursor=cursor)

    return Server("odd", on_list_tools=list_tools)


async def test_a_tool_with_a_broken_schema_is_left_out(caplog):
    broken = {"type": "object", "properties": {"a": {"type": "text"}}}
    async with mcp_tools(listing(broken, {"type": "object"})) as tools:
        assert names(tools) == ["t1"]
    assert '"t0" is not valid at $.properties.a.type' in caplog.text


async def test_a_list_that_never_ends_is_an_error():
    with pytest.raises(ProviderError, match="no last page"):
        async with mcp_tools(listing(cursor="again")):
            pass


async def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(UsageError, match=r"soulmem\[mcp\]"):
        async with mcp_tools(["server"]):
            pass


@pytest.mark.slow
def test_a_program_without_mcp_does_not_import_it():
    code = (
        "import sys, soulmem.cli, soulmem.tools; assert not {'mcp', 'jsonschema'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
